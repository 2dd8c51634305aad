"""The object database alone, which libgit2 can open whatever the repository's ref format or settings."""

import shutil
import weakref
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pygit2
from pygit2.enums import ObjectType

from git_receipt.errors import MissingObject, ReceiptError
from git_receipt.git import settings
from git_receipt.git.repo import Repo

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Commit(NamedTuple):
    """A parsed commit object."""

    id: str
    tree: str
    # From the raw object, so a shallow boundary does not look like a root.
    parents: tuple[str, ...]
    author: bytes
    committer: bytes
    message: bytes
    raw: bytes

    @property
    def parent(self) -> str | None:
        """The first parent, or None for a root."""
        return self.parents[0] if self.parents else None

    @property
    def time(self) -> int:
        """The committer's Unix time, or 0 if it is malformed."""
        stamp = self.committer.rpartition(b"> ")[2].partition(b" ")[0]
        return int(stamp) if stamp.isdigit() else 0

    @property
    def title(self) -> str:
        """The first line of the message."""
        return self.message.partition(b"\n")[0].decode(errors="replace")


def blob_id(data: bytes) -> str:
    """The id that git gives a blob with this content."""
    return str(pygit2.hash(data))


class Objects:
    """Reads the repository's objects. Writes go to a scratch folder, unless `durable`."""

    def __init__(self, repo: Repo, durable: bool = False) -> None:
        self.repo = repo
        self._writable = durable
        self._odb = pygit2.Odb(str(repo.objects_dir)) if durable else pygit2.Odb()
        if not durable:
            self._odb.add_disk_alternate(str(repo.objects_dir))
        self._commits: dict[str, Commit] = {}
        self._borrowed: set[Path] = set()

    def borrow(self, folder: Path) -> None:
        """Also read the private objects of a session."""
        if folder not in self._borrowed and folder.is_dir():
            self._borrowed.add(folder)
            self._odb.add_disk_alternate(str(folder))

    @cached_property
    def library(self) -> pygit2.Repository:
        """These objects as a libgit2 repository that has none of the user's configuration."""
        with settings.without_user_files():
            repository = pygit2.Repository()
            repository.set_odb(self._odb)
            # libgit2 loads the configuration on first use, and keeps it.
            repository.config.snapshot()
        return repository

    def has(self, oid: str) -> bool:
        """Whether the object is here. Nothing is fetched."""
        return self._odb.exists(oid)

    def read(self, oid: str) -> bytes:
        """The object's content, fetched if the clone is partial. Raises MissingObject if it cannot be had."""
        if oid in (EMPTY_TREE, EMPTY_BLOB):
            return b""
        try:
            return self._odb.read(oid)[1]
        except KeyError:
            if self.prefetch([oid]) and self.has(oid):
                return self._odb.read(oid)[1]
            raise self.missing(oid) from None
        except pygit2.GitError as error:
            raise ReceiptError(
                f"object {oid} is damaged: {error}", "Run `git fsck`, or clone again."
            ) from error

    def size(self, oid: str) -> int:
        """The object's size in bytes."""
        try:
            return self._odb.read_header(oid)[1]
        except (KeyError, pygit2.GitError):
            return len(self.read(oid))

    def is_commit(self, oid: str) -> bool:
        """Whether the object is here and is a commit."""
        return oid in self._commits or (self.has(oid) and self._odb.read_header(oid)[0] == ObjectType.COMMIT)

    def is_tree(self, oid: str) -> bool:
        """Whether the object is here and is a tree."""
        return self.has(oid) and self._odb.read_header(oid)[0] == ObjectType.TREE

    def commit(self, oid: str) -> Commit:
        """The parsed commit."""
        if oid not in self._commits:
            raw = self.read(oid)
            header, _, message = raw.partition(b"\n\n")
            lines = header.split(b"\n")
            count = 1
            while lines[count : count + 1] and lines[count].startswith(b"parent "):
                count += 1
            ids = [line[-40:].decode(errors="replace") for line in lines[:count]]
            author, committer = [*lines[count : count + 2], b"", b""][:2]
            self._commits[oid] = Commit(oid, ids[0], tuple(ids[1:]), author[7:], committer[10:], message, raw)
        return self._commits[oid]

    def tree_of(self, commit: str | None) -> str:
        """The commit's tree, or the empty tree for no commit."""
        return self.commit(commit).tree if commit else EMPTY_TREE

    def missing(self, what: str) -> MissingObject:
        """The error for something that this clone lacks, with the way to get it."""
        if self.repo.shallow:
            return MissingObject(f"this clone is shallow and lacks {what}", "Run `git fetch --unshallow`.")
        return MissingObject(f"this clone lacks {what}", "Run `git fetch`, then `git fsck` if it persists.")

    @cached_property
    def promisor(self) -> str | None:
        """The remote that a partial clone gets absent objects from."""
        keys = (key for key in self.repo.config if key.endswith(".promisor") and self.repo.flag(key))
        return next((key[7:-9] for key in keys), self.repo.config.get("extensions.partialclone"))

    def prefetch(self, oids: Iterable[str]) -> bool:
        """In a partial clone, fetches the absent objects in one batch."""
        absent = sorted({oid for oid in oids if not self.has(oid)})
        if not absent or not self.promisor or self.repo.offline:
            return False
        options = (
            "--no-tags --no-write-fetch-head --no-auto-gc --recurse-submodules=no --filter=blob:none --stdin"
        )
        fetch = self.repo.start(
            "-c", "fetch.negotiationAlgorithm=noop", "fetch", self.promisor, *options.split()
        )
        return not fetch.finish("".join(f"{oid}\n" for oid in absent).encode())[0]

    def allow_writes(self) -> None:
        """Makes the scratch folder, for a libgit2 call that writes objects itself."""
        if not self._writable:
            import tempfile

            folder = tempfile.mkdtemp(prefix="git-receipt-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            self._odb.add_backend(pygit2.OdbBackendLoose(folder, 1, False), 1)
            self._writable = True

    def _write(self, kind: ObjectType, data: bytes) -> str:
        self.allow_writes()
        try:
            return str(self._odb.write(kind, data))
        except pygit2.GitError as error:
            raise OSError(f"cannot write a git object: {error}") from error

    def write_blob(self, data: bytes) -> str:
        """Stores a blob and returns its id."""
        return self._write(ObjectType.BLOB, data)

    def write_tree(self, data: bytes) -> str:
        """Stores a raw tree and returns its id."""
        return self._write(ObjectType.TREE, data)

    def write_commit(self, tree: str, parents: Iterable[str], message: str, identity: str = "") -> str:
        """Stores a commit, by default as this person and now, and returns its id."""
        who = identity or self.repo.identity
        header = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        header += [f"author {who}", f"committer {who}"]
        return self._write(ObjectType.COMMIT, "\n".join([*header, "", message, ""]).encode(errors="replace"))
