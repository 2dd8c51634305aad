"""Layer 6: each required gate ran, with the policy's command, on this content, and passed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence import canonical
from git_receipt.evidence.manifest import GateRun, Tested
from git_receipt.policy.model import Gate, Policy
from git_receipt.verifier.result import GateOutcome, GatesLayer

_DISTANCE: dict[Tested, int] = {"tree": 0, "change": 1, "stale": 2}
_UNRECORDED = "it did not run on the unrecorded changes"


def weakest(*relations: Tested) -> Tested:
    """The most distant of the relations."""
    return max(relations, key=_DISTANCE.__getitem__)


class SignedRun(NamedTuple):
    """A signed run, with `tested` restated for the commit under test."""

    run: GateRun
    signer: str
    receipt: str

    @property
    def distance(self) -> tuple[int, bool]:
        """How far the run was from the commit's files. The nearest sorts first."""
        return _DISTANCE[self.run.tested], self.run.extras

    def at_best(self, relation: Tested) -> "SignedRun":
        """The run as it counts for a commit that stands in this relation to the one that it was signed for."""
        return self._replace(run=replace(self.run, tested=weakest(self.run.tested, relation)))


def _last(runs: Sequence[SignedRun]) -> SignedRun:
    # Within a session the sequence orders, whatever the clock did.
    latest = {s.run.session: s for s in sorted(runs, key=lambda s: s.run.sequence)}
    return max(latest.values(), key=lambda s: s.run.at)


def _deciding_run(runs: Sequence[SignedRun]) -> SignedRun:
    """Of the nearest runs, each signer's last counts, and one signer's pass does not outvote another's failure."""
    least = min(signed.distance for signed in runs)
    nearest = [signed for signed in runs if signed.distance == least]
    signers = dict.fromkeys(signed.signer for signed in nearest)
    lasts = [_last([signed for signed in nearest if signed.signer == signer]) for signer in signers]
    return _last([signed for signed in lasts if signed.run.result.exit_code != 0] or lasts)


def why_stale(gate: Gate | None, run: GateRun, landed_at: float) -> str | None:
    """Why a run's pass does not count for work that lands at that time, or None if it does."""
    if run.result.changed_tracked_files:
        return "it changed tracked files as it ran"
    if run.tested == "stale":
        return "it ran on other content"
    if gate is None:
        return None
    if gate.fresh == "tree" and run.tested != "tree":
        return "it ran on an older base, and the policy wants this very tree"
    if gate.stale_after_days and landed_at - canonical.seconds(run.at) > gate.stale_after_days * 86400:
        return f"it is over {gate.stale_after_days:g} days old"
    return None


def _outcome(name: str, gate: Gate | None, named: list[SignedRun], landed_at: float) -> GateOutcome:
    required, command, by = (gate.required, gate.run, gate.by) if gate else (False, None, ())
    missing = GateOutcome(name, required, "fail" if required else "skip", "missing", command=command, by=by)
    if not named:
        return replace(missing, detail=f"{' or '.join(by)} has not run it" if by else "no signed run exists")
    runs = [signed for signed in named if command in (None, signed.run.result.command)]
    if not runs:
        return replace(missing, detail="it ran only with another command")
    runs = [signed for signed in runs if not by or signed.signer in by]
    if not runs:
        return replace(missing, detail=f"only a run by {' or '.join(by)} counts")
    chosen = _deciding_run(runs)
    run, result = chosen.run, chosen.run.result
    failures = {(s.run.session, s.run.sequence) for s in runs if s.run.result.exit_code != 0}
    outcome = replace(
        missing,
        status="fail",
        command=result.command,
        exit_code=result.exit_code,
        duration_ms=result.duration_ms,
        tested=run.tested,
        extras=run.extras,
        earlier_failures=len(failures - {(run.session, run.sequence)}),
        checks=result.checks or (),
        signer=chosen.signer,
        receipt=chosen.receipt,
        session=run.session,
        sequence=run.sequence,
    )
    if run.tested != "stale" and result.exit_code != 0:
        ending = "it did not finish" if result.exit_code is None else f"it exited with {result.exit_code}"
        return replace(outcome, reason="failed", detail=ending)
    if stale := why_stale(gate, run, landed_at):
        return replace(outcome, reason="stale", detail=stale)
    notes = ["on an older base"] if run.tested == "change" else []
    if run.extras:
        notes.append("with uncommitted files present")
    return replace(outcome, status="pass", reason=None, detail=", ".join(notes) or None)


def layer(policy: Policy, runs: Iterable[SignedRun], landed_at: float) -> GatesLayer:
    """Judges every gate that the policy declares or that ran, for work that lands at that time."""
    by_name: dict[str, list[SignedRun]] = {name: [] for name in policy.gates}
    for signed in runs:
        by_name.setdefault(signed.run.result.name, []).append(signed)
    return _summary(
        tuple(_outcome(name, policy.gates.get(name), by_name[name], landed_at) for name in by_name)
    )


def under_unrecorded(policy: Policy, runs: Iterable[SignedRun], landed_at: float) -> GatesLayer:
    """The layer of a commit that adds unrecorded changes to the work that was tested.

    A pass on other files says nothing of this commit, so it becomes a skip. A failure still fails.
    """
    any_base = {name: replace(gate, fresh="change") for name, gate in policy.gates.items()}
    outcomes = layer(replace(policy, gates=any_base), runs, landed_at).gates
    return _summary(tuple(_skipped(o) if o.status == "pass" and o.tested != "tree" else o for o in outcomes))


def only_failures_count(found: GatesLayer) -> GatesLayer:
    """The same layer, with a skip for each required gate that is missing or stale."""
    excused = ("missing", "stale")
    return _summary(tuple(_skipped(o) if o.required and o.reason in excused else o for o in found.gates))


def failures_in(found: GatesLayer) -> GatesLayer | None:
    """For a commit that need not run the gates: a layer of the required ones that ran and failed, if any."""
    failed = tuple(outcome for outcome in found.gates if outcome.required and outcome.reason == "failed")
    return _summary(failed) if failed else None


def ran_on_tree(found: GatesLayer) -> bool:
    """Whether there are required gates, and each has run on the commit's very tree."""
    return {outcome.tested for outcome in found.gates if outcome.required} == {"tree"}


def _skipped(outcome: GateOutcome) -> GateOutcome:
    return replace(outcome, status="skip", reason="unrecorded", detail=_UNRECORDED)


def _summary(outcomes: tuple[GateOutcome, ...]) -> GatesLayer:
    required = [outcome for outcome in outcomes if outcome.required]
    for outcome in required:
        if outcome.status == "fail":
            return GatesLayer("fail", outcome.reason, f"{outcome.name}: {outcome.detail}", outcomes)
    if any(outcome.status == "skip" for outcome in required):
        return GatesLayer("skip", "unrecorded", _UNRECORDED, outcomes)
    if not required:
        return GatesLayer("skip", "none-declared", gates=outcomes)
    return GatesLayer("pass", gates=outcomes)
