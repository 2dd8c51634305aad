"""A file's change as lines to show, with the author of each new one."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from git_receipt.evidence.patch import UNKNOWN, Author, By
from git_receipt.git import merge

_CONTEXT_LINES = 3
# A minified file is one long line. Past this it is cut, and ends in an ellipsis.
_LINE_BYTES = 2_000


class Line(NamedTuple):
    """One row of a diff. A `gap` stands for unchanged lines that are left out."""

    kind: Literal["context", "removed", "added", "gap"]
    number: int | str
    text: str
    by: By | None = None


def readable(line: bytes) -> str:
    """A line of a file as text of bounded length, with no line ending and no tabs."""
    text = line[:_LINE_BYTES].decode(errors="replace").rstrip("\r\n").expandtabs(4)
    return f"{text} […]" if len(line) > _LINE_BYTES else text


def lines(before: bytes, after: bytes, authors: Sequence[Author | None]) -> Iterator[Line]:
    """The changed lines with their context. `authors` has an entry for each line of `after`, if any."""
    old, new = merge.lines(before), merge.lines(after)
    hunks = merge.hunks(before, after)
    next_starts = [hunk.new.start for hunk in hunks[1:]] + [len(new)]
    shown = 0
    for hunk, next_start in zip(hunks, next_starts, strict=True):
        start = max(shown, hunk.new.start - _CONTEXT_LINES)
        if start > shown:
            yield Line("gap", "⋯", "")
        for index in range(start, hunk.new.start):
            yield Line("context", index + 1, readable(b"  " + new[index]))
        for index in hunk.old:
            yield Line("removed", "", readable(b"- " + old[index]))
        for index in hunk.new:
            author = authors[index] if index < len(authors) else None
            yield Line("added", index + 1, readable(b"+ " + new[index]), (author or UNKNOWN).by)
        shown = min(next_start, hunk.new.stop + _CONTEXT_LINES)
        for index in range(hunk.new.stop, shown):
            yield Line("context", index + 1, readable(b"  " + new[index]))
