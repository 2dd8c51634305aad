"""Checks the lines that `why` is asked about, and finds the commit of each."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.evidence import paths
from git_receipt.git import blame, merge
from git_receipt.match.clone import Clone

_PLACE = re.compile(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", re.DOTALL)
# As in git, a file is binary if it has a zero byte this near its start.
_BINARY_WITHIN = 8000


class Place(NamedTuple):
    """Lines of a file, counted from 1, with `last` among them."""

    file: str
    first: int
    last: int
    # The name is git's own, so neither the current folder nor a link in the worktree changes it.
    is_from_top: bool = False

    @classmethod
    def parse(cls, text: str) -> "Place":
        """Reads FILE:LINE[-LINE]. The last colon ends the name, which may have others."""
        found = _PLACE.fullmatch(text)
        if not found:
            raise ReceiptError(
                f"{text} names no line", "Write FILE:LINE or FILE:LINE-LINE, such as app.py:12."
            )
        return cls(found[1], int(found[2]), int(found[3] or found[2]))


class Located(NamedTuple):
    """A file's path from the top of the repository, and where each line that was asked about came from."""

    path: str
    # None for the worktree.
    commit: str | None
    # By line number. None for a line that is not committed.
    lines: dict[int, blame.Line | None]


def locate(clone: Clone, place: Place, rev: str | None) -> Located:
    """With no `rev`, the numbers are the worktree's. Raises ReceiptError unless the file has all those lines."""
    repo, (file, first, last, is_from_top) = clone.repo, place
    if first < 1:
        raise ReceiptError(f"there is no line {first}", "Count lines from 1.")
    if last < first:
        raise ReceiptError(f"the range {first}-{last} is reversed", f"Write {last}-{first}.")
    commit = repo.commit(rev or "HEAD") if rev or repo.top is None else None
    name = _from_top(None if is_from_top else repo.top, file)
    path = paths.from_bytes(os.fsencode(name))
    content = _committed(clone, commit, path, file) if commit else _in_worktree(repo.worktree / name, file)
    if is_binary(content):
        raise ReceiptError(f"{file} is binary, so it has no lines", "Use `git receipt show` on its commit.")
    if last > (count := len(merge.lines(content))):
        raise ReceiptError(f"{file} has no line {last}: its last is {count}", "Name a line that it has.")
    numbers = range(first, last + 1)
    found = blame.of_lines(repo, commit, name, numbers)
    return Located(path, commit, dict(zip(numbers, found, strict=True)))


def is_binary(content: bytes) -> bool:
    """Whether git would take the file for binary."""
    return b"\0" in content[:_BINARY_WITHIN]


def _from_top(top: Path | None, file: str) -> str:
    if "\0" in file:
        raise ReceiptError("a file's name cannot have a zero byte", "Check the name.")
    name = os.path.relpath(os.path.realpath(file), top.resolve()) if top else os.path.normpath(file)
    if os.path.isabs(name) or name.split("/")[0] in ("..", ".git"):
        raise ReceiptError(f"{file} is outside the repository's files", "Name a file of this repository.")
    return name


def _committed(clone: Clone, commit: str, path: str, file: str) -> bytes:
    version = clone.trees.file(clone.objects.tree_of(commit), path)
    if version is None or not version.is_file:
        raise ReceiptError(f"{commit[:7]} has no file {file}", "Give the name that it has in that commit.")
    return clone.objects.read(version.id)


def _in_worktree(path: Path, file: str) -> bytes:
    if not path.is_file():
        remedy = "Check the name, which ends at the last colon. If the file is gone, add a REV that has it."
        raise ReceiptError(f"there is no file {file}", remedy)
    return path.read_bytes()
