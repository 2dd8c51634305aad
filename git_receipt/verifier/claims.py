"""Derives the verdict on each of an agent's claims from the signed events, and which claims stand at a commit."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import asdict, replace

from git_receipt.evidence import checks
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.events import CheckRun, Claim
from git_receipt.evidence.receipt import Receipt
from git_receipt.verifier.layers.integrity import Integrity
from git_receipt.verifier.result import GateOutcome, JudgedClaim, SeenRun


class Seen(NamedTuple):
    """A run or a claim, and the commit whose work it was part of."""

    entry: Entry
    commit: str | None


class Standing(NamedTuple):
    """Every claim about some work, oldest first, and the last run of each kind if that failed."""

    claims: tuple[JudgedClaim, ...] = ()
    failed_runs: tuple[SeenRun, ...] = ()

    @property
    def newest(self) -> tuple[JudgedClaim, ...]:
        """The last claim of each kind."""
        last = {claim.kind: claim for claim in self.claims}
        return tuple(last[kind] for kind in checks.KINDS if kind in last)

    @property
    def verdicts(self) -> set[checks.Verdict]:
        """Those of the claims that stand."""
        return {claim.verdict for claim in self.claims if claim.stands}


def seen_in(integrity: Integrity, statements: Iterable[Receipt], commit: str | None) -> list[Seen]:
    """The runs and claims that these trusted statements pay for."""
    return [
        Seen(entry, commit)
        for statement in statements
        for session in statement.manifest.sessions
        for sequence, entry in integrity.chain(statement, session).checks.items()
        if session.bears(sequence)
    ]


def standing(seen: Iterable[Seen], gates: Sequence[GateOutcome]) -> Standing:
    """Judges the claims of the work that leads up to a commit, given how the gates came out on that commit."""
    unique = {(item.entry.event.session_id, item.entry.event.sequence): item for item in seen}
    ordered = sorted(
        unique.values(), key=lambda item: (item.entry.event.captured_at, item.entry.event.sequence)
    )
    runs: dict[tuple[str, str], SeenRun] = {}
    last_runs: dict[checks.Kind, SeenRun] = {}
    claims: list[JudgedClaim] = []
    # Where in `claims` the last of each kind is.
    last: dict[checks.Kind, int] = {}
    for entry, _ in ordered:
        if isinstance(entry.payload, CheckRun):
            runs[entry.payload.call, entry.payload.check.kind] = _run(entry, entry.payload.check)
    for entry, commit in ordered:
        if isinstance(entry.payload, CheckRun):
            run = last_runs[entry.payload.check.kind] = _run(entry, entry.payload.check)
            if run.kind in last and _settles(run, claims[last[run.kind]]):
                claims[last[run.kind]] = replace(claims[last[run.kind]], settled_by=run)
        elif isinstance(entry.payload, Claim):
            last[entry.payload.said.kind] = len(claims)
            claims.append(_judged(entry, entry.payload, commit, runs))
    for kind, position in last.items():
        claim = claims[position]
        if claim.verdict != "supported":
            claim = replace(claim, settled_by=claim.settled_by or _passed_gate(gates, kind))
        claims[position] = replace(claim, stands=claim.settled_by is None)
    failed = (
        run for run in last_runs.values() if run.outcome == "failed" and not _passed_gate(gates, run.kind)
    )
    return Standing(tuple(claims), tuple(failed))


def _run(entry: Entry, check: checks.Check) -> SeenRun:
    return SeenRun(**asdict(check), session=entry.event.session_id, sequence=entry.event.sequence)


def _judged(
    entry: Entry, claim: Claim, commit: str | None, runs: dict[tuple[str, str], SeenRun]
) -> JudgedClaim:
    said, basis, event = claim.said, claim.basis, entry.event
    run = None
    if basis.run:
        # The run's own event may be in an earlier commit's receipt, and the claim's has its facts.
        found = runs.get((claim.call or "", said.kind))
        run = SeenRun(**asdict(basis.run))
        if found:
            run = replace(run, session=found.session, sequence=found.sequence)
    return JudgedClaim(
        kind=said.kind,
        verdict=checks.verdict(said, basis),
        scope=said.scope,
        count=said.count,
        place=claim.place,
        agent=event.source,
        model=claim.model,
        run=run,
        changed=basis.changed,
        commit=commit,
        session=event.session_id,
        sequence=event.sequence,
    )


def _settles(run: SeenRun, claim: JudgedClaim) -> bool:
    is_open = claim.verdict != "supported" and claim.settled_by is None
    return is_open and run.outcome == "passed" and (run.scope != "filtered" or claim.scope == "part")


def _passed_gate(gates: Sequence[GateOutcome], kind: checks.Kind) -> SeenRun | None:
    """A gate that passed on the commit, unless it is known to check other things, or to have hidden a failure."""
    for gate in gates:
        known = gate.checks or (checks.Check(kind, "gate", "unknown", "passed"),)
        of_kind = [check for check in known if check.kind == kind]
        if gate.status == "pass" and of_kind and all(check.outcome != "failed" for check in of_kind):
            return SeenRun(
                **asdict(of_kind[-1]), gate=gate.name, session=gate.session, sequence=gate.sequence
            )
    return None
