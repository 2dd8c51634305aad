"""Coverage, grades, gates, agent share and cost over history, from the receipts themselves."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from git_receipt.evidence import canonical, cost
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.manifest import ModelCost
from git_receipt.report.ledger import Ledger
from git_receipt.report.review import Reading, line_counts
from git_receipt.report.text import plural, safe
from git_receipt.verifier.commit import Verdict, Verifier
from git_receipt.verifier.result import Unchecked, ViewGrade


class CommitRow(Output, frozen=True):
    """Null is unknown. Whatever comes from a receipt is null unless the receipt holds."""

    repository: str
    commit: str
    time: str
    month: str
    # The signer; with no trusted receipt, the author's address, which anyone can set.
    person: str
    # Null, with the grade `unchecked`, if this clone cannot judge the commit.
    ok: bool | None
    grade: ViewGrade
    coverage: str | None
    gates: str
    lines: int | None
    agent_lines: int | None
    usd: float | None
    input_tokens: int | None
    output_tokens: int | None
    elapsed_ms: int | None
    gate_ms: int | None
    models: tuple[ModelCost, ...]


class Group(Output, frozen=True):
    """Totals over the commits of one person, model or month."""

    name: str
    commits: int
    recorded: int
    grades: dict[str, int]
    gates: dict[str, int]
    coverage: dict[str, int]
    # Over the commits whose lines' authors are known.
    agent_share: float | None
    # Null if any commit's is unknown; `usd_known` then sums the other commits.
    usd: float | None
    usd_known: float
    usd_unknown_commits: int


class Stats(Output, frozen=True):
    """What `stats --json` prints."""

    total: Group
    by_person: tuple[Group, ...]
    by_model: tuple[Group, ...]
    by_month: tuple[Group, ...]


def rows(verifier: Verifier, verdicts: Iterable[Verdict | Unchecked], repository: str) -> Iterator[CommitRow]:
    """A row for each commit. A clean merge is no work of its own, and has none."""
    paid = Ledger()
    for verdict in verdicts:
        if isinstance(verdict, Unchecked):
            yield _unchecked_row(verifier, verdict.commit, repository)
            continue
        result, reading = verdict.result, Reading.of(verifier, verdict)
        if result.match == "merge" or result.commit is None:
            continue
        gates = result.layers.gates
        row = replace(
            _unchecked_row(verifier, result.commit, repository),
            ok=result.ok,
            grade=result.grade,
            gates="passed" if gates.status == "pass" else gates.reason or "",
        )
        yield _with_claims(row, verifier, reading, paid) if reading.verified else row


def _unchecked_row(verifier: Verifier, commit: str, repository: str) -> CommitRow:
    """A row with only what the commit itself says."""
    parsed = verifier.clone.objects.commit(commit)
    time = canonical.timestamp(min(parsed.time, 1 << 37))
    return CommitRow(
        repository,
        commit,
        time,
        month=time[:7],
        person=parsed.author.partition(b"<")[2].partition(b">")[0].decode(errors="replace"),
        ok=None,
        grade="unchecked",
        coverage=None,
        gates="unchecked",
        lines=None,
        agent_lines=None,
        usd=None,
        input_tokens=None,
        output_tokens=None,
        elapsed_ms=None,
        gate_ms=None,
        models=(),
    )


def _with_claims(row: CommitRow, verifier: Verifier, reading: Reading, paid: Ledger) -> CommitRow:
    result = reading.verdict.result
    level = result.coverage.level if result.coverage else None
    lines = sum(map(Counter, line_counts(verifier, reading.verdict).values()), Counter[str]())
    spent = paid.take(reading.statements)
    # With no agent's record, a known cost means that none was at work, and an unknown one that nobody looked.
    watched = level not in (None, "unavailable") or (spent is not None and spent.usd is not None)
    authors_known = watched and lines.keys() != {"unknown"}
    row = replace(
        row,
        person=result.layers.signature.signer or row.person,
        coverage=level,
        lines=lines.total(),
        agent_lines=lines["agent"] if authors_known else None,
    )
    if spent is None:
        return row
    return replace(
        row,
        usd=spent.usd,
        input_tokens=spent.input_tokens,
        output_tokens=spent.output_tokens,
        elapsed_ms=spent.elapsed_ms,
        gate_ms=spent.gate_ms,
        models=spent.models,
    )


def _group(
    name: str, members: Sequence[CommitRow], price: Callable[[CommitRow], float | None] = lambda row: row.usd
) -> Group:
    seen = [row for row in members if row.agent_lines is not None]
    lines, prices = sum(row.lines or 0 for row in seen), list(map(price, members))
    return Group(
        name,
        len(members),
        sum(row.coverage is not None for row in members),
        dict(Counter(row.grade for row in members)),
        dict(Counter(row.gates for row in members)),
        dict(Counter(row.coverage for row in members if row.coverage)),
        round(sum(row.agent_lines or 0 for row in seen) / lines, 4) if lines else None,
        cost.add(prices),
        round(sum(filter(None, prices)), 8),
        prices.count(None),
    )


def summarise(found: Sequence[CommitRow]) -> Stats:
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
    )


def _cells(group: Group) -> list[str]:
    counts = [group.commits, group.recorded, group.grades.get("verified", 0), group.grades.get("partial", 0)]
    not_passed = sum(group.gates.get(reason, 0) for reason in ("missing", "failed", "stale"))
    gates = f"{group.gates.get('passed', 0)}/{not_passed}"
    share = "unknown" if group.agent_share is None else f"{group.agent_share:.0%}"
    if group.agent_share == 0 and group.coverage.keys() == {"unavailable"}:
        share = "no agent seen"
    price = "unknown"
    if group.usd is not None:
        price = f"${group.usd:,.2f}"
    elif group.usd_known:
        price = f"unknown (${group.usd_known:,.2f} + {group.usd_unknown_commits} unknown)"
    return [safe(group.name), *map(str, counts), gates, share, price]


def render(stats: Stats) -> Iterator[str]:
    """The totals as a table with aligned columns."""
    table = [
        ["", "commits", "recorded", "verified", "partial", "gates ok/not", "agent share", "cost"],
        _cells(stats.total),
    ]
    for title, groups in (("person", stats.by_person), ("model", stats.by_model), ("month", stats.by_month)):
        if groups:
            table += [[""], [f"By {title}"], *map(_cells, groups)]
    widths = [max(len(row[n]) for row in table if n < len(row)) for n in range(len(table[0]))]
    for name, *rest in table:
        figures = (cell.rjust(width) for cell, width in zip(rest[:-1], widths[1:], strict=False))
        yield "  ".join([name.ljust(widths[0]), *figures, *rest[-1:]]).rstrip()
    if unchecked := stats.total.grades.get("unchecked"):
        yield f"\n{plural(unchecked, 'commit')} could not be checked in this clone; `git receipt log` says why."


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple):
        value = " ".join(used.model for used in value)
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
