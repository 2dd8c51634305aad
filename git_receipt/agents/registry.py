"""The user's registry of who has counted each request and tool call, so that no other worktree or fork counts it again.

It holds only digests and token counts. If it cannot be kept, everything looks unclaimed.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from git_receipt.evidence.events import Tokens
from git_receipt.store import files

# Agents delete their logs sooner than this. An older log can be counted again in another worktree.
_KEPT_DAYS = 400
# A writer holds the registry only while it writes. Past this wait, the reader goes on without it.
_WAIT_SECONDS = 20
# Providers' ids are random and at least this long. Proxies number theirs, from 1 in each conversation.
_UNIQUE_ID_LENGTH = 24
_SCHEMA = """
CREATE TABLE IF NOT EXISTS claims (
    key BLOB PRIMARY KEY, conversation BLOB, worktree BLOB, round INTEGER, day INTEGER, totals BLOB
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_day ON claims (day);
"""

# `counted` means here, in an earlier round. The last two name what else has it.
Holder = Literal["nobody", "counted", "worktree", "conversation"]


def _digest(*parts: object) -> bytes:
    return sha256(ascii(parts).encode()).digest()[:16]


def key(kind: str, record_id: str, *circumstances: object) -> bytes:
    """What a request or a call is claimed by. The circumstances tell apart two that have the same short id."""
    if len(record_id) >= _UNIQUE_ID_LENGTH:
        return _digest(kind, record_id)
    return _digest(kind, record_id, *circumstances)


def _connect() -> sqlite3.Connection:
    path = Path.home() / ".local/state/git-receipt/counted.sqlite"
    # Closing a file drops this process's locks on it, so it is opened only to create it.
    if not path.exists():
        files.open_private(path).close()
    database = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        database.executescript("PRAGMA synchronous = OFF;" + _SCHEMA)
    except sqlite3.DatabaseError as error:
        database.close()
        if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise
        path.unlink()
        return _connect()
    return database


class Registry:
    """One conversation's view of the registry, from one worktree.

    `round` counts the saves of its state that claimed anything. A claim from a round that was never saved, as after
    a crash, can be made again.
    """

    def __init__(self, conversation: str, worktree: Path, round: int) -> None:
        self._owner = _digest(conversation), _digest(os.fspath(worktree))
        self._round = round
        self._database: sqlite3.Connection | None = None
        self._is_usable = True
        self._new: dict[bytes, None] = {}
        self.has_claimed = False

    def _run(self, statement: str, *values: object) -> list[tuple[bytes, bytes, int, bytes | None]]:
        if self._is_usable:
            try:
                self._database = self._database or _connect()
                return self._database.execute(statement, values).fetchall()
            except (OSError, RuntimeError, sqlite3.Error):
                self._is_usable = False
        return []

    def _row(self, key: bytes) -> tuple[bytes, bytes, int, bytes | None] | None:
        rows = self._run("SELECT conversation, worktree, round, totals FROM claims WHERE key = ?", key)
        return rows[0] if rows else None

    def holder(self, key: bytes) -> Holder:
        """Who has counted this already."""
        row = self._row(key)
        if row is None:
            return "nobody"
        if row[0] != self._owner[0]:
            return "conversation"
        if row[1] != self._owner[1]:
            return "worktree"
        return "counted" if row[2] < self._round else "nobody"

    def claim(self, key: bytes) -> None:
        """Takes it for this worktree and conversation, unless another has it. The next `writing` stores that."""
        self._new[key] = None
        self.has_claimed = True

    def totals_after(self, key: bytes) -> dict[str, Tokens] | None:
        """The client's totals as they stood after this request, if they were noted."""
        row = self._row(key)
        return msgspec.json.decode(row[3], type=dict[str, Tokens]) if row and row[3] else None

    def note_totals(self, key: bytes, totals: dict[str, Tokens]) -> None:
        """Keeps the client's totals with the last request before them, for a fork that starts from there."""
        self._store()
        self._run("UPDATE claims SET totals = ? WHERE key = ?", msgspec.json.encode(totals), key)

    def _store(self) -> None:
        today = int(time.time() // 86400)
        for key in self._new:
            row = (key, *self._owner, self._round, today)
            self._run("INSERT OR IGNORE INTO claims VALUES (?, ?, ?, ?, ?, NULL)", *row)
        if self._new:
            self._run("DELETE FROM claims WHERE day < ?", today - _KEPT_DAYS)
        self._new.clear()

    @property
    def is_open(self) -> bool:
        """Whether the registry has been consulted since the last `writing`."""
        return self._database is not None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, in which nobody else can claim anything."""
        self._run("BEGIN IMMEDIATE")
        try:
            yield
            self._store()
            self._run("COMMIT")
        finally:
            if self._database:
                self._database.close()
                self._database = None
