"""Carries a label for each line of a file from one version to another."""

from collections.abc import Sequence
from typing import TypeVar

from git_receipt.errors import MissingObject
from git_receipt.evidence.patch import UNKNOWN, Author, Change, Version
from git_receipt.git import merge
from git_receipt.git.objects import Objects

T = TypeVar("T")

# A larger file has no line authors, so that it is never read or compared for them.
TEXT_BYTES = 4 << 20

# None is a line that the change did not write.
Labels = list[Author | None]


def text(objects: Objects, version: Version | None) -> bytes | None:
    """None for a file that has no lines to speak of: binary, huge, a link, or not in this clone."""
    if version is None:
        return b""
    try:
        data = (
            objects.read(version.id) if version.is_file and objects.size(version.id) <= TEXT_BYTES else None
        )
    except MissingObject:
        return None
    return None if data is None or b"\0" in data[:8000] else data


def carry(old: bytes, labels: Sequence[T | None], new: bytes, fresh: T | None = None) -> list[T | None]:
    """Lines that both have keep their label, and the rest get `fresh`."""
    carried = [*labels, *[None] * (len(merge.lines(old)) - len(labels))]
    if old == new:
        return carried
    for hunk in reversed(merge.hunks(old, new)):
        carried[hunk.old.start : hunk.old.stop] = [fresh] * len(hunk.new)
    return carried


def after(change: Change, authors: Sequence[Author], labels: Labels) -> Labels:
    """The labels of the change's new version, from those of its old one. It needs neither's content."""
    result: Labels = []
    position = 0
    for start, removed, added, author in change.hunks or ():
        if max(start, len(result) + added) > TEXT_BYTES:
            return []
        kept = labels[position:start]
        result += [*kept, *[None] * (start - position - len(kept))]
        result += [authors[author] if author < len(authors) else UNKNOWN] * added
        position = max(position, start + removed)
    return result + labels[position:] if change.hunks is not None else []
