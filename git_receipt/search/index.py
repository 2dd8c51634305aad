"""A cache of what each receipt changes and which it follows, so that a search need not open them all."""

import sqlite3
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from git_receipt.errors import PastLimit
from git_receipt.evidence import canonical
from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import Change, Diff
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.store import files, layout
from git_receipt.store.reader import Store

_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS roots (ref TEXT PRIMARY KEY, tree TEXT);
CREATE TABLE IF NOT EXISTS receipts (
    n INTEGER PRIMARY KEY, blob TEXT UNIQUE, subject TEXT, at REAL, base TEXT, previous TEXT, outline BLOB
);
CREATE TABLE IF NOT EXISTS changes (path TEXT, n INTEGER, new TEXT, growth INTEGER, PRIMARY KEY (path, n)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS paths (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_base ON receipts (base);
CREATE INDEX IF NOT EXISTS by_previous ON receipts (previous);
CREATE INDEX IF NOT EXISTS by_subject ON receipts (subject);
"""
# Past this wait for another process, the index is built in memory.
_LOCK_SECONDS = 30
_DAMAGE = (OSError, ValueError, sqlite3.Error)


class Outline(msgspec.Struct, eq=False, array_like=True):
    """The part of a receipt that the search needs. Nothing in it has been checked."""

    commit: str
    kind: Kind
    base: str | None
    # Where its branch's earlier receipts may be: at `base` or else `previous`, and nowhere at the fork.
    follows: tuple[str | None, str | None]
    # The other parent, if it is a merge's.
    other: str | None
    changes: tuple[Change, ...]

    @classmethod
    def of(cls, receipt: Receipt) -> "Outline":
        """The outline of a readable receipt."""
        manifest, patch = receipt.manifest, receipt.patch
        follows = (None, None) if manifest.base == manifest.fork else (manifest.base, manifest.previous)
        changes = tuple(replace(change, hunks=None) for change in patch.changes)
        other = patch.merge.other if patch.merge else None
        return cls(receipt.commit or "", manifest.kind, manifest.base, follows, other, changes)


class Index:
    """Looks up recorded commits. A damaged or read-only file is replaced by an index in memory."""

    def __init__(self, store: Store, folders: tuple[str, ...] = layout.BUNDLES) -> None:
        self._store, self._folders = store, folders
        self._path = store.repo.cache_dir / f"index-{'-'.join(folders)}.sqlite"
        self._roots: dict[str, str] = {}
        self._rows = cache(self._query)
        try:
            files.private_dir(self._path.parent)
            self._db = sqlite3.connect(":memory:" if store.only else self._path, timeout=_LOCK_SECONDS)
            self._db.executescript(_SCHEMA)
        except _DAMAGE:
            self._start_again()

    def _start_again(self) -> None:
        # The next process builds the file anew.
        with suppress(OSError):
            self._path.unlink()
        self._db = sqlite3.connect(":memory:")
        self._db.executescript(_SCHEMA)
        self._update()

    def refresh(self) -> bool:
        """Takes in the receipts that are new since the last call. Returns whether there may be any."""
        if self._roots == self._store.roots:
            return False
        try:
            self._update()
        except _DAMAGE:
            self._start_again()
        self._roots = self._store.roots
        self._rows.cache_clear()
        return True

    def _update(self) -> None:
        indexed = dict(self._db.execute("SELECT ref, tree FROM roots"))
        for ref, tree in self._store.roots.items():
            known = indexed.get(ref, EMPTY_TREE)
            if known != tree:
                with self._db, suppress(PastLimit):
                    for blob in self._store.new_bundles(known, tree, self._folders):
                        self._add(blob)
                    self._db.execute("REPLACE INTO roots VALUES (?, ?)", (ref, tree))

    def _add(self, blob: str) -> None:
        db = self._db
        if db.execute("SELECT 1 FROM receipts WHERE blob = ?", (blob,)).fetchone():
            return
        receipt = self._store.bundle(blob, keep=False)
        if not (receipt.readable and receipt.commit and receipt.manifest.patch):
            return
        outline, at = Outline.of(receipt), canonical.seconds(receipt.manifest.sealed_at)
        row = (blob, receipt.commit, at, *outline.follows, msgspec.json.encode(outline))
        n = db.execute("REPLACE INTO receipts VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        changes = [(c.path, n, c.new.id if c.new else None, c.growth) for c in outline.changes]
        db.executemany("REPLACE INTO changes VALUES (?, ?, ?, ?)", changes)
        db.executemany(
            "REPLACE INTO paths VALUES (?)", [(c.path,) for c in outline.changes if c.old and c.new]
        )

    def _query(self, query: str, *values: str) -> list[Any]:
        try:
            return self._db.execute(query, values).fetchall()
        except _DAMAGE:
            self._start_again()
            return self._db.execute(query, values).fetchall()

    def outlines(self, commit: str) -> list[Outline]:
        """The outlines of a commit's receipts."""
        query = "SELECT outline FROM receipts WHERE subject = ?"
        try:
            return [msgspec.json.decode(raw, type=Outline) for (raw,) in self._query(query, commit)]
        except (ValueError, TypeError):
            self._start_again()
            return [msgspec.json.decode(raw, type=Outline) for (raw,) in self._query(query, commit)]

    def after(self, commit: str) -> list[str]:
        """The recorded commits that follow this one on a branch."""
        query = "SELECT DISTINCT subject FROM receipts WHERE base = ? OR previous = ?"
        return [subject for (subject,) in self._rows(query, commit, commit)]

    def edited_paths(self) -> list[str]:
        """Every path that a receipt modifies."""
        return [path for (path,) in self._rows("SELECT path FROM paths")]

    def touching(self, diff: Diff, growth: dict[str, int], when: float) -> list[str]:
        """The recorded commits that share a path with `diff`: the most alike first, then the nearest in time."""
        query = "SELECT subject, at, new, growth FROM changes JOIN receipts USING (n) WHERE path = ?"
        likeness, distance = Counter[str](), {}
        for path, (_, version) in diff.items():
            for subject, at, new, grew in self._rows(query, path):
                same_version = version is not None and new == version.id
                likeness[subject] += 2 * same_version + (grew == growth.get(path))
                distance[subject] = abs(at - when)
        return sorted(likeness, key=lambda subject: (-likeness[subject], distance[subject]))
