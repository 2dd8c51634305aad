"""The recorder's lock. Whoever takes it finds the open session in a state that can be written to."""

from collections.abc import Iterator
from contextlib import contextmanager

from git_receipt.git.repo import Repo
from git_receipt.record import damage
from git_receipt.record.session import Session, worktree_dir
from git_receipt.store import files


@contextmanager
def writing(repo: Repo) -> Iterator[None]:
    """Also puts in the chain any failure that a hook could only note."""
    with files.locked(repo):
        damage.mend(repo)
        failures = worktree_dir(repo) / "failures"
        session = Session.current(repo) if failures.exists() else None
        if session:
            lines = failures.read_text(errors="replace").splitlines()
            session.gap("recorder-failed", len(lines), lines)
            failures.unlink()
        yield
