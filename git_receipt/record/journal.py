"""A session's event chain on disk. Callers hold the lock."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from git_receipt.errors import BadEvidence
from git_receipt.evidence import canonical, chain, limits
from git_receipt.evidence.canonical import Data
from git_receipt.evidence.events import Payload, Source
from git_receipt.store import files

# An event's source, payload and time.
Item = tuple[str, Payload, str]


class Cut(Data, frozen=True):
    """How much of the journal is in segments."""

    segment: str = ""
    size: int = 0
    offset: int = 0
    head: chain.Head = chain.Head()


class Undo(Data, frozen=True):
    """The size to cut the journal back to, unless the file at `path` was written with this digest."""

    size: int
    path: str
    sha256: str


class Journal:
    """A session's hash-chained events on disk."""

    def __init__(self, folder: Path, staged: Path) -> None:
        self._session = folder.name
        self.path = folder / "events.jsonl"
        self._cut = folder / "cut.json"
        self._undo = folder / "undo.json"
        self._length = folder / "length"
        self._staged = staged

    def _head(self, line: bytes) -> chain.Head:
        return chain.read_line(line).head if line else chain.Head()

    def head(self) -> chain.Head:
        """The end of the chain, read from the last line."""
        with self.path.open("rb") as file:
            return self._head(files.last_line(file))

    def room(self) -> int:
        """How many more events it takes from agents, the watcher and the user."""
        return max(0, limits.SESSION_EVENTS - limits.RESERVED_EVENTS - self.head().count)

    def add(self, payload: Payload, source: Source = "recorder", at: str = "") -> int:
        """Returns the event's sequence number, once it is on disk."""
        return self.extend([(source, payload, at or canonical.timestamp())]).count - 1

    def extend(self, items: Iterable[Item]) -> chain.Head:
        """Appends the events, and returns the new end of the chain once they are on disk."""
        self.recover()
        head = self._write(items)
        self._note_length()
        return head

    def _write(self, items: Iterable[Item]) -> chain.Head:
        with files.open_private(self.path) as file:
            head = self._head(files.last_line(file))
            for source, payload, at in items:
                line, head = chain.extend(head, self._session, source, payload, at)
                file.write(line)
            file.flush()
            os.fsync(file.fileno())
        return head

    def _note_length(self) -> None:
        """A chain cannot show that its own end is missing, so its length is kept beside it."""
        files.write(self._length, b"%d" % self.path.stat().st_size, sync=False)

    def is_whole(self) -> bool:
        """False if events that were acknowledged are gone, or the last one cannot be read."""
        length = max(files.load(self._length, int) or 1, (files.load(self._cut, Cut) or Cut()).offset)
        with suppress(BadEvidence, FileNotFoundError):
            return self.head().count > 0 and self.path.stat().st_size >= length
        return False

    def readable(self) -> Iterator[chain.Entry]:
        """The events that can still be read, whatever else is damaged."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                with suppress(BadEvidence):
                    yield chain.read_line(line[:-1])

    def extend_with(self, items: Iterable[Item], path: Path, data: bytes) -> None:
        """Adds the events and replaces a file, both or neither, even across a crash."""
        self.recover()
        with files.open_private(self.path) as file:
            files.last_line(file)
            files.save(
                self._undo, Undo(file.tell(), os.path.relpath(path, self.path.parent), canonical.digest(data))
            )
        self._write(items)
        files.write(path, data)
        self._undo.unlink()
        self._note_length()

    def recover(self) -> None:
        """Takes back the events of a write that was interrupted before its other file was saved."""
        if undo := files.load(self._undo, Undo):
            path = self.path.parent / undo.path
            if not path.exists() or canonical.digest(path.read_bytes()) != undo.sha256:
                os.truncate(self.path, undo.size)
            self._undo.unlink()

    def cut(self) -> Cut:
        """Stages the events since the last cut as segments, so that no receipt copies an earlier one's."""
        self.recover()
        cut = earlier = files.load(self._cut, Cut) or Cut()
        with files.open_private(self.path) as file:
            files.last_line(file)
            file.seek(cut.offset)
            while lines := list(islice(file, limits.SEGMENT_EVENTS)):
                segment = chain.segment(cut.segment or None, lines)
                # A chain that no verifier would accept must not be signed.
                *_, last = chain.read_segment(segment, self._session, cut.head)
                name = canonical.digest(segment)
                files.write(self._staged / name, segment)
                cut = Cut(name, len(segment), cut.offset + sum(map(len, lines)), last.head)
        if cut != earlier:
            files.save(self._cut, cut)
        return cut
