"""Layer 4: the receipt is of this repository, agrees with its baseline, and has not been used before."""

from git_receipt.errors import BadEvidence
from git_receipt.evidence.events import SessionStart
from git_receipt.evidence.manifest import Subject
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.finder import Finder, Match
from git_receipt.verify.integrity import Integrity


def check_start(receipt: Receipt, integrity: Integrity) -> None:
    for session in receipt.manifest.sessions:
        baseline = receipt.baseline(session)
        if baseline.session_id != session.id or integrity.chain(receipt, session).first != SessionStart(
            baseline.detail
        ):
            raise BadEvidence("mismatch", "the baseline is not the one that the session began with")


def check_subject(clone: Clone, receipt: Receipt, commit: str) -> None:
    """For a receipt that names this very commit."""
    parsed, patch = clone.objects.commit(commit), receipt.patch
    if receipt.statement.subject != (Subject.of(commit, parsed.tree, parsed.raw),):
        raise BadEvidence("mismatch", "the signed subject is not this commit")
    named = {receipt.manifest.base, patch.merge.other} if patch.merge else {receipt.manifest.base}
    if not named <= set(parsed.parents or [None]):
        raise BadEvidence("mismatch", "the receipt's base is not this commit's parent")


def check_repository(clone: Clone, receipts: tuple[Receipt, ...], target: Target) -> None:
    # The root settles it, but the nearer commits spare a walk through all of history.
    first, history = receipts[0].manifest, clone.history
    root = first.repository.root
    if any(receipt.manifest.repository.root not in (root, None) for receipt in receipts) and root:
        for receipt in receipts:
            check_repository(clone, (receipt,), target)
    elif not any(history.contains(target.parent, commit) for commit in (first.base, first.fork, root)):
        if clone.repo.shallow:
            raise clone.objects.missing("the commit that the work was recorded on")
        raise BadEvidence("other-repository", "the receipt was recorded in a repository with another history")


def check_rewritten(clone: Clone, finder: Finder, match: Match, target: Target) -> None:
    """For a run that was found by content."""
    check_repository(clone, match.run.line, target)
    if used := finder.ancestry.used_by(match.run, match.comparison.matched if match.covers else {}, target):
        raise BadEvidence("reused", f"commit {used[:7]} has used this receipt already")
