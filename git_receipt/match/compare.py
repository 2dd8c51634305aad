"""Holds a recorded patch against a commit: the whole patch, less what the parent has, and nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from posixpath import basename
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.patch import Change, Diff, Difference, Pair, difference
from git_receipt.git.trees import Trees
from git_receipt.match.replay import MOST_TRIES, LostVersion, Replay


class Target(NamedTuple):
    """A commit, or with no `commit` the worktree or the index on top of `parent`."""

    commit: str | None
    parent: str | None
    parent_tree: str
    tree: str
    diff: Diff

    @classmethod
    def of(cls, trees: Trees, commit: str) -> "Target":
        """A commit against its first parent."""
        parsed = trees.objects.commit(commit)
        return cls.above(trees, parsed.parent, parsed.tree)._replace(commit=commit)

    @classmethod
    def above(cls, trees: Trees, parent: str | None, tree: str) -> "Target":
        """A tree that is not committed yet."""
        parent_tree = trees.objects.tree_of(parent)
        return cls(None, parent, parent_tree, tree, trees.diff(parent_tree, tree))


@dataclass
class Comparison:
    """How a commit stands to a recorded patch, path by path."""

    # The commit's path to the recorded change that accounts for it.
    matched: dict[str, Change] = field(default_factory=dict)
    # How each file differs from what the record says it would be.
    differing: dict[str, Difference] = field(default_factory=dict)
    # Of those, the ones that cannot be judged, because their recorded base is not in the clone.
    undecided: set[str] = field(default_factory=set)
    replayed: bool = False


class Comparer:
    """Compares recorded changes with commits, by the rules under "Matching" in docs/format.md."""

    def __init__(self, trees: Trees, replay: Replay) -> None:
        self._trees, self._replay = trees, replay

    def compare(
        self, recorded: Mapping[str, Change], target: Target, tries: int = MOST_TRIES, exact: bool = False
    ) -> Comparison:
        """Sorts each path of the record or the commit into matched or differing. `exact` forbids replaying."""
        result = Comparison()
        unproved: list[Change] = []
        for path, change in recorded.items():
            if target.diff.get(path) == (change.old, change.new):
                result.matched[path] = change
            elif change.old != change.new:
                unproved.append(change)
        result.replayed = bool(unproved)
        if unproved and not exact:
            self._prefetch(unproved, target)
            unproved = [c for c in unproved if not self._prove(c, c.path, c.path, target, result, tries)]
            unproved = self._unless_renamed(unproved, recorded, target, result)
        for change in unproved:
            result.differing[change.path] = difference(change.new, self._trees.file(target.tree, change.path))
        for path, (before, after) in target.diff.items():
            if path not in result.matched:
                result.differing.setdefault(path, difference(before, after))
        result.undecided &= result.differing.keys()
        return result

    def _versions(self, path: str, target: Target) -> Pair:
        """The parent's version of a path, and the commit's."""
        if path in target.diff:
            return target.diff[path]
        unchanged = self._trees.file(target.tree, path)
        return unchanged, unchanged

    def _prefetch(self, changes: list[Change], target: Target) -> None:
        objects = self._trees.objects
        if objects.promisor:
            landed = [v.id for c in changes for v in self._versions(c.path, target) if v and v.is_file]
            # One recorded version that the server has dropped fails the whole request.
            if not objects.prefetch(landed + [c.old.id for c in changes if c.old and c.old.is_file]):
                objects.prefetch(landed)

    def _prove(
        self, change: Change, source: str, path: str, target: Target, result: Comparison, tries: int = 0
    ) -> bool:
        """Whether the change turns the parent's `source` into the commit's `path`. Notes it in `result`."""
        parent, landed = self._versions(source, target)[0], self._versions(path, target)[1]
        try:
            proved = self._replay.proves(change.old, change.new, change.growth, parent, landed, tries)
        except LostVersion:
            result.undecided.add(path)
            return False
        if proved and path in target.diff:
            result.matched[path] = change
        return proved

    def _unless_renamed(
        self, changes: list[Change], recorded: Mapping[str, Change], target: Target, result: Comparison
    ) -> list[Change]:
        """The changes that no rename explains. A pair of paths stands only if replaying proves it."""
        unproved = {change.path: change for change in changes}
        unrecorded = [path for path in target.diff if path not in recorded]
        deletions = [c for c in recorded.values() if c.old and not c.new]
        gone = [c for c in deletions if self._versions(c.path, target)[1] is None]
        for change in changes:
            if change.old and change.new and self._versions(change.path, target) == (None, None):
                # Upstream renamed a file that the branch edited.
                free = [path for path in unrecorded if path not in result.matched]
                for path in self._new_names(change, free, target):
                    if self._prove(change, path, path, target, result):
                        del unproved[change.path]
                        break
            elif change.new and not change.old:
                # The branch renamed a file that upstream edited, or renamed too.
                free = [c.path for c in gone if c.path in unproved or c.path not in target.diff]
                for path in sorted(free, key=lambda path: basename(path) != basename(change.path)):
                    deletion = recorded[path]
                    move = replace(
                        change, old=deletion.old, growth=change.growth + deletion.growth, hunks=None
                    )
                    moves_here = path in target.diff and self._versions(change.path, target)[0] is None
                    if self._prove(move, path if moves_here else change.path, change.path, target, result):
                        del unproved[change.path]
                        if moves_here:
                            result.matched[path] = unproved.pop(path)
                        break
        return list(unproved.values())

    def _new_names(self, change: Change, paths: list[str], target: Target) -> list[str]:
        """The paths where upstream may have moved the changed file, the likeliest first."""
        name, diff = basename(change.path), target.diff
        if change.old and change.new and change.old.id == change.new.id:
            # A change of mode replays on any file, so only the same content shows a rename.
            return [path for path in paths if diff[path][0] == change.old]
        likely = [p for p in paths if basename(p) == name or self._replay.growth(*diff[p]) == change.growth]
        return sorted(likely, key=lambda path: (diff[path][0] != change.old, basename(path) != name))
