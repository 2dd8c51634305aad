"""Finds receipts by the paths they change. Only ever a hint: what it returns is read and checked afresh."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.patch import Diff
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.store import files
from git_receipt.store.reader import Store

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS roots (ref TEXT PRIMARY KEY, tree TEXT);
CREATE TABLE IF NOT EXISTS receipts (n INTEGER PRIMARY KEY, blob TEXT UNIQUE, subject TEXT, at REAL, paths INTEGER);
CREATE TABLE IF NOT EXISTS changes (path TEXT, n INTEGER, new TEXT, growth INTEGER, PRIMARY KEY (path, n)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_time ON receipts (at);
"""
_NEIGHBOURS = 50


class Index:
    def __init__(self, store: Store, tops: tuple[str, ...]) -> None:
        self._store, self._tops = store, tops
        self._roots: dict[str, str] = {}
        path = files.state_dir(store.repo) / f"index-{'-'.join(tops)}.sqlite"
        try:
            self._db = sqlite3.connect(
                ":memory:" if store.only else files.private_dir(path.parent) / path.name, timeout=30
            )
            self._open()
        except (OSError, sqlite3.Error):
            # Read-only, or damaged: the next run builds it again.
            with suppress(OSError):
                path.unlink()
            self._db = sqlite3.connect(":memory:")
            self._open()

    def _open(self) -> None:
        self._db.executescript(_SCHEMA)
        self._roots = dict(self._db.execute("SELECT ref, tree FROM roots"))
        self._update()

    def _update(self) -> None:
        for ref, tree in self._store.roots.items():
            known = self._roots.get(ref, EMPTY_TREE)
            if known != tree:
                with self._db, suppress(ReceiptError):
                    self._add(known if self._store.objects.has(known) else EMPTY_TREE, tree)
                    self._db.execute("REPLACE INTO roots VALUES (?, ?)", (ref, tree))
                self._roots[ref] = tree

    def _add(self, old: str, new: str) -> None:
        trees, db = self._store.trees, self._db
        diffs = (trees.diff(trees.folder(old, top), trees.folder(new, top)) for top in self._tops)
        for _, blob in (pair for diff in diffs for pair in diff.values()):
            if not blob or db.execute("SELECT 1 FROM receipts WHERE blob = ?", (blob.id,)).fetchone():
                continue
            receipt = self._store.bundle(blob.id, keep=False)
            if receipt.readable and receipt.commit:
                row = (
                    blob.id,
                    receipt.commit,
                    canonical.seconds(receipt.manifest.sealed_at),
                    len(receipt.patch.changes),
                )
                n = db.execute("REPLACE INTO receipts VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
                rows = ((c.path, n, c.new.id if c.new else None, c.growth) for c in receipt.patch.changes)
                db.executemany("REPLACE INTO changes VALUES (?, ?, ?, ?)", rows)

    def touching(self, diff: Diff, growth: dict[str, int], when: float) -> dict[str, bool]:
        """Recorded commits that share a path with `diff`, the likeliest first, and whether each has no other path."""
        self._update()
        found: dict[int, list[Any]] = {}
        query = (
            "SELECT n, subject, at, paths, new, growth FROM changes JOIN receipts USING (n) WHERE path = ?"
        )
        for path, (_, version) in diff.items():
            for n, subject, at, paths, new, grew in self._db.execute(query, (path,)):
                entry = found.setdefault(n, [0, abs(at - when), paths, subject])
                entry[0] -= 2 * (version is not None and new == version.id) + (grew == growth[path])
                entry[2] -= 1
        subjects: dict[str, bool] = {}
        for _, _, others, subject in sorted(found.values()):
            subjects[subject] = subjects.get(subject) or not others
        return subjects

    def around(self, when: float) -> Iterator[str]:
        """Those sealed nearest to a time, for a change whose every path upstream has renamed."""
        for side in ("<= ? ORDER BY at DESC", "> ? ORDER BY at"):
            rows = self._db.execute(
                f"SELECT subject FROM receipts WHERE at {side} LIMIT ?", (when + 1, _NEIGHBOURS)
            )
            yield from (subject for (subject,) in rows.fetchall())
