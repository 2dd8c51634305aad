"""A review in words, as the text, Markdown and HTML views all say it. Nothing here is escaped yet."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from git_receipt.evidence.manifest import Cost
from git_receipt.evidence.patch import By
from git_receipt.report.review import CommitReview
from git_receipt.report.tasks import Cite
from git_receipt.report.terminal import gate_line
from git_receipt.report.text import duration, plural, some

UNVERIFIED = "UNVERIFIED"
NOT_EVIDENCE = "This is a view, not evidence. Check it with `git receipt verify`."


class Fact(NamedTuple):
    label: str
    text: str
    cites: tuple[Cite, ...] = ()
    verified: bool = True


def spent(cost: Cost | None) -> str:
    if cost is None:
        return "unknown"
    price = (
        "price unknown"
        if cost.usd is None
        else f"${cost.usd:,.2f}"
        if cost.usd >= 0.1
        else f"${cost.usd:.4f}"
    )
    tokens = (
        "tokens unknown"
        if cost.input_tokens is None
        else f"{cost.input_tokens:,} tokens in, {cost.output_tokens:,} out"
    )
    return f"{price}; {tokens}; {duration(cost.elapsed_ms)} elapsed, {duration(cost.gate_ms)} in gates"


def share(lines: Mapping[By, int] | None) -> str:
    added = sum(lines.values()) if lines else 0
    if not lines or lines.keys() == {"unknown"}:
        return f"+{added}" if added else ""
    return (
        f"+{added}, {100 * lines.get('agent', 0) // added}% agent"
        + f", {lines.get('unknown')} unknown" * ("unknown" in lines)
    )


def facts(commit: CommitReview) -> Iterator[Fact]:
    signature, claims = commit.layers.signature, commit.claims
    if claims:
        when = f"{claims.statements[len(commit.receipts) - 1].sealed_at[:16].replace('T', ' ')} UTC"
        who = some(signature.signers) or f"claims to be {signature.claimed_name}"
        cites = tuple(Cite(receipt, "signature") for receipt in commit.receipts)
        yield Fact(
            "Signed",
            f"{who}, {when}" + f", on {claims.branch}" * bool(claims.branch),
            cites,
            bool(signature.signers),
        )
    for vouch in commit.vouched:
        yield Fact(
            "Vouched",
            f"{vouch.signer}, {vouch.at[:16].replace('T', ' ')} UTC",
            (Cite(vouch.receipt, "signature"),),
        )
    for gate in commit.layers.gates.gates:
        yield Fact(
            "Gate",
            gate_line(gate),
            (Cite(session=gate.session, sequence=gate.sequence),) if gate.session else (),
        )
    if claims is None or commit.coverage is None:
        return
    sources, models = claims.sources, [model.model for model in claims.cost.models] if claims.cost else []
    total = sum(map(Counter, claims.lines.values()), Counter[By]())
    names = [file.path for file in claims.instructions] + [f"{claims.instructions_withheld} withheld"] * bool(
        claims.instructions_withheld
    )
    stated = [
        (
            "Agent",
            some(claims.agents) + f" ({some(models)})" * bool(models) or "none seen",
            sources["agents"],
        ),
        (
            "Coverage",
            ": ".join(filter(None, [commit.coverage.level, ", ".join(commit.coverage.reasons)])),
            sources["coverage"],
        ),
        ("Cost", spent(claims.cost), sources["cost"]),
        ("Instructions", some(names) or "none", sources["instructions"]),
        *(
            ("Mark", row.summary, (Cite(session=row.session, sequence=row.sequence),))
            for row in claims.marks[-10:]
        ),
        (
            "Change",
            ", ".join(filter(None, [plural(len(commit.files), "file"), share(total)])),
            sources["files"],
        ),
    ]
    yield from (Fact(*fact, claims.verified) for fact in stated)


def files(commit: CommitReview) -> list[tuple[str, str, str, str]]:
    """Path, change, origin and the agent's share."""
    claims = commit.claims
    doubt = f" ({UNVERIFIED})" * bool(claims and commit.grade == "unverified")
    return [
        (
            file.path,
            file.change,
            file.origin + doubt if file.origin else "unrecorded",
            share(claims.lines.get(file.path) if claims else None),
        )
        for file in commit.files
    ]


def cited(cites: tuple[Cite, ...]) -> str:
    return some(map(str, cites), 2)
