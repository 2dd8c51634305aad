"""Three-way merges and line differences, in memory and on bytes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption, MergeFileFlag, MergeFlag

from git_receipt.evidence import paths
from git_receipt.evidence.patch import Version
from git_receipt.git import settings
from git_receipt.git.objects import EMPTY_BLOB, EMPTY_TREE
from git_receipt.git.trees import Trees

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


class Hunk(NamedTuple):
    """Lines `old` became lines `new`, counted from 0."""

    old: range
    new: range


def lines(data: bytes) -> list[bytes]:
    """The lines as git counts them, each with its newline."""
    return _LINE.findall(data)


def hunks(old: bytes, new: bytes) -> list[Hunk]:
    """The differences between two texts, in order and without context."""
    flags = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC
    patch = pygit2.Patch.create_from(old, new, flag=flags, context_lines=0)

    def span(start: int, count: int) -> range:
        first = start - 1 if count else start
        return range(first, first + count)

    return [Hunk(span(h.old_start, h.old_lines), span(h.new_start, h.new_lines)) for h in patch.hunks]


def merge_blobs(trees: Trees, base: str, ours: str, theirs: str, patience: bool = False) -> str | None:
    """The merged blob, or None on a conflict. Through trees, since libgit2's file merge decodes text."""
    objects = trees.objects
    for blob in (base, ours, theirs):
        if blob == EMPTY_BLOB:
            objects.write_blob(b"")
        else:
            objects.size(blob)
    base, ours, theirs = (
        trees.edit(EMPTY_TREE, {"file": Version("100644", blob)}) for blob in (base, ours, theirs)
    )
    style = MergeFileFlag.DIFF_PATIENCE if patience else MergeFileFlag.DEFAULT
    with settings.for_merging(objects.library):
        index = objects.library.merge_trees(base, ours, theirs, flags=MergeFlag(0), file_flags=style)
    return None if index.conflicts else str(index["file"].id)


class Merged(NamedTuple):
    """The result of a merge."""

    # Without the conflicted paths.
    tree: str
    conflicts: frozenset[str]


def merge_commits(trees: Trees, commits: Sequence[str], base: str | None, patience: bool = False) -> Merged:
    """The automatic merge of these commits, in order. `base` is only a guide to what to fetch."""
    objects = trees.objects
    objects.allow_writes()
    _prefetch(trees, objects.tree_of(base), [objects.tree_of(commit) for commit in commits])
    style = MergeFileFlag.DIFF_PATIENCE if patience else MergeFileFlag.DEFAULT
    ours, conflicts = commits[0], frozenset[str]()
    for position, theirs in enumerate(commits[1:], 2):
        try:
            with settings.for_merging(objects.library):
                merged = _result(trees, objects.library.merge_commits(ours, theirs, file_flags=style))
        except (KeyError, pygit2.GitError) as error:
            raise objects.missing(f"part of what a merge joined ({error})") from error
        conflicts |= merged.conflicts
        if position < len(commits):
            ours = objects.write_commit(merged.tree, (ours, theirs), "", identity="- <-> 0 +0000")
    return Merged(merged.tree, conflicts)


def merge_trees(trees: Trees, base: str, ours: str, theirs: str) -> Merged:
    """The three-way merge of these trees."""
    trees.objects.write_tree(b"")
    _prefetch(trees, base, [ours, theirs])
    try:
        with settings.for_merging(trees.objects.library):
            return _result(trees, trees.objects.library.merge_trees(base, ours, theirs))
    except (KeyError, pygit2.GitError) as error:
        raise trees.objects.missing(f"part of what a merge joins ({error})") from error


def _prefetch(trees: Trees, base: str, sides: Sequence[str]) -> None:
    if trees.objects.promisor:
        pairs = (pair for side in sides for pair in trees.diff(base, side).values())
        trees.objects.prefetch(v.id for pair in pairs for v in pair if v and v.mode != "160000")


def _result(trees: Trees, index: pygit2.Index) -> Merged:
    names = {entry.path for sides in index.conflicts or () for entry in sides if entry}
    for name in names:
        del index.conflicts[name]
    conflicts = frozenset(paths.from_bytes(name.encode(errors="surrogateescape")) for name in names)
    return Merged(str(index.write_tree(trees.objects.library)), conflicts)
