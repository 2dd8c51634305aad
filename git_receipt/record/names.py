"""Events name a file only by a salted digest. A receipt then reveals those that its commit's tree has."""

import os

from git_receipt.evidence import paths
from git_receipt.evidence.manifest import Name
from git_receipt.record.session import Session
from git_receipt.store import files
from git_receipt.store.withheld import Batch


def of_session(session: Session) -> dict[str, Name]:
    return files.load(session.folder / "names.json", dict[str, Name]) or {}


class Names:
    def __init__(self, session: Session, withheld: Batch) -> None:
        self._session, self._withheld = session, withheld
        self._names = of_session(session)
        self._saved = len(self._names)

    def of(self, path: str, cwd: str) -> str:
        top = str(self._session.repo.worktree)
        whole = os.path.normpath(os.path.join(top, cwd, path))
        name = paths.from_bytes(whole.removeprefix(top + "/").encode(errors="surrogateescape"))
        if name not in self._names:
            self._names[name] = Name(name, os.urandom(16).hex())
            self._withheld.keep(name, self._names[name].salt)
        return self._names[name].digest

    def save(self) -> None:
        if len(self._names) != self._saved:
            files.save(self._session.folder / "names.json", self._names)
