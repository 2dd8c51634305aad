"""A row for each commit of a range, which `stats` sums up or prints."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from git_receipt.errors import MissingObject, PastLimit
from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.checks import UNBACKED
from git_receipt.evidence.manifest import ModelCost
from git_receipt.git.objects import Commit
from git_receipt.report import added, survival
from git_receipt.report.authors import FileAuthors, Share
from git_receipt.report.ledger import Ledger
from git_receipt.report.review import Reading
from git_receipt.report.survival import AgentLines, ModelLines, Range
from git_receipt.verifier.commit import Verdict, Verifier
from git_receipt.verifier.cover import Cover
from git_receipt.verifier.result import Unchecked, ViewGrade


class ModelClaims(Output, frozen=True):
    """How one model's claims came out. Those that are neither backed nor unbacked are unknown."""

    model: str | None
    claims: int
    supported: int
    # Narrower, stale, contradicted or unsupported.
    unbacked: int


def claims_by_model(found: Iterable[ModelClaims]) -> tuple[ModelClaims, ...]:
    """One sum for each model, in order of name."""
    sums: dict[str | None, ModelClaims] = {}
    for item in found:
        before = sums.get(item.model, ModelClaims(item.model, 0, 0, 0))
        sums[item.model] = ModelClaims(
            item.model,
            before.claims + item.claims,
            before.supported + item.supported,
            before.unbacked + item.unbacked,
        )
    return tuple(sorted(sums.values(), key=lambda item: item.model or ""))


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
    # The lines that the commit adds, recorded or not. The four shares add up to it.
    lines: int | None
    # Null if no receipt holds, or if all the lines are unknown or unrecorded.
    agent_lines: int | None
    usd: float | None
    input_tokens: int | None
    output_tokens: int | None
    elapsed_ms: int | None
    gate_ms: int | None
    models: tuple[ModelCost, ...]
    no_agent_lines: int | None
    unknown_lines: int | None
    unrecorded_lines: int | None
    # How many of `agent_lines` the range's tip still has.
    surviving_lines: int | None
    agent_lines_by_model: tuple[ModelLines, ...]
    claims_by_model: tuple[ModelClaims, ...] = ()


def of(
    verifier: Verifier, verdicts: Iterable[Verdict | Unchecked], span: Range | None, repository: str
) -> list[CommitRow]:
    """A row for each commit. A clean merge is no work of its own, and has none. No `span`, no survival."""
    paid, rows = Ledger(), list[CommitRow]()
    written, renames = dict[str, AgentLines](), set[tuple[str, str]]()
    counted = set[tuple[str | None, int | None]]()
    for verdict in verdicts:
        if isinstance(verdict, Unchecked):
            row, cover = _unchecked_row(verifier, verdict.commit, repository), None
        elif verdict.result.match == "merge" or verdict.result.commit is None:
            continue
        else:
            row, cover = _unchecked_row(verifier, verdict.result.commit, repository), verdict.cover
            row = _with_verdict(row, Reading.of(verifier, verdict), paid)
            row = replace(row, claims_by_model=_new_claims(verdict, counted))
        try:
            new = added.of(verifier.clone, row.commit)
        except (MissingObject, PastLimit):
            rows.append(row)
            continue
        shares, written[row.commit] = _count(verifier, cover, new)
        renames |= new.renames
        rows.append(_with_shares(row, shares))
    if span is None:
        return rows
    models = survival.of(verifier.clone, span, written, renames)
    return [_with_survival(row, models.get(row.commit, ())) for row in rows]


def time_of(commit: Commit) -> str:
    """When the commit says that it was made, in UTC, and within the years that a date can have."""
    return canonical.timestamp(min(commit.time, 1 << 37))


def _unchecked_row(verifier: Verifier, commit: str, repository: str) -> CommitRow:
    """A row with only what the commit itself says."""
    parsed = verifier.clone.objects.commit(commit)
    time = time_of(parsed)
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
        no_agent_lines=None,
        unknown_lines=None,
        unrecorded_lines=None,
        surviving_lines=None,
        agent_lines_by_model=(),
    )


def _with_verdict(row: CommitRow, reading: Reading, paid: Ledger) -> CommitRow:
    result = reading.verdict.result
    gates = result.layers.gates
    row = replace(
        row,
        ok=result.ok,
        grade=result.grade,
        gates="passed" if gates.status == "pass" else gates.reason or "",
    )
    if not reading.verified:
        return row
    row = replace(
        row,
        person=result.layers.signature.signer or row.person,
        coverage=result.coverage.level if result.coverage else None,
    )
    spent = paid.take(reading.statements)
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


def _new_claims(verdict: Verdict, counted: set[tuple[str | None, int | None]]) -> tuple[ModelClaims, ...]:
    """A claim that two commits have, as after a cherry-pick, counts once."""
    new = [claim for claim in verdict.standing.claims if (claim.session, claim.sequence) not in counted]
    counted.update((claim.session, claim.sequence) for claim in new)
    return claims_by_model(
        ModelClaims(claim.model, 1, int(claim.verdict == "supported"), int(claim.verdict in UNBACKED))
        for claim in new
    )


def _count(verifier: Verifier, cover: Cover | None, new: added.Added) -> tuple[Counter[Share], AgentLines]:
    shares = Counter[Share]()
    by_agents: AgentLines = {}
    for path, numbers in new.lines.items():
        file = FileAuthors.of(verifier, cover, path)
        for number in numbers:
            share = file.share(number)
            shares[share] += 1
            if share == "agent":
                by_agents.setdefault(path, {})[number] = file.author(number).model
    return shares, by_agents


def _with_shares(row: CommitRow, shares: Counter[Share]) -> CommitRow:
    is_known = shares["agent"] or shares["no-agent-seen"] or (row.coverage and not shares)
    return replace(
        row,
        lines=shares.total(),
        agent_lines=shares["agent"] if is_known else None,
        no_agent_lines=shares["no-agent-seen"],
        unknown_lines=shares["unknown"],
        unrecorded_lines=shares["unrecorded"],
    )


def _with_survival(row: CommitRow, models: tuple[ModelLines, ...]) -> CommitRow:
    if row.agent_lines is None:
        return row
    surviving = survival.total(model.surviving_lines for model in models)
    return replace(row, surviving_lines=surviving, agent_lines_by_model=models)
