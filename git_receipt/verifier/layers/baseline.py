"""Layer 4: the receipt is of this repository, agrees with its baseline, and has not been used before."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call

from git_receipt.errors import BadEvidence
from git_receipt.evidence.events import SessionStart
from git_receipt.evidence.manifest import Subject
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Matcher
from git_receipt.verifier.candidates import Candidate
from git_receipt.verifier.layers import run_layer
from git_receipt.verifier.layers.integrity import Integrity
from git_receipt.verifier.result import Layer


def layer(
    receipts: Sequence[Receipt], integrity: Integrity, check_history: Callable[[], None] | None
) -> Layer:
    """Checks how each session began, and then where the receipts stand in history, if that is asked."""
    began = run_layer(partial(_check_start, integrity), receipts)
    if check_history is None or began.status != "pass":
        return began
    # This is what binds the receipts to the commit.
    return run_layer(call, [check_history])


def _check_start(integrity: Integrity, receipt: Receipt) -> None:
    for session in receipt.manifest.sessions:
        baseline = receipt.baseline(session)
        first_event = integrity.chain(receipt, session).first
        if baseline.session_id != session.id or first_event != SessionStart(baseline.detail):
            raise BadEvidence("mismatch", "the baseline is not the one that the session began with")


def check_history(matcher: Matcher, candidate: Candidate) -> None:
    """Raises BadEvidence unless the receipts are this commit's own, or are of this repository and unused."""
    target, match = candidate.target, candidate.match
    if match and candidate.by_content:
        check_repository(matcher.clone, match.run.line, target)
        if used := matcher.ancestry.used_by(match.run, match.comparison.matched, target):
            raise BadEvidence("reused", f"commit {used[:7]} has used this receipt already")
    elif target.commit:
        check_subject(matcher.clone, candidate.receipts[-1], target.commit)


def check_subject(clone: Clone, receipt: Receipt, commit: str) -> None:
    """Raises BadEvidence unless the receipt has this very commit's digest, tree and parents."""
    parsed, patch = clone.objects.commit(commit), receipt.patch
    if receipt.statement.subject != (Subject.of(commit, parsed.tree, parsed.raw),):
        raise BadEvidence("mismatch", "the signed subject is not this commit")
    named = {receipt.manifest.base, patch.merge.other} if patch.merge else {receipt.manifest.base}
    if not named <= set(parsed.parents or [None]):
        raise BadEvidence("mismatch", "the receipt's base is not this commit's parent")


def check_repository(clone: Clone, receipts: Sequence[Receipt], target: Target) -> None:
    """Raises BadEvidence unless the receipts were recorded on the target's history."""
    first = receipts[0].manifest
    # The first receipt answers for those that name its root, or no root.
    others = [r.manifest for r in receipts if r.manifest.repository.root not in (first.repository.root, None)]
    for manifest in (first, *others):
        # The root settles it, but the nearer commits spare a walk through all of history.
        starts = (manifest.base, manifest.fork, manifest.repository.root)
        if any(clone.history.contains(target.parent, commit) for commit in starts):
            continue
        if clone.repo.shallow:
            raise clone.objects.missing("the commit that the work was recorded on")
        raise BadEvidence("other-repository", "the receipt was recorded in a repository with another history")
