"""The recorder's lock. Whoever takes it finds the open session in a state that can be written to."""

from collections.abc import Iterator
from contextlib import contextmanager

from git_receipt.git.repo import Repo
from git_receipt.record import always_on, damage, turns
from git_receipt.record.session import Session, worktree_dir
from git_receipt.record.start import begin_in_new_worktree, capture_of
from git_receipt.store import files


@contextmanager
def writing(repo: Repo) -> Iterator[None]:
    """Opens a session if recording is always on, and puts in its chain any failure that a hook could only note."""
    with files.locked(repo):
        if not (upgraded := worktree_dir(repo) / "format-2").exists():
            from git_receipt.record import upgrade

            upgrade.run(repo)
            files.write(upgraded, b"", sync=False)
        damage.mend(repo)
        session = Session.current(repo)
        if session is None and repo.top and always_on.is_on(repo):
            session = begin_in_new_worktree(repo, capture_of(repo))
            turns.take_awaited(repo)
        failures = worktree_dir(repo) / "failures"
        if session and failures.exists():
            lines = failures.read_text(errors="replace").splitlines()
            session.gap("recorder-failed", len(lines), lines)
            failures.unlink()
        yield
