"""The label book: one SQLite file for the repository. It holds checksums and labels, never a file's content."""

import sqlite3
import time
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence.patch import Author, Diff, Pair, TurnId, Version
from git_receipt.git.repo import Repo
from git_receipt.match.lines import Labels
from git_receipt.record.labels.lines import Departed, Prints, Text
from git_receipt.record.progress import Made
from git_receipt.store import files

FILE = "labels.sqlite"

# A table with a `recording` belongs to that one. The rest serve every worktree, since stashes and commits do.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS versions (blob TEXT PRIMARY KEY, labels BLOB, at INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS departed (key INTEGER PRIMARY KEY, author BLOB, at INTEGER);
CREATE TABLE IF NOT EXISTS met (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS uncovered (id TEXT PRIMARY KEY, report BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS dirty (recording, path, stamp, version, prints, UNIQUE (recording, path));
CREATE INDEX IF NOT EXISTS with_prints ON dirty (recording) WHERE prints IS NOT NULL;
CREATE TABLE IF NOT EXISTS earlier (recording, path, pair, blob, PRIMARY KEY (recording, path)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_blob ON earlier (blob);
CREATE TABLE IF NOT EXISTS edits (
    recording, path, session, sequence, blob, is_new, PRIMARY KEY (recording, path, session, sequence)
) WITHOUT ROWID;
PRAGMA user_version = 1;
"""
_EACH = "(SELECT value FROM json_each(?))"
_encode = msgspec.msgpack.encode
_decode_labels = msgspec.msgpack.Decoder(list[tuple[int, Author | None]]).decode
_decode_version = msgspec.msgpack.Decoder(Version | None).decode


class Dirty(NamedTuple):
    """An uncommitted file as it was last seen. An equal `stamp` means that it has not been touched since."""

    stamp: str
    version: Version | None


class AgentEdit(NamedTuple):
    """A file that a turn changed, and that no commit has taken yet."""

    path: str
    turn: TurnId
    blob: str | None
    is_new: bool


class Book:
    """The caller holds the recorder's lock."""

    def __init__(self, database: sqlite3.Connection, recording: str) -> None:
        self._db, self._recording = database, recording

    def _select(self, columns: str, table: str, where: str = "1", *values: object) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM {table} WHERE recording = ? AND {where}"
        return self._db.execute(query, (self._recording, *values))

    def _replace(self, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
        listed = list(rows)
        if listed:
            self._db.executemany(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(listed[0]))})", listed)

    def _delete(self, table: str, paths: Iterable[str]) -> None:
        query = f"DELETE FROM {table} WHERE recording = ? AND path IN {_EACH}"
        self._db.execute(query, (self._recording, _json(paths)))

    def meet(self, name: str) -> bool:
        """Notes a baseline, stash or commit as labelled. False if it was already."""
        return self._db.execute("INSERT OR IGNORE INTO met VALUES (?)", (name,)).rowcount > 0

    def add_uncovered(self, made: Made) -> None:
        """Keeps what git first reported of a commit that could not be covered."""
        self._db.execute("INSERT OR IGNORE INTO uncovered VALUES (?, ?)", (made.commit, _encode(made)))

    def uncovered(self, commit: str) -> Made | None:
        """That report, if there is one."""
        row = self._db.execute("SELECT report FROM uncovered WHERE id = ?", (commit,)).fetchone()
        return msgspec.msgpack.decode(row[0], type=Made) if row else None

    def labels(self, version: Version | None) -> Labels | None:
        """None for a version that has not been labelled."""
        row = (
            version
            and self._db.execute("SELECT labels FROM versions WHERE blob = ?", (version.id,)).fetchone()
        )
        return (
            [author for count, author in _decode_labels(zlib.decompress(row[0])) for _ in range(count)]
            if row
            else None
        )

    def set_labels(self, labels: Mapping[str, Labels]) -> None:
        """By blob id."""
        runs = {
            blob: [(len(list(run)), author) for author, run in groupby(lines)]
            for blob, lines in labels.items()
        }
        # A file that many turns have edited names nearly the same author again and again.
        rows = ((blob, zlib.compress(_encode(found), 1), int(time.time())) for blob, found in runs.items())
        self._replace("versions", rows)

    def departed(self, keys: Iterable[int]) -> Departed:
        """The authors of those of these lines that have left the worktree."""
        if not self._db.execute("SELECT 1 FROM departed LIMIT 1").fetchone():
            return {}
        rows = self._db.execute(f"SELECT key, author FROM departed WHERE key IN {_EACH}", (_json(keys),))
        return {key: msgspec.msgpack.decode(author, type=Author) for key, author in rows}

    def add_departed(self, departed: Departed) -> None:
        """Only lines with a label are worth finding again."""
        now = int(time.time())
        self._replace("departed", ((key, _encode(author), now) for key, author in departed.items() if author))

    def dirty(self, labelled_only: bool = False) -> dict[str, Dirty]:
        """The uncommitted files at the last observation."""
        rows = self._select("path, stamp, version", "dirty", "prints IS NOT NULL" if labelled_only else "1")
        return {path: Dirty(stamp, _decode_version(version)) for path, stamp, version in rows}

    def last_seen(self, path: str) -> tuple[Version | None, Text | None] | None:
        """None if the file was clean at the last observation. It has no text if it was not labelled by line."""
        row = self._select("version, prints", "dirty", "path = ?", path).fetchone()
        if row is None:
            return None
        version, numbers = _decode_version(row[0]), array("I", row[1] or b"")
        count, labels = len(numbers) // 2, self.labels(version)
        is_labelled = row[1] is not None and labels is not None and len(labels) == count
        return version, Text(Prints(numbers[:count], numbers[count:]), labels or []) if is_labelled else None

    def set_dirty(self, dirty: Mapping[str, Dirty], texts: Mapping[str, Text]) -> None:
        """Stores only these files, so that an observation costs what it changed."""
        prints = {path: (text.prints.sums + text.prints.lengths).tobytes() for path, text in texts.items()}
        rows = ((path, stamp, _encode(version), prints.get(path)) for path, (stamp, version) in dirty.items())
        self._replace("dirty", ((self._recording, *row) for row in rows))

    def set_stamps(self, stamps: Mapping[str, str]) -> None:
        """For files that were touched and are the same."""
        query = "UPDATE dirty SET stamp = ? WHERE recording = ? AND path = ?"
        self._db.executemany(query, ((stamp, self._recording, path) for path, stamp in stamps.items()))

    def set_clean(self, paths: Iterable[str]) -> None:
        """For files that are as HEAD has them."""
        self._delete("dirty", paths)

    def earlier(self, paths: Iterable[str]) -> Diff:
        """Of these paths, those that were dirty, or ignored, when the recording began. An ignored one has no versions."""
        rows = self._select("path, pair", "earlier", f"path IN {_EACH}", _json(paths))
        return {path: msgspec.msgpack.decode(pair, type=Pair) for path, pair in rows}

    def earlier_blobs(self, blobs: Iterable[str]) -> set[str]:
        """Of these blobs, those that some uncommitted file held when the recording began."""
        query = f"SELECT blob FROM earlier INDEXED BY by_blob WHERE blob IN {_EACH} AND recording = ?"
        return {blob for (blob,) in self._db.execute(query, (_json(blobs), self._recording))}

    def set_earlier(self, changes: Diff) -> None:
        """Notes what was there when the recording began."""
        rows = ((path, _encode(pair), pair[1] and pair[1].id) for path, pair in changes.items())
        self._replace("earlier", ((self._recording, *row) for row in rows))

    def drop_earlier(self, paths: Iterable[str]) -> None:
        """For files whose earlier change has been committed."""
        self._delete("earlier", paths)

    def edits(self, paths: Iterable[str] | None = None) -> list[AgentEdit]:
        """What agents have changed and no commit has taken, in these paths or in all."""
        columns = "path, session, sequence, blob, is_new"
        if paths is None:
            return self._edits(self._select(columns, "edits"))
        return self._edits(self._select(columns, "edits", f"path IN {_EACH}", _json(paths)))

    def edit_of_each_turn(self) -> list[AgentEdit]:
        """For each turn, one such edit of a new file and one of an old file."""
        grouped = "1 GROUP BY session, sequence, is_new"
        return self._edits(self._select("max(path), session, sequence, blob, is_new", "edits", grouped))

    def _edits(self, rows: sqlite3.Cursor) -> list[AgentEdit]:
        return [
            AgentEdit(path, TurnId(session, number), blob, is_new)
            for path, session, number, blob, is_new in rows
        ]

    def add_edits(self, edits: Iterable[AgentEdit]) -> None:
        """Notes that these turns have uncommitted work."""
        rows = ((path, turn.session, turn.sequence, blob, is_new) for path, turn, blob, is_new in edits)
        self._replace("edits", ((self._recording, *row) for row in rows))

    def drop_edits(self, edits: Iterable[AgentEdit]) -> None:
        """For edits that were committed or thrown away."""
        query = "DELETE FROM edits WHERE recording = ? AND path = ? AND session = ? AND sequence = ?"
        self._db.executemany(
            query, ((self._recording, e.path, e.turn.session, e.turn.sequence) for e in edits)
        )

    def end_recording(self) -> None:
        """Drops what belongs to this recording. Labels stay, for the work that comes back from a stash or a reset."""
        for table in ("dirty", "earlier", "edits"):
            self._db.execute(f"DELETE FROM {table} WHERE recording = ?", (self._recording,))

    def sweep(self, cutoff: float) -> None:
        """Drops the labels from before that time, but for those of files that are still uncommitted."""
        versions = (_decode_version(version) for (version,) in self._db.execute("SELECT version FROM dirty"))
        in_use = _json(version.id for version in versions if version)
        self._db.execute(f"DELETE FROM versions WHERE at < ? AND blob NOT IN {_EACH}", (cutoff, in_use))
        self._db.execute("DELETE FROM departed WHERE at < ?", (cutoff,))


def _json(values: Iterable[str | int]) -> str:
    return msgspec.json.encode(list(values)).decode()


@contextmanager
def opened(repo: Repo, recording: str) -> Iterator[Book]:
    """One transaction. A damaged book is set aside, and raises BadEvidence so that the caller can try afresh."""
    path = files.private_dir(files.state_dir(repo)) / FILE
    try:
        with closing(sqlite3.connect(path)) as database, database:
            # A crash of the process is still safe. After a power cut the book may be damaged, which costs only labels.
            database.execute("PRAGMA synchronous = OFF")
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(_SCHEMA)
            yield Book(database, recording)
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot use {path}: {error}") from error
    except (sqlite3.DatabaseError, zlib.error) as error:
        files.set_aside(path)
        raise BadEvidence("damaged-labels", f"{path} is damaged: {error}") from error
