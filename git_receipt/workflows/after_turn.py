"""What is left to do once an agent's turn has ended."""

from git_receipt.git import moved_by_push, tracking
from git_receipt.git.reflog import Reflog
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import enrolment, pushes, turns
from git_receipt.record.session import worktree_dir
from git_receipt.store import backlog, files
from git_receipt.workflows.sealing import seal_pending


def is_in_turn(repo: Repo) -> bool:
    """Whether a turn has begun in this worktree and not ended. A long one looks silent until the spool is read."""
    return bool(turns.running(repo))


def is_busy(repo: Repo) -> bool:
    """Once the spool has been read: whether an agent is still at work here."""
    return any(turn.is_live for turn in turns.running(repo).values())


def notice_pushes(repo: Repo, listing: bytes, was_in_turn: bool) -> list[pushes.Note]:
    """At a turn's start or end, given a listing of the tracking refs: the pushes to follow. It contacts nobody."""
    path = worktree_dir(repo) / "tracking-refs"
    before = path.read_bytes() if path.exists() else None
    if before != listing:
        if before is not None and was_in_turn:
            for ref, old, new in moved_by_push.between(repo, before, listing):
                if _is_ours(repo, new) and (remote := tracking.remote_of(repo, ref, [])):
                    pushes.add(repo, pushes.Note(remote, moved_from={new: old} if old else {}))
        files.write(path, listing, sync=False)
    pushes.take_from_sandbox(repo)
    return pushes.noted(repo)


def _is_ours(repo: Repo, tip: str) -> bool:
    """Worktrees share their tracking refs. Another's push matters here only if its receipts have stayed behind."""
    was_here = any(entry.commit == tip for entry in Reflog(repo).entries)
    return was_here or bool(backlog.UNPUBLISHED.under(repo, [tip]))


def afterwards(repo: Repo) -> None:
    """Reads and prices the agent's log, and seals what the turn has left."""
    seal_pending(Clone(repo))
    enrolment.notice_new_remotes()
