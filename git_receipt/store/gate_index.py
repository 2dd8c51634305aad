"""Finds the commits whose statements have gate runs, by the commit's tree or by one of the runs.

A failure that this lookup missed would be a wrong pass. So every row must be present and match its checksum,
and anything else makes the lookup start again from the logs.
"""

import sqlite3
import zlib
from contextlib import suppress

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence.manifest import GateRun
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.store import checksum, files
from git_receipt.store.reader import Store

# Keys are spread over this many rows. More keys only make each row longer.
_BUCKETS = 1024
# One more row says which tree of each log has been read.
_ROOTS = _BUCKETS
# Past this wait for another process, the lookup is built in memory.
_LOCK_SECONDS = 5
_DAMAGE = (OSError, ValueError, sqlite3.Error)

Row = dict[str, list[str]]


def _bucket(key: str) -> int:
    return zlib.crc32(key.encode()) % _BUCKETS


def _run_key(run: GateRun) -> str:
    return f"{run.session}#{run.sequence}"


class GateIndex:
    """Says where to look. The caller reads and checks the statements of the commits that it names."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = store.repo.cache_dir / "gates.sqlite"
        self._roots: dict[str, str] | None = None
        try:
            files.private_dir(self._path.parent)
            self._db = sqlite3.connect(":memory:" if store.only else self._path, timeout=_LOCK_SECONDS)
        except _DAMAGE:
            self._db = sqlite3.connect(":memory:")

    def with_tree(self, tree: str) -> list[str]:
        """The commits that have this tree, and a statement with gate runs."""
        return self._commits(tree)

    def with_run(self, run: GateRun) -> list[str]:
        """The commits that have a statement which lists this run."""
        return self._commits(_run_key(run))

    def _commits(self, key: str) -> list[str]:
        try:
            return self._look_up(key)
        except _DAMAGE:
            self._db.close()
            # The next process builds the file again.
            with suppress(OSError):
                self._path.unlink()
            self._db, self._roots = sqlite3.connect(":memory:"), None
            return self._look_up(key)

    def _look_up(self, key: str) -> list[str]:
        if self._roots != self._store.roots:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._update()
            self._roots = self._store.roots
        return self._read(_bucket(key)).get(key, [])

    def _read(self, number: int) -> Row:
        query = "SELECT CAST(data AS BLOB) FROM buckets WHERE number = ? AND data NOT NULL"
        (stored,) = self._db.execute(query, (number,)).fetchone() or (b"",)
        return msgspec.json.decode(checksum.checked(stored), type=Row)

    def _write(self, number: int, row: Row) -> None:
        data = checksum.added(msgspec.json.encode(row))
        self._db.execute("REPLACE INTO buckets VALUES (?, ?)", (number, data))

    def _update(self) -> None:
        if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
            self._db.execute("CREATE TABLE buckets (number INTEGER PRIMARY KEY, data BLOB)")
            for number in (*range(_BUCKETS), _ROOTS):
                self._write(number, {})
        before = self._read(_ROOTS)
        after: Row = {}
        changed: dict[int, Row] = {}
        for name, tree in self._store.roots.items():
            (known,) = before.get(name, [EMPTY_TREE])
            blobs = self._store.new_bundles(known, tree)
            for blob in blobs:
                self._add(blob, changed)
            # A bundle that a partial clone could not fetch has to be read another time.
            after[name] = [tree if all(map(self._store.objects.has, blobs)) else known]
        if after != before:
            changed[_ROOTS] = after
        for number, row in changed.items():
            self._write(number, row)

    def _add(self, blob: str, changed: dict[int, Row]) -> None:
        statement = self._store.bundle(blob, keep=False)
        try:
            commit, runs = statement.commit, statement.manifest.gates
        except BadEvidence:
            return
        if commit is None or not runs:
            return
        for key in (statement.tree, *map(_run_key, runs)):
            number = _bucket(key)
            if number not in changed:
                changed[number] = self._read(number)
            commits = changed[number].setdefault(key, [])
            if commit not in commits:
                commits.append(commit)
