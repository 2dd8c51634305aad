"""Switches recording on and off: for one session with `start`, and for good with `install`."""

import shutil
from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.evidence.baseline import Capture
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.policy.recording import in_worktree
from git_receipt.record import always_on, progress, stopped, turns
from git_receipt.record.lock import writing
from git_receipt.record.session import Session
from git_receipt.record.start import as_of_now, begin_recording, capture_of
from git_receipt.store import files


class Started(NamedTuple):
    """The session that `start` has opened, or has taken over from an agent."""

    session: Session
    is_taken_over: bool


def start(repo: Repo, scan: Scan) -> Started:
    """Begins a session that lasts until `stop`."""
    policy = in_worktree(repo)
    if always_on.is_on(repo):
        _seal(repo)
    with writing(repo):
        current = Session.current(repo)
        if current and not current.tally.automatic:
            raise ReceiptError(
                f"session {current.id[:8]} is open in this worktree",
                "Go on working, or run `git receipt stop`.",
            )
        if current and (current.tally.agents or turns.running(repo)):
            current.update(automatic=False)
            return Started(current, True)
        session = begin_recording(repo, scan, policy.capture if policy else Capture())
        if current:
            tally = current.tally
            session.update(earlier=tally.earlier, conversations=tally.conversations, marks=tally.marks)
            _drop(current)
        return Started(session, False)


def discard(repo: Repo) -> str:
    """Drops the open session, or else the stopped patch, and says which. The files stay."""
    with writing(repo):
        session, patch = Session.current(repo), stopped.awaiting(repo)
        if patch and not Session.started(repo):
            stopped.retire(repo, patch)
            return f"the stopped patch of session {patch.sessions[0][:8]}"
        if session is None:
            raise ReceiptError("there is no open session or stopped patch to discard")
        close(session)
        return f"session {session.id[:8]}"


def close(session: Session) -> None:
    """Drops an open session. Where recording is always on, a new one begins. The caller holds the lock."""
    repo = session.repo
    session.close()
    _drop(session)
    if always_on.is_on(repo):
        begin_recording(repo, Scan(repo, "baseline"), capture_of(repo), automatic=True)


def switch_on(repo: Repo) -> None:
    """From now on every commit made in any worktree of this repository gets a receipt."""
    if always_on.is_on(repo):
        return
    worktrees = _worktrees(repo)
    for worktree in worktrees:
        if progress.load(worktree):
            _seal(worktree)
    for worktree in worktrees:
        with writing(worktree):
            if Session.current(worktree) is None:
                begin_recording(worktree, Scan(worktree, "baseline"), capture_of(worktree), automatic=True)
    files.save(always_on.path(repo), as_of_now(repo))


def switch_off(repo: Repo) -> None:
    """Seals what has been committed, and closes the sessions that nobody started."""
    worktrees = _worktrees(repo) if always_on.is_on(repo) else []
    for worktree in worktrees:
        _seal(worktree)
    with files.locked(repo):
        always_on.path(repo).unlink(missing_ok=True)
        for session in map(Session.current, worktrees):
            if session and session.tally.automatic:
                session.close()
                _drop(session)


def _worktrees(repo: Repo) -> list[Repo]:
    rows = repo.run("worktree", "list", "--porcelain", "-z").decode(errors="surrogateescape").split("\0")
    folders = (Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree "))
    others = [
        Repo.discover(folder) for folder in folders if (folder / ".git").exists() and folder != repo.top
    ]
    return [repo, *others] if repo.top else others


# `start` must stay light, so libgit2 and the label book load only where a session is open already.
def _seal(repo: Repo) -> None:
    from git_receipt.match.clone import Clone
    from git_receipt.workflows.sealing import seal_pending

    seal_pending(Clone(repo))


def _drop(session: Session) -> None:
    from git_receipt.record.labels import book as label_book

    with label_book.opened(session.repo, session.recording) as book:
        book.end_recording()
    shutil.rmtree(session.folder, ignore_errors=True)
