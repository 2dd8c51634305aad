"""Detail that stays on the recording machine. Only its salted digest is published."""

import os
from collections.abc import Collection
from pathlib import Path

from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Data
from git_receipt.evidence.manifest import Artifact
from git_receipt.git.repo import Repo
from git_receipt.store import files


class Salted(Data, frozen=True):
    """A withheld document."""

    content: object
    # Without it, a short secret could be guessed from the digest.
    salt: str


def _document(content: object, salt: str = "") -> bytes:
    return canonical.encode_plain(Salted(content, salt or os.urandom(16).hex()))


def content_of(document: bytes) -> object:
    """What a withheld document holds."""
    return canonical.parse(document, Salted, "a withheld document").content


def text_of(content: object) -> str | None:
    """The prompt, answer, command or gate output that a document holds. None if it holds only a digest."""
    if isinstance(content, dict):
        content = content.get("words", content.get("command"))
    return content if isinstance(content, str) else None


class Withheld:
    """One session's withheld documents, one a line."""

    def __init__(self, repo: Repo, session: str) -> None:
        self.path: Path = files.state_dir(repo) / "withheld" / session

    def keep(self, name: str, content: object) -> Artifact:
        """Stores the content with a new salt, and returns its entry for a manifest."""
        document = _document(content)
        self.append([document])
        return Artifact(name, canonical.digest(document), "application/json", len(document), "withheld")

    def append(self, documents: list[bytes]) -> None:
        """Adds documents, and returns once they are on disk."""
        with files.open_private(self.path) as file:
            files.last_line(file)
            files.append(file, b"\n".join([*documents, b""]))

    def documents(self) -> dict[str, bytes]:
        """Every document, by its digest."""
        lines = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        return {canonical.digest(line): line for line in lines}

    def drop(self, digests: Collection[str]) -> None:
        """Deletes these documents."""
        if self.path.exists():
            left = (document for digest, document in self.documents().items() if digest not in digests)
            files.write(self.path, b"".join(document + b"\n" for document in left))

    def content(self, sha256: str) -> object | None:
        """What the document with this digest holds, or None if it is not here."""
        document = self.documents().get(sha256)
        return content_of(document) if document else None


class Batch:
    """Many documents for the price of one write."""

    def __init__(self, withheld: Withheld) -> None:
        self._withheld = withheld
        self._documents: list[bytes] = []

    def keep(self, content: object, salt: str = "") -> str:
        """Adds the content to the batch, and returns its salted digest."""
        self._documents.append(_document(content, salt))
        return canonical.digest(self._documents[-1])

    def save(self) -> None:
        """Writes what has been added."""
        if self._documents:
            self._withheld.append(self._documents)
            self._documents = []
