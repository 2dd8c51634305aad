"""Receipts as a plain folder, in the layout of a receipts ref."""

import codecs
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence import canonical, limits
from git_receipt.evidence.canonical import Data, ObjectId
from git_receipt.evidence.patch import Version
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.git.trees import Trees
from git_receipt.store.writer import Disclosed, with_receipts

CONTENTS, PATCH = "export.json", "final.patch"
_STORED = re.compile(r"(artifacts|commits|vouches|disclosed)(/[0-9a-f]+){2}([-/][0-9a-f]{64}(\.json)?)?")
_REMEDY = "Make it again with `git receipt export`."


class Contents(Data, frozen=True):
    """Which commits it was made for. A guide only: they are verified like any others."""

    format: Literal[1]
    base: ObjectId | None
    tip: ObjectId
    range: bool

    @property
    def revision(self) -> str:
        """The commit or range, as `verify` takes it."""
        return f"{self.base}..{self.tip}" if self.range else self.tip


class Export(NamedTuple):
    """An export as read, with its receipts as a tree."""

    contents: Contents
    patch: bytes
    tree: str


def write(
    trees: Trees,
    folder: Path,
    contents: Contents,
    patch: bytes,
    receipts: Iterable[Receipt],
    detail: Disclosed,
) -> None:
    """Writes an export into a new or empty folder."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ReceiptError(f"{folder} exists already", "Name a new or empty folder.")
    tree = with_receipts(trees, EMPTY_TREE, receipts, detail)
    stored = {path: trees.objects.read(version.id) for path, version in trees.files(tree).items()}
    # The list of contents last, so that an export that was cut short is not one.
    for path, data in (stored | {PATCH: patch, CONTENTS: canonical.encode_plain(contents)}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _read(path: Path) -> bytes:
    info = path.lstat()
    if not stat.S_ISREG(info.st_mode):
        raise ReceiptError(f"{path} is not a plain file, and nothing outside an export is read", _REMEDY)
    if info.st_size > limits.ARTIFACT_BYTES:
        raise ReceiptError(f"{path} is over {limits.ARTIFACT_BYTES} bytes", "Export a smaller range.")
    return path.read_bytes()


def _stored(folder: Path) -> Iterator[str]:
    # Links to folders are listed and never entered.
    for place, _, names in os.walk(folder):
        paths = (Path(place, name).relative_to(folder).as_posix() for name in names)
        yield from filter(_STORED.fullmatch, paths)


def read(trees: Trees, folder: Path) -> Export:
    """Reads an export, and nothing outside its folder. Raises ReceiptError if it is not one."""
    if not os.path.lexists(folder / CONTENTS) or not os.path.lexists(folder / PATCH):
        raise ReceiptError(f"{folder} is not an export: it needs {CONTENTS} and {PATCH}", _REMEDY)
    try:
        contents = canonical.parse(_read(folder / CONTENTS).removeprefix(codecs.BOM_UTF8), Contents, CONTENTS)
    except BadEvidence as problem:
        raise ReceiptError(problem.detail, _REMEDY) from problem
    blobs = {
        path: Version("100644", trees.objects.write_blob(_read(folder / path))) for path in _stored(folder)
    }
    return Export(contents, _read(folder / PATCH), trees.edit(EMPTY_TREE, blobs))
