"""What a revision argument means to the commands that verify."""

from git_receipt.cli.sealing import before_reading
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record import stopped
from git_receipt.record.session import Session
from git_receipt.verify import request
from git_receipt.verify.verifier import Verdict, Verifier


def verified(
    repo: Repo, rev: str | None, policy: str | None, scan: Scan | None = None, worktree: bool = False
) -> tuple[Verifier, list[Verdict]]:
    clone = Clone(repo)
    before_reading(clone)
    patch = stopped.awaiting(repo) if scan else None
    if scan and patch and (worktree or not (patch.settled or Session.current(repo))):
        folders = [Session(repo, session).objects for session in patch.sessions]
        snapshot = scan.snapshot(folders[0])
        for folder in folders:
            clone.objects.borrow(folder)
        verifier = Verifier(clone, policy)
        target = Target.above(clone.trees, snapshot.head, clone.tree_of(snapshot))
        return verifier, [verifier.worktree(patch.receipt(repo, clone.store.artifact), target)]
    if worktree:
        raise ReceiptError(
            "no stopped patch is waiting in this worktree", "Run `git receipt stop` first, or name a commit."
        )
    return request.verify(clone, request.commits_of(clone, rev or "HEAD"), policy)
