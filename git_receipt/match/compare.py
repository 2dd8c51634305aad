"""Holds a recorded patch against a commit: the whole patch, less what the parent has, and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from posixpath import basename
from typing import NamedTuple

from git_receipt.evidence.patch import Change, Diff, Difference, Version, difference
from git_receipt.git.trees import Trees
from git_receipt.match.replay import LostVersion, Replay

_RENAME_TRIES = 20


class Target(NamedTuple):
    """A commit, or with no `commit` the worktree or the index on top of `parent`."""

    commit: str | None
    parent: str | None
    parent_tree: str
    tree: str
    diff: Diff

    @classmethod
    def of(cls, trees: Trees, commit: str) -> "Target":
        parsed = trees.objects.commit(commit)
        return cls.above(trees, parsed.parent, parsed.tree)._replace(commit=commit)

    @classmethod
    def above(cls, trees: Trees, parent: str | None, tree: str) -> "Target":
        parent_tree = trees.objects.tree_of(parent)
        return cls(None, parent, parent_tree, tree, trees.diff(parent_tree, tree))


@dataclass
class Comparison:
    # The commit's path to the recorded change that accounts for it.
    matched: dict[str, Change] = field(default_factory=dict)
    # How each file differs from what the record says it would be.
    differing: dict[str, Difference] = field(default_factory=dict)
    # Of those, the ones that cannot be judged, because their recorded base is not in the clone.
    undecided: set[str] = field(default_factory=set)
    replayed: bool = False


class Comparer:
    def __init__(self, trees: Trees, replay: Replay) -> None:
        self._trees, self._replay = trees, replay

    def compare(
        self, recorded: Mapping[str, Change], target: Target, thorough: bool = True, exact: bool = False
    ) -> Comparison:
        result = Comparison()
        moved: list[Change] = []
        for path, change in recorded.items():
            if target.diff.get(path) == (change.old, change.new):
                result.matched[path] = change
            elif change.old != change.new:
                moved.append(change)
        result.replayed = bool(moved)
        self._prefetch(moved, target)
        left = [
            change
            for change in moved
            if exact or not self._holds(change, change.path, target, result, thorough)
        ]
        for change in left if exact else self._unless_renamed(left, recorded, target, result):
            result.differing[change.path] = difference(change.new, self._trees.file(target.tree, change.path))
        for path, (before, after) in target.diff.items():
            if path not in result.matched:
                result.differing.setdefault(path, difference(before, after))
        result.undecided &= result.differing.keys()
        return result

    def _versions(self, path: str, target: Target) -> tuple[Version | None, Version | None]:
        unchanged = None if path in target.diff else self._trees.file(target.tree, path)
        return target.diff.get(path, (unchanged, unchanged))

    def _prefetch(self, moved: list[Change], target: Target) -> None:
        objects = self._trees.objects
        if moved and objects.promisor:
            landed = [v.id for c in moved for v in self._versions(c.path, target) if v and v.is_file]
            # One recorded version that the server has dropped fails the whole request.
            if not objects.prefetch(landed + [c.old.id for c in moved if c.old and c.old.is_file]):
                objects.prefetch(landed)

    def _holds(
        self, change: Change, path: str, target: Target, result: Comparison, thorough: bool, source: str = ""
    ) -> bool:
        parent, landed = self._versions(source or path, target)[0], self._versions(path, target)[1]
        try:
            held = self._replay.proves(change.old, change.new, change.growth, parent, landed, thorough)
        except LostVersion:
            result.undecided.add(path)
            return False
        if held and path in target.diff:
            result.matched[path] = change
        return held

    def _unless_renamed(
        self, left: list[Change], recorded: Mapping[str, Change], target: Target, result: Comparison
    ) -> list[Change]:
        """Pairs paths by replaying, not by similarity, so a pair stands only if it is proved."""
        open_paths = {change.path: change for change in left}
        extra = [path for path in target.diff if path not in recorded] if left else []
        deletions = [c for c in recorded.values() if c.old and not c.new] if left else []
        for change in left:
            if change.old and change.new and self._versions(change.path, target) == (None, None):
                # Upstream renamed a file that the branch edited.
                for path in _likeliest([p for p in extra if p not in result.matched], change.path):
                    if self._holds(change, path, target, result, thorough=False):
                        del open_paths[change.path]
                        break
            elif change.new and not change.old:
                # The branch renamed a file that upstream edited.
                gone = [c.path for c in deletions if self._versions(c.path, target)[1] is None]
                for path in _likeliest(
                    [p for p in gone if p in open_paths or p not in target.diff], change.path
                ):
                    deletion = recorded[path]
                    whole = Change(
                        change.path, deletion.old, change.new, change.origin, change.growth + deletion.growth
                    )
                    vacated = path in target.diff and self._versions(change.path, target)[0] is None
                    if self._holds(whole, change.path, target, result, False, path if vacated else ""):
                        del open_paths[change.path]
                        if vacated:
                            result.matched[path] = open_paths.pop(path)
                        break
        return list(open_paths.values())


def _likeliest(paths: list[str], like: str) -> list[str]:
    name = basename(like)
    return list(islice(sorted(paths, key=lambda path: basename(path) != name), _RENAME_TRIES))
