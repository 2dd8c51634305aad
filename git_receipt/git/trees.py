"""Reads, compares and edits trees at a cost that follows the change, not the repository.

libgit2's own tree diff visits every entry, so this one works on the raw objects and skips equal subtrees.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from git_receipt.errors import PastLimit
from git_receipt.evidence import limits, paths
from git_receipt.evidence.patch import Diff, Mode, Version
from git_receipt.git.objects import EMPTY_TREE, Objects

_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_FOLDER = b"40000"
_MODES: dict[bytes, Mode] = {b"100755": "100755", b"120000": "120000", b"160000": "160000"}

# Name to mode and raw id.
Entries = dict[bytes, tuple[bytes, bytes]]


def _is_folder(entry: tuple[bytes, bytes]) -> bool:
    return entry[0].lstrip(b"0") == _FOLDER


def _version(entry: tuple[bytes, bytes] | None) -> Version | None:
    if entry is None or _is_folder(entry):
        return None
    return Version(_MODES.get(entry[0], "100644"), entry[1].hex())


def _folder(entry: tuple[bytes, bytes] | None) -> str:
    return entry[1].hex() if entry and _is_folder(entry) else EMPTY_TREE


class Trees:
    """The trees of one object database. `diff(old, new)` gives the paths that differ between two."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._entries = lru_cache(maxsize=1024)(self._read)
        self.diff = lru_cache(maxsize=1024)(self._diff)

    def _read(self, tree: str) -> Entries:
        found = _ENTRY.findall(self.objects.read(tree))
        entries = {name: (mode, oid) for mode, name, oid in found}
        if len(entries) != len(found):
            # A second entry of one name could hide a file from the comparison.
            raise PastLimit(f"tree {tree} names a file twice", "Run `git fsck`; do not trust this commit.")
        return entries

    def _entry(self, tree: str, path: str) -> tuple[bytes, bytes] | None:
        *folders, name = paths.to_bytes(path).split(b"/")
        for folder in folders:
            tree = _folder(self._entries(tree).get(folder))
        return self._entries(tree).get(name)

    def file(self, tree: str, path: str) -> Version | None:
        """The version at this path, or None if no file is there."""
        return _version(self._entry(tree, path))

    def folder(self, tree: str, path: str) -> str:
        """The tree at this path, or the empty tree if no folder is there."""
        return _folder(self._entry(tree, path))

    def listing(self, tree: str, prefix: str) -> dict[bytes, Version]:
        """The files of one folder whose paths start so."""
        folder, _, start = prefix.rpartition("/")
        entries, wanted = self._entries(self.folder(tree, folder)), start.encode()
        return {
            name: version
            for name in entries
            if name.startswith(wanted) and (version := _version(entries[name]))
        }

    def children(self, tree: str) -> dict[str, Version | None]:
        """Each name in one tree, with its version, or None for a folder."""
        return {paths.from_bytes(name): _version(entry) for name, entry in self._entries(tree).items()}

    def _diff(self, old: str, new: str) -> Diff:
        """Shared between callers: do not change the result."""
        return {path: (before, after) for path, before, after in self._differences(old, new)}

    def _differences(self, old: str, new: str) -> Iterator[tuple[str, Version | None, Version | None]]:
        # A few small trees that name each other can stand for billions of paths, so the walk is counted.
        visited = 0

        def walk(old: str, new: str, at: bytes) -> Iterator[tuple[str, Version | None, Version | None]]:
            nonlocal visited
            if at.count(b"/") > limits.TREE_DEPTH or visited > limits.TREE_ENTRIES:
                cause = f"a change has over {limits.TREE_ENTRIES} entries, or is over {limits.TREE_DEPTH} folders deep"
                raise PastLimit(cause, "It cannot be recorded or checked; split it.")
            left, right = self._entries(old), self._entries(new)
            for name in sorted({name for name, _ in left.items() ^ right.items()}):
                before, after = left.get(name), right.get(name)
                visited += 1
                files, folders = (_version(before), _version(after)), (_folder(before), _folder(after))
                if files[0] != files[1]:
                    yield paths.from_bytes(at + name), *files
                if folders[0] != folders[1]:
                    yield from walk(*folders, at + name + b"/")

        return walk(old, new, b"") if old != new else iter(())

    def files(self, tree: str) -> dict[str, Version]:
        """Every file in the tree, by path."""
        return {path: new for path, _, new in self._differences(EMPTY_TREE, tree) if new}

    def change(self, commit: str) -> Diff:
        """What a commit changes in its first parent."""
        parsed = self.objects.commit(commit)
        return self.diff(self.objects.tree_of(parsed.parent), parsed.tree)

    def edit(self, tree: str, edits: Mapping[str, Version | None]) -> str:
        """Writes `tree` with these files set or removed."""
        if not edits:
            return tree
        return self._edit(tree, {paths.to_bytes(path): version for path, version in edits.items()})

    def _edit(self, tree: str, edits: dict[bytes, Version | None], nested: bool = False) -> str:
        entries = dict(self._entries(tree))
        below: dict[bytes, dict[bytes, Version | None]] = {}
        here: dict[bytes, Version | None] = {}
        for path, version in edits.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                below.setdefault(name, {})[rest] = version
            else:
                here[name] = version
        for name, inner in below.items():
            folder = self._edit(_folder(entries.get(name)), inner, nested=True)
            if folder != EMPTY_TREE:
                entries[name] = (_FOLDER, bytes.fromhex(folder))
            elif name in entries and _is_folder(entries[name]):
                del entries[name]
        for name, version in here.items():
            if version:
                entries[name] = (version.mode.encode(), bytes.fromhex(version.id))
            elif _version(entries.get(name)):
                del entries[name]
        if nested and not entries:
            return EMPTY_TREE
        ordered = sorted(entries.items(), key=lambda item: item[0] + b"/" if _is_folder(item[1]) else item[0])
        return self.objects.write_tree(
            b"".join(b"%b %b\0%b" % (mode, name, oid) for name, (mode, oid) in ordered)
        )
