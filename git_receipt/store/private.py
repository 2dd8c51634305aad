"""The encrypted detail in the logs. It is unsigned, and counts only where a signed event has its documents' digests."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical, limits
from git_receipt.evidence.patch import TurnId
from git_receipt.store import layout
from git_receipt.store.reader import Store

_NAME = re.compile(rb"([0-9]{1,9})-([0-9a-f]{16})-([0-9a-f]{16})\.age")


class File(NamedTuple):
    """One age file, whose plain text is withheld documents, one a line."""

    session: str
    # That of the turn's start, or of the gate's result.
    sequence: int
    # Short digests of its documents' digests, and of its readers' keys.
    content: str
    readers: str

    @classmethod
    def of(cls, session: str, sequence: int, documents: Iterable[str], keys: Iterable[str]) -> "File":
        """The file for the documents with these digests, encrypted to these keys."""
        return cls(
            session, sequence, canonical.digest(_lines(documents))[:16], canonical.digest(_lines(keys))[:16]
        )

    @property
    def turn(self) -> TurnId:
        """The turn or the gate run that it is about."""
        return TurnId(self.session, self.sequence)

    @property
    def path(self) -> str:
        """Where it is in a log."""
        return f"{layout.private_folder(self.session)}/{self.sequence}-{self.content}-{self.readers}.age"


def _lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in sorted(items)).encode()


def entries(file: File, encrypted: bytes, keys: Sequence[str]) -> Mapping[str, bytes]:
    """What to add to a log for this file, by path: the file, and the list of who can read it."""
    return {file.path: encrypted, layout.readers_path(file.readers): _lines(keys)}


def plain_text(documents: Iterable[bytes]) -> bytes:
    """What a file holds."""
    return b"".join(document + b"\n" for document in documents)


def of_session(store: Store, session: str, roots: Iterable[str]) -> dict[File, list[str]]:
    """The session's files in these trees, each with the blobs that go by its name. Anyone can add a false one."""
    found: dict[File, list[str]] = {}
    for root in dict.fromkeys(roots):
        with suppress(ReceiptError):
            for name, version in store.trees.listing(root, layout.private_folder(session) + "/").items():
                if parts := _NAME.fullmatch(name):
                    blobs = found.setdefault(
                        File(session, int(parts[1]), parts[2].decode(), parts[3].decode()), []
                    )
                    if version.id not in blobs:
                        blobs.append(version.id)
    return found


def readers(store: Store, file: File) -> list[str]:
    """The keys that the file's name says it is encrypted to, or none if no log has their list."""
    for root in dict.fromkeys(store.roots.values()):
        with suppress(ReceiptError):
            version = store.trees.file(root, layout.readers_path(file.readers))
            if version and store.objects.size(version.id) <= limits.POLICY_BYTES:
                listed = store.objects.read(version.id)
                if canonical.digest(listed).startswith(file.readers):
                    return listed.decode(errors="replace").splitlines()
    return []
