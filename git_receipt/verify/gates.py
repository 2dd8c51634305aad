"""Layer 6: each required gate ran, with the policy's command, on this content, and passed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence import canonical
from git_receipt.evidence.manifest import GateRun, Tested
from git_receipt.policy.model import Gate, Policy
from git_receipt.verify.result import GateOutcome, GatesLayer

_DISTANCE: dict[Tested, int] = {"tree": 0, "change": 1, "stale": 2}
_UNRECORDED = "it did not run on the unrecorded changes"


def weakest(*relations: Tested) -> Tested:
    return max(relations, key=_DISTANCE.__getitem__)


class Witnessed(NamedTuple):
    """A signed run, with `tested` restated for the commit under test."""

    run: GateRun
    signer: str
    receipt: str

    @property
    def distance(self) -> tuple[int, bool]:
        return _DISTANCE[self.run.tested], self.run.extras


def _last(runs: Sequence[Witnessed]) -> Witnessed:
    # Within a session the sequence orders, whatever the clock did.
    latest = {w.run.session: w for w in sorted(runs, key=lambda w: w.run.sequence)}
    return max(latest.values(), key=lambda w: w.run.at)


def _outcome(name: str, gate: Gate | None, named: list[Witnessed], landed_at: float) -> GateOutcome:
    absent = GateOutcome(
        name,
        bool(gate and gate.required),
        "fail",
        "missing",
        command=gate.run if gate else None,
        by=gate.by if gate else (),
    )
    runs = [w for w in named if not gate or w.run.result.command == gate.run]
    if not runs:
        never = f"{' or '.join(gate.by)} has not run it" if gate and gate.by else "it was never run"
        return replace(absent, detail="it ran only with another command" if named else never)
    if gate and gate.by:
        runs = [w for w in runs if w.signer in gate.by]
        if not runs:
            return replace(absent, detail=f"only a run by {' or '.join(gate.by)} counts")
    nearest = [w for w in runs if w.distance == min(w.distance for w in runs)]
    lasts = [_last([w for w in nearest if w.signer == signer]) for signer in {w.signer for w in nearest}]
    # One signer's pass does not outvote another's failure.
    chosen = _last([w for w in lasts if w.run.result.exit_code != 0] or lasts)
    run, result = chosen.run, chosen.run.result
    failures = {(w.run.session, w.run.sequence) for w in runs if w.run.result.exit_code != 0}
    outcome = replace(
        absent,
        command=result.command,
        exit_code=result.exit_code,
        duration_ms=result.duration_ms,
        tested=run.tested,
        extras=run.extras,
        earlier_failures=len(failures - {(run.session, run.sequence)}),
        signer=chosen.signer,
        receipt=chosen.receipt,
        session=run.session,
        sequence=run.sequence,
    )
    if run.tested != "stale" and result.exit_code != 0:
        ending = "it did not finish" if result.exit_code is None else f"it exited with {result.exit_code}"
        return replace(outcome, reason="failed", detail=ending)
    if result.changed_tracked_files:
        return replace(outcome, reason="stale", detail="it changed tracked files as it ran")
    if run.tested == "stale":
        return replace(outcome, reason="stale", detail="it ran on other content")
    if gate and gate.fresh == "tree" and run.tested != "tree":
        return replace(
            outcome, reason="stale", detail="it ran on an older base, and the policy wants this very tree"
        )
    if (
        gate
        and gate.stale_after_days
        and landed_at - canonical.seconds(run.at) > gate.stale_after_days * 86400
    ):
        return replace(outcome, reason="stale", detail=f"it is over {gate.stale_after_days:g} days old")
    notes = ["on an older base"] * (run.tested == "change") + ["with uncommitted files present"] * run.extras
    return replace(outcome, status="pass", reason=None, detail=", ".join(notes) or None)


def layer(policy: Policy, runs: Iterable[Witnessed], landed_at: float) -> GatesLayer:
    by_name: dict[str, list[Witnessed]] = {name: [] for name in policy.gates}
    for witnessed in runs:
        by_name.setdefault(witnessed.run.result.name, []).append(witnessed)
    outcomes = (_outcome(name, policy.gates.get(name), named, landed_at) for name, named in by_name.items())
    return summary(
        tuple(replace(o, status="skip") if o.reason == "missing" and not o.required else o for o in outcomes)
    )


def under_unrecorded(policy: Policy, runs: Iterable[Witnessed], landed_at: float) -> GatesLayer:
    """The layer of a commit that adds unrecorded changes to the work that was tested.

    A pass on other files says nothing of this commit, so it becomes a skip. A failure still fails.
    """
    any_base = {name: replace(gate, fresh="change") for name, gate in policy.gates.items()}
    outcomes = []
    for outcome in layer(replace(policy, gates=any_base), runs, landed_at).gates:
        if outcome.status == "pass" and outcome.tested != "tree":
            outcome = replace(outcome, status="skip", reason="unrecorded", detail=_UNRECORDED)
        outcomes.append(outcome)
    return summary(tuple(outcomes))


def summary(outcomes: tuple[GateOutcome, ...]) -> GatesLayer:
    required = [outcome for outcome in outcomes if outcome.required]
    for outcome in required:
        if outcome.status == "fail":
            return GatesLayer("fail", outcome.reason, f"{outcome.name}: {outcome.detail}", outcomes)
    if any(outcome.status == "skip" for outcome in required):
        return GatesLayer("skip", "unrecorded", _UNRECORDED, outcomes)
    return (
        GatesLayer("pass", gates=outcomes)
        if required
        else GatesLayer("skip", "none-declared", gates=outcomes)
    )
