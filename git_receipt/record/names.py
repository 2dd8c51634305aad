"""Events name a file only by a salted digest. A receipt then reveals those that its commit's tree has."""

import os
from contextlib import suppress

from git_receipt.evidence import paths
from git_receipt.evidence.manifest import Name
from git_receipt.git.repo import Repo
from git_receipt.record.session import Session
from git_receipt.store import files
from git_receipt.store.withheld import Batch


def of_session(session: Session) -> dict[str, Name]:
    """The names behind the digests in a session's events."""
    return files.load(session.folder / "names.json", dict[str, Name]) or {}


def relative_name(repo: Repo, path: str, cwd: str) -> str:
    """A tool's path as git would name it, or as an absolute path if it is outside the worktree."""
    whole = os.path.join(repo.worktree, cwd, path)
    # The agent may have reached the worktree, or the file, through a link.
    with suppress(ValueError):
        whole = os.path.realpath(whole)
    return paths.from_bytes(whole.removeprefix(f"{repo.worktree}/").encode(errors="surrogateescape"))


class Names:
    """Gives each file of a session one salted digest."""

    def __init__(self, session: Session, withheld: Batch) -> None:
        self._session, self._withheld = session, withheld
        self._names = of_session(session)
        self._saved = len(self._names)

    def of(self, path: str, cwd: str) -> str:
        """The digest that stands for this file."""
        name = relative_name(self._session.repo, path, cwd)
        if name not in self._names:
            self._names[name] = Name(name, os.urandom(16).hex())
            self._withheld.keep(name, self._names[name].salt)
        return self._names[name].digest

    def save(self) -> None:
        """Keeps the new names for the receipt."""
        if len(self._names) != self._saved:
            files.save(self._session.folder / "names.json", self._names)
