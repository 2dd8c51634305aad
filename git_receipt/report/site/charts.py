"""The figures of the three charts. templates/chart.html draws them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.report.site.periods import Period
from git_receipt.report.stats_text import cost_words, part

# Steps on the vertical axis.
_STEPS = 4


class Column(NamedTuple):
    """One period of a chart."""

    period: Period
    # One for each series, stacked from the bottom.
    values: Sequence[float]
    # Whether the true figure may be any amount higher.
    has_unknown: bool
    # The period's row in the table.
    cells: Sequence[str]


class Chart(NamedTuple):
    """Stacked bars over time."""

    name: str
    title: str
    axis: str
    # The name of each series, by its style.
    series: dict[str, str]
    # What the legend says of the hatched part of a column.
    unknown: str
    # The axis's labels, evenly spaced from zero to `top`.
    ticks: list[str]
    top: float
    headings: Sequence[str]
    columns: list[Column]


def _steps(highest: float, least_step: float) -> list[float]:
    """Round numbers from zero to at least `highest`."""
    rough = max(highest / _STEPS, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * index for index in range(max(1, math.ceil(highest / step)) + 1)]


def share(periods: Sequence[Period]) -> Chart:
    """Who wrote the lines that each period added."""
    series = {
        "agent": "Agent",
        "no-agent-seen": "No agent seen",
        "unknown": "Unknown",
        "unrecorded": "Unrecorded",
    }
    columns = []
    for period in periods:
        total = period.stats.total
        counts = (total.agent_lines, total.no_agent_lines, total.unknown_lines, total.unrecorded_lines)
        values = [count / (total.lines or 1) for count in counts]
        cells = [f"{total.lines:,}", *(part(count, total.lines) for count in counts)]
        if total.lines and total.agent_share is None:
            # No line has a known author, which is not to say that an agent wrote none.
            cells[1] = cells[2] = "unknown"
        if total.uncounted_commits:
            cells[0] = f"{cells[0]} + unknown" if total.lines else "unknown"
        columns.append(Column(period, values, total.uncounted_commits > 0, cells))
    ticks = [f"{step / _STEPS:.0%}" for step in range(_STEPS + 1)]
    headings = ["Lines added", *series.values()]
    return Chart(
        "share", "Agent share", "Share of lines added", series, "Not counted", ticks, 1, headings, columns
    )


def cost(periods: Sequence[Period]) -> Chart:
    """What each period's commits are known to have cost."""
    columns = []
    for period in periods:
        total = period.stats.total
        has_unknown = total.usd is None or total.usd_partial_commits > 0
        cells = [f"{total.commits:,}", cost_words(total)]
        columns.append(Column(period, [total.usd_known], total.commits > 0 and has_unknown, cells))
    steps = _steps(max(period.stats.total.usd_known for period in periods), least_step=0.01)
    digits = 2 if steps[1] < 1 else 0
    ticks = [f"${step:,.{digits}f}" for step in steps]
    series, unknown = {"cost": "Known cost"}, "Unknown: some commits have no known cost"
    return Chart(
        "cost", "Cost", "US dollars", series, unknown, ticks, steps[-1], ["Commits", "Cost"], columns
    )


def claims(periods: Sequence[Period]) -> Chart:
    """How the agents' claims that a check passes came out."""
    series = {"supported": "Supported", "unbacked": "Not backed", "unknown": "Verdict unknown"}
    columns = []
    for period in periods:
        total, by_model = period.stats.total, period.stats.claims
        supported = sum(model.supported for model in by_model)
        unbacked = sum(model.unbacked for model in by_model)
        values = [supported, unbacked, sum(model.claims for model in by_model) - supported - unbacked]
        cells = [f"{value:,}" if total.recorded else "unknown" for value in values]
        unrecorded = total.commits - total.recorded
        columns.append(Column(period, values, unrecorded > 0, [*cells, f"{unrecorded:,}"]))
    steps = _steps(max(sum(column.values) for column in columns), least_step=1)
    ticks = [f"{step:,.0f}" for step in steps]
    unknown = "Unknown: some commits have no trusted receipt"
    headings = [*series.values(), "Commits with no trusted receipt"]
    return Chart(
        "claims", "Claims", "Claims that a check passes", series, unknown, ticks, steps[-1], headings, columns
    )
