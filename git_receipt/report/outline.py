"""A review in words, as the text, Markdown and HTML views all say it. Nothing here is escaped yet."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from git_receipt.evidence.checks import UNBACKED
from git_receipt.evidence.manifest import Cost, Coverage
from git_receipt.evidence.patch import NO_AGENT, By
from git_receipt.report.claims import run_words, sentence
from git_receipt.report.review import CommitReview, Review, Stated
from git_receipt.report.terminal import gate_line
from git_receipt.report.text import dollars, duration, minute, plural, some
from git_receipt.report.timeline import Cite

# Only the newest are shown; `replay` has them all.
_MARKS = 10
UNVERIFIED = "UNVERIFIED"
NOT_EVIDENCE = "This is a view, not evidence. Check it with `git receipt verify`."


class Fact(NamedTuple):
    """One labelled statement about a commit, with the evidence for it."""

    label: str
    text: str
    cites: tuple[Cite, ...] = ()
    verified: bool = True
    is_alarm: bool = False


def spent(cost: Cost | None) -> str:
    """Price, tokens and time, in words."""
    if cost is None:
        return "unknown"
    price, tokens = "price unknown", "tokens unknown"
    if cost.usd is not None:
        price = dollars(cost.usd)
    if cost.input_tokens is not None:
        tokens = f"{cost.input_tokens:,} tokens in, {cost.output_tokens:,} out"
    return f"{price}; {tokens}; {duration(cost.elapsed_ms)} elapsed, {duration(cost.gate_ms)} in gates"


def share(lines: Mapping[By, int] | None) -> str:
    """How many lines are new, and what part of them an agent wrote."""
    if not lines:
        return ""
    added = sum(lines.values())
    parts = [f"+{added}"]
    if "agent" in lines:
        parts.append(f"{100 * lines['agent'] // added}% agent")
    elif lines.keys() == {"unknown"}:
        return parts[0]
    else:
        parts.append(NO_AGENT.name)
    if "unknown" in lines:
        parts.append(f"{lines['unknown']} unknown")
    return ", ".join(parts)


def lead(review: Review) -> Iterator[Fact]:
    """What every view begins with: the last claim of each kind, and each last run that failed."""
    for commit in review.commits:
        rested_on = {claim.run for claim in commit.last_claims if claim.stands}
        for claim in commit.last_claims:
            places = (claim, claim.run, claim.settled_by)
            cites = (Cite(session=at.session, sequence=at.sequence) for at in places if at and at.session)
            is_alarm = claim.stands and claim.verdict in UNBACKED
            yield Fact("Claim", f"{claim.verdict}: {sentence(claim)}", tuple(cites), is_alarm=is_alarm)
        for run in commit.failed_runs:
            if run not in rested_on:
                cite = Cite(session=run.session, sequence=run.sequence)
                yield Fact("Last run", f"{run.kind}: {run_words(run)}", (cite,), is_alarm=True)


def facts(commit: CommitReview) -> Iterator[Fact]:
    """What a view says of a commit, in the order that it says it."""
    signature, claims = commit.layers.signature, commit.claims
    if claims:
        who = some(signature.signers) or f"claims to be {signature.claimed_name}"
        text = f"{who}, {minute(claims.statements[len(commit.receipts) - 1].sealed_at)}"
        if claims.branch:
            text += f", on {claims.branch}"
        cites = tuple(Cite(receipt, "signature") for receipt in commit.receipts)
        yield Fact("Signed", text, cites, bool(signature.signers))
    for vouch in commit.vouched:
        yield Fact("Vouched", f"{vouch.signer}, {minute(vouch.at)}", (Cite(vouch.receipt, "signature"),))
    for gate in commit.layers.gates.gates:
        cites = (Cite(session=gate.session, sequence=gate.sequence),) if gate.session else ()
        yield Fact("Gate", gate_line(gate), cites)
    if claims and commit.coverage:
        for fact in _claimed(claims, commit.coverage, len(commit.files)):
            yield fact._replace(verified=claims.verified)


def _claimed(claims: Stated, coverage: Coverage, file_count: int) -> Iterator[Fact]:
    agents = some(claims.agents)
    if claims.cost and claims.cost.models:
        agents += f" ({some(used.model for used in claims.cost.models)})"
    yield Fact("Agent", agents or NO_AGENT.name, claims.sources["agents"])
    level = f"{coverage.level}: {', '.join(coverage.reasons)}" if coverage.reasons else coverage.level
    yield Fact("Coverage", level, claims.sources["coverage"])
    yield Fact("Cost", spent(claims.cost), claims.sources["cost"])
    instructions = [file.path for file in claims.instructions]
    if claims.instructions_withheld:
        instructions.append(f"{claims.instructions_withheld} withheld")
    yield Fact("Instructions", some(instructions) or "none", claims.sources["instructions"])
    for row in claims.marks[-_MARKS:]:
        yield Fact("Mark", row.summary, (row.cite,))
    change = plural(file_count, "file")
    if lines := sum(map(Counter, claims.lines.values()), Counter[By]()):
        change += f", {share(lines)}"
    yield Fact("Change", change, claims.sources["files"])


def files(commit: CommitReview) -> list[tuple[str, str, str, str]]:
    """Each file's path, change, origin, and the agent's share of its new lines."""
    lines = commit.claims.lines if commit.claims else {}
    doubt = f" ({UNVERIFIED})" if commit.claims and commit.grade == "unverified" else ""
    rows: list[tuple[str, str, str, str]] = []
    for file in commit.files:
        origin = file.origin + doubt if file.origin else "unrecorded"
        rows.append((file.path, file.change, origin, share(lines.get(file.path))))
    return rows


def cited(cites: tuple[Cite, ...]) -> str:
    """The first citations, and a count of the rest."""
    return some(map(str, cites), 2)
