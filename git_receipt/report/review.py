"""What a reviewer needs, from the one verified result. Every format of `show` is drawn from this."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from git_receipt.evidence import events
from git_receipt.evidence.baseline import Instruction
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.manifest import Cost, Kind
from git_receipt.evidence.patch import By
from git_receipt.evidence.receipt import Receipt
from git_receipt.report import authors, detail, ledger, tasks
from git_receipt.report.private import Private
from git_receipt.report.tasks import Task
from git_receipt.report.timeline import Cite, Row, Timeline
from git_receipt.report.weakened import review as weakened
from git_receipt.verifier.commit import Verdict, Verifier
from git_receipt.verifier.result import CommitResult, Grade, PolicySource


class Statement(Output, frozen=True):
    """One signed statement about the commit."""

    id: str
    kind: Kind
    commit: str | None
    sealed_at: str
    patch: str | None
    sessions: tuple[str, ...]


class Stated(Output, frozen=True):
    """What the receipts say, beyond the verdict."""

    # False if they are only a claim: the receipt does not hold, or its signer is not trusted.
    verified: bool
    statements: tuple[Statement, ...]
    branch: str | None
    agents: tuple[str, ...]
    cost: Cost | None
    # For each covered text file, how many of its new lines are whose.
    lines: dict[str, dict[By, int]]
    instructions: tuple[Instruction, ...]
    instructions_withheld: int
    marks: tuple[Row, ...]
    # The signed fields that each of the above is read from.
    sources: dict[str, tuple[Cite, ...]]


class CommitReview(CommitResult, frozen=True):
    """A commit's verdict, with what its receipts say."""

    # Null if there is no receipt, or none that can be read whole.
    claims: Stated | None


class Review(Output, frozen=True):
    """What `show --json` prints."""

    ok: bool
    grade: Grade
    policy: PolicySource
    commits: tuple[CommitReview, ...]
    # Of the verified claims. Null where any commit's is unknown.
    cost: Cost | None
    tasks: tuple[Task, ...]
    # Only with --private.
    private: detail.Detail | UnsetType = UNSET


class Reading(NamedTuple):
    """A verdict with the statements that can be read for it."""

    verdict: Verdict
    statements: list[Receipt]

    @property
    def verified(self) -> bool:
        """Whether the statements come from a trusted signer, and cover the commit or part of a squash."""
        return self.verdict.cover.is_proved

    @classmethod
    def of(cls, verifier: Verifier, verdict: Verdict) -> "Reading":
        """The verdict with its statements, or with none if they are not intact."""
        intact = verdict.cover.audit.integrity.status == "pass"
        return cls(verdict, verifier.statements(verdict.cover) if intact else [])


def line_counts(verifier: Verifier, verdict: Verdict) -> dict[str, dict[By, int]]:
    """For each covered file with new lines, how many each kind of author wrote."""
    counts = {}
    for path in verdict.cover.origins:
        labels = authors.of_file(verifier, verdict.cover, path)
        if any(labels):
            counts[path] = dict(Counter(label.by for label in labels if label))
    return counts


def _statement(receipt: Receipt) -> Statement:
    manifest = receipt.manifest
    sessions = tuple(session.id for session in manifest.sessions)
    return Statement(receipt.id, manifest.kind, receipt.commit, manifest.sealed_at, manifest.patch, sessions)


def _claims(verifier: Verifier, reading: Reading, rows: list[Row], cost: Cost | None) -> Stated:
    statements, last = reading.statements, reading.verdict.cover.receipts[-1]
    baseline = last.baseline(last.manifest.sessions[0])

    def each(field: str) -> tuple[Cite, ...]:
        return tuple(Cite(statement.id, field) for statement in statements)

    agents = {row.source: row.cite for row in rows if events.is_agent(row.source)}
    return Stated(
        verified=reading.verified,
        statements=tuple(map(_statement, statements)),
        branch=baseline.branch,
        agents=tuple(agents),
        cost=cost,
        lines=line_counts(verifier, reading.verdict),
        instructions=baseline.instructions,
        instructions_withheld=max(0, baseline.instruction_count - len(baseline.instructions)),
        marks=tuple(row for row in rows if row.type == events.Mark.TYPE),
        sources={
            "agents": tuple(agents.values()),
            "cost": each("cost"),
            "coverage": each("coverage"),
            "files": tuple(Cite(receipt.id, "patch") for receipt in reading.verdict.cover.receipts),
            **dict.fromkeys(("branch", "instructions"), (Cite(last.id, "baseline"),)),
        },
    )


_TYPES = [
    kind.TYPE
    for kind in (events.Mark, events.TurnStart, events.ToolProposed, events.Decision, events.CommandStart)
]


def of(verifier: Verifier, verdicts: Sequence[Verdict]) -> Review:
    """The review of these commits, in the same order."""
    report, paid = verifier.report(verdicts), ledger.Ledger()
    commits, found, costs = [], weakened.of(verifier, verdicts), list[Cost | None]()
    for verdict in verdicts:
        reading, result = Reading.of(verifier, verdict), verdict.result
        timeline = Timeline(verifier.clone.store, reading.statements)
        rows = [timeline.row(entry) for entry in timeline.shared(*_TYPES)]
        cost = (paid if reading.verified else ledger.Ledger()).take(reading.statements)
        claims = _claims(verifier, reading, rows, cost) if reading.statements else None
        commits.append(CommitReview(**asdict(result), claims=claims))
        found += tasks.of(result, rows, claims.lines if claims else {}, reading.verified)
        if result.match != "merge":
            costs.append(cost if reading.verified else None)
    return Review(
        report.ok, report.grade, report.policy, tuple(commits), ledger.total(costs), tasks.ranked(found)
    )


def with_detail(review: Review, verifier: Verifier, verdicts: Sequence[Verdict], private: Private) -> Review:
    """The review, with what this person can read of the turns behind each commit."""
    turns, signed = [], {}
    for verdict in verdicts:
        reading = Reading.of(verifier, verdict)
        for turn in detail.behind(reading.statements):
            signed[turn.id] = turn.signed
            turns.append(detail.read(private, turn, verdict.result.commit, reading.verified))
    readable = tuple(turn for turn in turns if turn.parts)
    return replace(
        review,
        private=detail.Detail(readable, detail.unread(private, signed, verifier.policies.current.policy)),
    )
