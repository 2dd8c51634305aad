"""Carries labels from earlier versions of files to new ones. It does no I/O.

A line is known by a checksum that ignores what formatters change, so no copy of a file has to be kept.
"""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from git_receipt.evidence.patch import Author
from git_receipt.git import merge
from git_receipt.match.lines import Labels

_ONE_KIND_OF_QUOTE = bytes.maketrans(b"'", b'"')
_IGNORED = b" \t\r\f\v,;"
# A line or a pair of lines shorter than this, such as a lone brace, is too common to say where it came from.
_DISTINCT_BYTES = 4

# The labels of lines that left a file, by the keys that `_keys` gives.
Departed = dict[int, Author | None]


class Prints(NamedTuple):
    """The checksum and the length of each normalised line."""

    sums: "array[int]"
    lengths: "array[int]"

    @classmethod
    def of(cls, lines: Sequence[bytes]) -> "Prints":
        """Of lines that `normalise` gave."""
        return cls(array("I", map(crc32, lines)), array("I", map(len, lines)))


class Text(NamedTuple):
    """A labelled version. A label of None is a line that was there before any recording."""

    prints: Prints
    labels: Labels


class Edit(NamedTuple):
    """A new version of a file, and the versions that it may have come from, the nearest first."""

    lines: list[bytes]
    previous: Sequence[Text]
    # Whoever gets the lines that came from nowhere.
    author: Author | None


def normalise(data: bytes) -> list[bytes]:
    """The lines of a file, without whitespace, commas and semicolons, and with one kind of quote."""
    lines = data.translate(_ONE_KIND_OF_QUOTE, _IGNORED).split(b"\n")
    return lines[:-1] if data[-1:] in (b"", b"\n") else lines


def label(
    edits: Mapping[str, Edit], look_up: Callable[[Iterable[int]], Departed], keep_unlabelled: bool = True
) -> tuple[dict[str, Text], Departed]:
    """Labels each new version, and returns the lines that left the earlier ones.

    A line keeps the label that it had in an earlier version. Failing that it takes the label of an equal hunk that
    left one of these files, or that `look_up` knows to have left earlier. Failing that it is the edit's author's.
    Without `keep_unlabelled`, a line that an earlier version has with no label is still looked for.
    """
    prints = {path: Prints.of(edit.lines) for path, edit in edits.items()}
    kept: dict[str, dict[int, Author | None]] = {path: {} for path in edits}
    departed: Departed = {}
    for path, edit in edits.items():
        for previous in reversed(edit.previous):
            same, gone = _compare(previous, edit.lines, prints[path])
            kept[path] |= same if keep_unlabelled else {n: author for n, author in same.items() if author}
            for span in gone:
                for number, keys in _keys(path, previous.prints, span):
                    if keep_unlabelled or previous.labels[number]:
                        departed |= dict.fromkeys(keys, previous.labels[number])

    arrived = {
        path: [
            item
            for span in _missing(kept[path], len(edit.lines))
            for item in _keys(path, prints[path], span, True)
        ]
        for path, edit in edits.items()
    }
    known = look_up(key for lines in arrived.values() for _, keys in lines for key in keys) | departed
    texts = {}
    for path, edit in edits.items():
        returned = {number: known[key] for number, keys in arrived[path] for key in keys if key in known}
        found = kept[path] | returned | _blank_lines_between(returned, edit.lines, kept[path])
        texts[path] = Text(
            prints[path], [found.get(number, edit.author) for number in range(len(edit.lines))]
        )
    return texts, departed


def _compare(old: Text, lines: list[bytes], new: Prints) -> tuple[dict[int, Author | None], list[range]]:
    """The labels of the new lines that the old version has too, and the old lines that are gone."""
    same: dict[int, Author | None] = {}
    gone = []
    old_at = new_at = 0
    for hunk in merge.hunks(_one_line_each(old.prints), _one_line_each(new)):
        same.update(zip(range(new_at, hunk.new.start), old.labels[old_at : hunk.old.start], strict=True))
        rewrapped = _rewrapped(old, hunk.old, lines, hunk.new)
        same |= rewrapped
        if len(rewrapped) < len(hunk.new) or not hunk.new:
            gone.append(hunk.old)
        old_at, new_at = hunk.old.stop, hunk.new.stop
    same.update(zip(range(new_at, len(lines)), old.labels[old_at:], strict=True))
    return same, gone


def _one_line_each(prints: Prints) -> bytes:
    return prints.sums.tobytes().hex("\n", prints.sums.itemsize).encode() + b"\n" if prints.sums else b""


def _rewrapped(old: Text, old_span: range, lines: list[bytes], new_span: range) -> dict[int, Author | None]:
    """Labels for the leading lines of a hunk that are the old ones with their line breaks moved."""
    joined = b"".join(lines[new_span.start : new_span.stop]) if old_span else b""
    ends: list[tuple[int, Author | None]] = []
    matched = 0
    for number in old_span:
        length = old.prints.lengths[number]
        if crc32(joined[matched : matched + length]) != old.prints.sums[number]:
            break
        matched += length
        ends.append((matched, old.labels[number]))
    labels: dict[int, Author | None] = {}
    offset, position = 0, 0
    for number in new_span:
        if not matched or offset + len(lines[number]) > matched:
            break
        while ends[position][0] <= offset and position + 1 < len(ends):
            position += 1
        labels[number] = ends[position][1]
        offset += len(lines[number])
    # A piece of an old line is no evidence until the whole of that line has been found.
    is_whole = any(end == offset for end, _ in ends)
    return labels if is_whole else {}


def _missing(found: Mapping[int, object], count: int) -> Iterator[range]:
    """The stretches of line numbers below `count` that are not in `found`."""
    start = 0
    for number in [*sorted(found), count] if len(found) < count else []:
        if number > start:
            yield range(start, number)
        start = number + 1


def _keys(path: str, prints: Prints, span: range, is_new: bool = False) -> Iterator[tuple[int, list[int]]]:
    """For each line of a hunk that is not blank, the keys by which it is found again.

    A line is known by its pair with either neighbour, in any file, so that a hunk may come back in parts. The only
    line of a hunk that left has no neighbour, and is known by itself in its own file.
    """
    sums, lengths = prints
    numbers = [number for number in span if lengths[number]]
    in_file = crc32(path.encode()) << 30
    for position, number in enumerate(numbers):
        keys = []
        if len(numbers) == 1 or (is_new and lengths[number] >= _DISTINCT_BYTES):
            keys.append(-(in_file ^ sums[number]))
        for side in (-1, 1):
            if 0 <= position + side < len(numbers):
                neighbour = numbers[position + side]
                if lengths[number] + lengths[neighbour] >= _DISTINCT_BYTES:
                    keys.append((sums[number] << 30 ^ sums[neighbour]) << 1 | (side > 0))
        yield number, keys


def _blank_lines_between(
    returned: Mapping[int, Author | None], lines: list[bytes], kept: Mapping[int, object]
) -> dict[int, Author | None]:
    """A blank line has no key, and goes with the returning line above it."""
    labels = {}
    for number, author in returned.items():
        below = number + 1
        while below < len(lines) and not lines[below] and below not in kept:
            labels[below] = author
            below += 1
    return labels
