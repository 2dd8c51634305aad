"""Patches that `stop` has signed and that no commit holds yet."""

from contextlib import suppress
from pathlib import Path

from git_receipt.evidence.canonical import Data
from git_receipt.evidence.patch import Origin, Version
from git_receipt.evidence.receipt import ArtifactReader, Receipt
from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import Skipped
from git_receipt.record.session import Session, read_staged
from git_receipt.store import files


class Step(Data, frozen=True):
    """One known change to one file."""

    path: str
    old: Version | None
    new: Version | None
    # None if nobody recorded it.
    origin: Origin | None
    # A commit may leave out what was dirty before the session, and what a gate left behind.
    required: bool


class Stopped(Data, frozen=True):
    """What `stop` froze: a signed statement about the worktree, which waits for its commit."""

    name: str
    # Its own session first, then those of stopped patches that it took over.
    sessions: tuple[str, ...]
    worktree: str
    head: str | None
    branch: str | None
    # The other parent, if the session stopped in the middle of a merge.
    merging: str | None
    steps: tuple[Step, ...]
    bundle: bytes
    artifacts: dict[str, bytes]
    # Its paths that a commit has touched since.
    settled: frozenset[str] = frozenset()
    # When its recording began, when it was stopped, and the new files that were too large to read then.
    began: float = 0
    at: float = 0
    skipped: tuple[Skipped, ...] = ()

    @property
    def unsettled(self) -> set[str]:
        """The paths of the patch that no commit holds yet."""
        return {step.path for step in self.steps if step.required} - self.settled

    def receipt(self, repo: Repo, stored: ArtifactReader) -> Receipt:
        """The patch's receipt, which reads its artifacts from the patch, the staging folder or `stored`."""
        return Receipt(
            self.bundle, lambda name: self.artifacts.get(name) or read_staged(repo, name) or stored(name)
        )


def worktree_name(repo: Repo) -> str:
    """Git's name for this linked worktree; empty for the main one."""
    return "" if repo.git_dir == repo.common_dir else repo.git_dir.name


def _folder(repo: Repo) -> Path:
    return files.state_dir(repo) / "stopped"


def pending(repo: Repo) -> list[Stopped]:
    """Oldest first."""
    found = (files.load(_folder(repo) / name, Stopped) for name in files.names(_folder(repo)))
    return [stopped for stopped in found if stopped]


def here(repo: Repo) -> list[Stopped]:
    """Those of this worktree, oldest first."""
    return [stopped for stopped in pending(repo) if stopped.worktree == worktree_name(repo)]


def is_awaited(repo: Repo, stopped: Stopped) -> bool:
    """Whether the next commit here is expected to hold it: it was stopped in this worktree, on this branch."""
    return stopped.worktree == worktree_name(repo) and stopped.branch == repo.branch


def awaiting(repo: Repo) -> Stopped | None:
    """The newest patch of this worktree that is still to be committed, on this branch or on this commit."""
    waiting = [stopped for stopped in reversed(here(repo)) if stopped.unsettled or not stopped.settled]
    head = repo.resolve("HEAD") if waiting else None
    return next((s for s in waiting if s.head == head or (repo.branch and is_awaited(repo, s))), None)


def save(repo: Repo, stopped: Stopped) -> None:
    """Keeps the patch until commits hold it."""
    files.save(_folder(repo) / stopped.name, stopped)


def retire(repo: Repo, stopped: Stopped) -> None:
    """Drops the patch, and the snapshots of its sessions that no other patch needs."""
    (_folder(repo) / stopped.name).unlink(missing_ok=True)
    needed = {session for other in pending(repo) for session in other.sessions}
    for session in set(stopped.sessions) - needed:
        Session(repo, session).drop_snapshots()
    # The pre-commit hook starts Python only while this folder exists.
    if not files.names(_folder(repo)):
        with suppress(OSError):
            _folder(repo).rmdir()
