"""Coverage, grades, gates, shares of lines and cost, summed over a range's commits."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from git_receipt.evidence import cost
from git_receipt.evidence.canonical import Output
from git_receipt.report import survival
from git_receipt.report.stats_rows import CommitRow, ModelClaims, claims_by_model
from git_receipt.report.survival import ModelLines


class Group(Output, frozen=True):
    """Totals over the commits of one person, model or month."""

    name: str
    commits: int
    recorded: int
    grades: dict[str, int]
    gates: dict[str, int]
    coverage: dict[str, int]
    # `agent_lines` over `lines`. Null if every line is unknown or unrecorded.
    agent_share: float | None
    # Null if any commit's is unknown; `usd_known` then sums the other commits.
    usd: float | None
    usd_known: float
    usd_unknown_commits: int
    # Of `usd_unknown_commits`, those that no trusted receipt covers.
    usd_unrecorded_commits: int
    # Commits whose cost is in the sum, but which also have unrecorded lines, as a mixed squash does.
    usd_partial_commits: int
    # Every line that the commits add. It is the sum of the next four, and the denominator of each share.
    lines: int
    agent_lines: int
    no_agent_lines: int
    unknown_lines: int
    unrecorded_lines: int
    # Null if there are no lines.
    no_agent_share: float | None
    unknown_share: float | None
    unrecorded_share: float | None
    # How many of `agent_lines` the range's tip still has. Null if this clone cannot tell.
    surviving_lines: int | None
    # Commits whose lines are in none of these figures, because this clone cannot compare their files.
    uncounted_commits: int


class Stats(Output, frozen=True):
    """What `stats --json` prints."""

    total: Group
    by_person: tuple[Group, ...]
    by_model: tuple[Group, ...]
    by_month: tuple[Group, ...]
    # The range's last commit, and the agents' lines that survive there, by the model that wrote them.
    tip: str
    survival: tuple[ModelLines, ...]
    # The agents' claims that a check passes, by the model that made them.
    claims: tuple[ModelClaims, ...]


def _group(
    name: str, members: Sequence[CommitRow], price: Callable[[CommitRow], float | None] = lambda row: row.usd
) -> Group:
    prices = list(map(price, members))
    lines = sum(row.lines or 0 for row in members)
    agent = sum(row.agent_lines or 0 for row in members)
    no_agent = sum(row.no_agent_lines or 0 for row in members)
    unknown = sum(row.unknown_lines or 0 for row in members)
    unrecorded = sum(row.unrecorded_lines or 0 for row in members)

    def share(count: int) -> float | None:
        return round(count / lines, 4) if lines else None

    return Group(
        name=name,
        commits=len(members),
        recorded=sum(row.coverage is not None for row in members),
        grades=dict(Counter(row.grade for row in members)),
        gates=dict(Counter(row.gates for row in members)),
        coverage=dict(Counter(row.coverage for row in members if row.coverage)),
        agent_share=share(agent) if agent or no_agent else None,
        usd=cost.add(prices),
        usd_known=round(sum(filter(None, prices)), 8),
        usd_unknown_commits=prices.count(None),
        usd_unrecorded_commits=sum(
            row.ok is not None and row.coverage is None and price(row) is None for row in members
        ),
        usd_partial_commits=sum(bool(row.unrecorded_lines) and price(row) is not None for row in members),
        lines=lines,
        agent_lines=agent,
        no_agent_lines=no_agent,
        unknown_lines=unknown,
        unrecorded_lines=unrecorded,
        no_agent_share=share(no_agent),
        unknown_share=share(unknown),
        unrecorded_share=share(unrecorded),
        surviving_lines=survival.total(row.surviving_lines for row in members if row.agent_lines),
        uncounted_commits=sum(row.lines is None for row in members),
    )


def summarise(found: Sequence[CommitRow], tip: str) -> Stats:
    """The totals over all rows, and by person, model and month."""

    def grouped(keys: Callable[[CommitRow], Iterable[str]]) -> list[tuple[str, list[CommitRow]]]:
        groups: dict[str, list[CommitRow]] = {}
        for row in found:
            for key in keys(row):
                groups.setdefault(key, []).append(row)
        return sorted(groups.items())

    def model(name: str, members: list[CommitRow]) -> Group:
        def price(row: CommitRow) -> float | None:
            if row.input_tokens is None:
                return None
            return next(used.usd for used in row.models if used.model == name)

        return _group(name, members, price)

    return Stats(
        _group("all", found),
        tuple(_group(*group) for group in grouped(lambda row: [row.person])),
        tuple(model(*group) for group in grouped(lambda row: [used.model for used in row.models])),
        tuple(_group(*group) for group in grouped(lambda row: [row.month])),
        tip,
        survival.by_model(model for row in found for model in row.agent_lines_by_model),
        claims_by_model(model for row in found for model in row.claims_by_model),
    )
