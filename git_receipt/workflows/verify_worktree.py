"""Verifies uncommitted files against the patch that `stop` froze."""

from git_receipt.errors import ReceiptError
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.record import stopped
from git_receipt.record.session import Session
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.result import Report


def report(clone: Clone, scan: Scan, policy: str | None, asked: bool) -> Report | None:
    """The verdict on the worktree. Unless it was `asked` for, None where no stopped patch is uncommitted."""
    repo = clone.repo
    patch = stopped.awaiting(repo)
    if patch is None and asked:
        raise ReceiptError(
            "no stopped patch is waiting in this worktree", "Run `git receipt stop` first, or name a commit."
        )
    if patch is None or (not asked and (patch.settled or Session.started(repo))):
        return None
    folders = [Session(repo, session).objects for session in patch.sessions]
    snapshot = scan.snapshot(folders[0])
    for folder in folders:
        clone.objects.borrow(folder)
    verifier = Verifier(clone, policy)
    verdict = verifier.worktree(patch.receipt(repo, clone.store.artifact), clone.target_of(snapshot))
    return verifier.report([verdict])
