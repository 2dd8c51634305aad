"""Gates in CI, in two jobs, so that the code under test never runs beside the signing identity."""

from collections.abc import Iterable

from msgspec.structs import replace

from git_receipt.checks.summaries import is_known_runner
from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import ObjectId, Strict
from git_receipt.evidence.events import GateResult, GateStart
from git_receipt.evidence.manifest import GateRun
from git_receipt.match.compare import Target
from git_receipt.policy.model import Policy
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.sealer import Sealer

MAX_BYTES = 1 << 20


class Results(Strict, frozen=True):
    """What the first job hands to the second."""

    commit: ObjectId
    extras: bool
    runs: tuple[GateResult, ...]


def read(raw: bytes, commit: str, policy: Policy) -> Results:
    """The code under test could have written this, so it may speak only of the policy's gates on that commit."""
    remedy = "Pass the file that `git receipt ci --run-gates` wrote for this commit."
    try:
        results = canonical.parse(raw, Results, "the results file")
    except BadEvidence as problem:
        raise ReceiptError(problem.detail, remedy) from problem
    if results.commit != commit:
        raise ReceiptError(f"the results are for {results.commit[:7]}, not {commit[:7]}", remedy)
    declared = [(name, gate.run) for name, gate in policy.gates.items()]
    if sorted((run.name, run.command) for run in results.runs) != sorted(declared):
        raise ReceiptError("the results are not those of the policy's gates", remedy)
    if not all(is_known_runner(check.runner) for run in results.runs for check in run.checks or ()):
        raise ReceiptError(
            "the results name a runner that this version does not know",
            "Use the same version of git-receipt in both jobs.",
        )
    return results


def sign(sealer: Sealer, results: Results) -> None:
    """Signs and stores the results of gates that a CI job ran on a commit."""
    session = sealer.aside()
    evidence = Evidence(sealer.records, Target.of(sealer.clone.trees, results.commit))

    def chained(runs: Iterable[GateResult]) -> Iterable[GateRun]:
        for run in runs:
            snapshot = session.withheld.keep("snapshot", {"head": results.commit}).sha256
            output = session.withheld.keep("gate-output", "[in the log of the job that ran it]")
            evidence.artifacts[output.sha256] = output
            start = session.journal.add(GateStart(run.name, run.command, snapshot))
            result, at = (
                replace(run, snapshot=snapshot, start=start, output=output.sha256),
                canonical.timestamp(),
            )
            sequence = session.journal.add(result, at=at)
            yield GateRun(
                session.id,
                sequence,
                at,
                result,
                "stale" if run.changed_tracked_files else "tree",
                results.extras,
            )

    for run in chained(results.runs):
        evidence.add_gate(run)
    evidence.add_session(session)
    sealer.batch.add(evidence, None)
    sealer.finish()
