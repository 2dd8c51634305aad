"""What `stats` prints as text and as CSV."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator

import msgspec

from git_receipt.evidence.manifest import ModelCost
from git_receipt.report.stats import Group, Stats
from git_receipt.report.stats_rows import CommitRow, ModelClaims
from git_receipt.report.survival import ModelLines
from git_receipt.report.text import plural, safe


def percent(count: int, whole: int) -> str:
    """A percentage, which is never rounded to all or nothing."""
    rounded = f"{count / whole:.0%}"
    if 0 < count < whole:
        return {"0%": "<1%", "100%": ">99%"}.get(rounded, rounded)
    return rounded


def part(count: int | None, whole: int) -> str:
    """A count and its percentage."""
    if count is None:
        return "unknown"
    return f"{count:,} ({percent(count, whole)})" if whole else "-"


def cost_words(group: Group) -> str:
    """The known cost, with a count of the commits that it leaves out."""
    left_out = {
        "unrecorded": group.usd_unrecorded_commits,
        "partly unrecorded": group.usd_partial_commits,
        "of unknown cost": group.usd_unknown_commits - group.usd_unrecorded_commits,
    }
    named = ", ".join(f"{count} {why}" for why, count in left_out.items() if count)
    known = f"${group.usd_known:,.2f}" if group.usd_unknown_commits < group.commits else "unknown"
    return f"{known} + {named}" if named and known != "unknown" else known


def _commit_cells(group: Group) -> list[str]:
    counts = [group.commits, group.recorded, group.grades.get("verified", 0), group.grades.get("partial", 0)]
    not_passed = sum(group.gates.get(reason, 0) for reason in ("missing", "failed", "stale"))
    return [*map(str, counts), f"{group.gates.get('passed', 0)}/{not_passed}", cost_words(group)]


def _line_cells(group: Group) -> list[str]:
    counts = (group.agent_lines, group.no_agent_lines, group.unknown_lines, group.unrecorded_lines)
    return [f"{group.lines:,}", *(part(count, group.lines) for count in counts)]


def _by_group(stats: Stats, cells: Callable[[Group], list[str]]) -> Iterator[list[str]]:
    yield [stats.total.name, *cells(stats.total)]
    for title, groups in (("person", stats.by_person), ("model", stats.by_model), ("month", stats.by_month)):
        if groups:
            yield [f"By {title}"]
            yield from ([f"  {safe(group.name)}", *cells(group)] for group in groups)


def _aligned(table: list[list[str]], ends_in_text: bool = False) -> Iterator[str]:
    widths = [max(len(row[n]) for row in table if n < len(row)) for n in range(len(table[0]))]
    if ends_in_text:
        widths[-1] = 0
    for name, *rest in table:
        figures = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=False))
        yield "  ".join([name.ljust(widths[0]), *figures]).rstrip()


def _model_name(model: str | None) -> str:
    return safe(model or "model unknown")


def _claim_cells(item: ModelClaims) -> list[str]:
    counts = (item.supported, item.unbacked, item.claims - item.supported - item.unbacked)
    return [_model_name(item.model), f"{item.claims:,}", *(part(count, item.claims) for count in counts)]


def render(stats: Stats) -> Iterator[str]:
    """Tables of the commits, of their lines, and of the agents' lines that survive."""
    total = stats.total
    header = ["", "commits", "recorded", "verified", "partial", "gates ok/not", "cost"]
    yield from _aligned([header, *_by_group(stats, _commit_cells)], ends_in_text=True)
    yield ""
    header = ["", "lines added", "agent", "no agent seen", "unknown", "unrecorded"]
    yield from _aligned([header, *_by_group(stats, _line_cells)])
    if stats.survival:
        counts = [("Every model", total.agent_lines, total.surviving_lines)]
        counts += [(f"  {_model_name(m.model)}", m.lines, m.surviving_lines) for m in stats.survival]
        table = [[name, f"{lines:,}", part(surviving, lines)] for name, lines, surviving in counts]
        yield ""
        yield from _aligned([["", "agent lines", f"surviving at {stats.tip[:7]}"], *table])
    if stats.claims:
        yield ""
        yield from _aligned(
            [["", "claims", "supported", "not backed", "unknown"], *map(_claim_cells, stats.claims)]
        )
    if unchecked := total.grades.get("unchecked"):
        yield f"\n{plural(unchecked, 'commit')} could not be checked in this clone; `git receipt log` says why."
    if total.uncounted_commits:
        yield f"\nThe lines of {plural(total.uncounted_commits, 'commit')} could not be counted in this clone."


def _item(item: ModelCost | ModelLines | ModelClaims) -> str:
    if isinstance(item, ModelClaims):
        return f"{item.model or 'unknown'}={item.supported}/{item.unbacked}/{item.claims}"
    if isinstance(item, ModelCost):
        return item.model
    surviving = "" if item.surviving_lines is None else item.surviving_lines
    return f"{item.model or 'unknown'}={surviving}/{item.lines}"


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        value = " ".join(map(_item, value))
    if not isinstance(value, str):
        return value
    # A spreadsheet would run it as a formula.
    if value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + safe(value)
    return safe(value)


def as_csv(found: Iterable[CommitRow]) -> str:
    """The rows as CSV, in which no cell can be a formula."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(CommitRow.__struct_fields__)
    writer.writerows(map(_cell, msgspec.structs.astuple(row)) for row in found)
    return out.getvalue()
