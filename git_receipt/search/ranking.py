"""Scores runs against one commit from their outlines, without opening a receipt."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from git_receipt.evidence.patch import Change
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Comparer, Comparison, Target
from git_receipt.match.replay import FEW_TRIES, MOST_TRIES
from git_receipt.match.runs import joined_change, walk_back

if TYPE_CHECKING:
    from git_receipt.search.index import Outline

# What a path of the run scores: the commit's grew by as much; the commit changes it; the commit lacks the change.
_ALIKE, _SHARED, _LACKING = 2, 1, -1_000_000


class Proposal(NamedTuple):
    """A line of outlines, oldest first, that may be a commit's record."""

    line: tuple["Outline", ...]
    score: int


class Ranking:
    """How much runs resemble one target."""

    def __init__(self, clone: Clone, target: Target) -> None:
        self.target = target
        versions = (version for pair in target.diff.values() for version in pair)
        clone.objects.prefetch(version.id for version in versions if version and version.mode != "160000")
        self.growth = {path: clone.replay.growth(*pair) for path, pair in target.diff.items()}
        # A file that upstream renamed is one that the target modifies.
        self._edits = {self.growth[path] for path, pair in target.diff.items() if all(pair)}
        self.version = cache(partial(clone.trees.file, target.tree))

    def _score(self, change: Change) -> int:
        if change.old == change.new:
            return 0
        if change.path in self.growth:
            return _ALIKE if change.growth == self.growth[change.path] else _SHARED
        version = self.version(change.path)
        if version == change.old or (version and not change.new):
            return _LACKING
        may_be_renamed = version is None and change.new and change.growth in self._edits
        return _ALIKE if may_be_renamed else 0

    def is_alike(self, proposal: Proposal) -> bool:
        """Whether it seems to change every file by as much as the target does."""
        return proposal.score >= _ALIKE * len(self.growth)

    def ending_at(self, tip: "Outline", before: Callable[["Outline"], list["Outline"]]) -> Iterator[Proposal]:
        """Each alike run that ends at `tip`, and then the shortest and the longest of the best of the others."""
        best: list[Proposal] = []
        for line, score in walk_back(tip, before, lambda outline: outline.changes, self._score):
            proposal = Proposal(line, score)
            if self.is_alike(proposal):
                yield proposal
            elif best and score == best[0].score:
                best[1:] = [proposal]
            elif score > (best[0].score if best else 0):
                best = [proposal]
        yield from reversed(best)

    def first_look(self, proposal: Proposal, comparer: Comparer, thorough: bool) -> Comparison:
        """Compares only the run's changes that could account for one of the target's paths."""
        changes: dict[str, Change] = {}
        for outline in proposal.line:
            for change in outline.changes:
                earlier = changes.get(change.path)
                changes[change.path] = joined_change(earlier, change) if earlier else change
        scores = {path: self._score(change) for path, change in changes.items() if change.old != change.new}
        # With no file alike, upstream must have made part of the change to each one, which is rare.
        if not (thorough or _ALIKE in scores.values() or scores.keys() == self.growth.keys()):
            return Comparison()
        # A deletion may be half of a rename.
        relevant = {path: changes[path] for path, score in scores.items() if score or not changes[path].new}
        tries = MOST_TRIES if thorough and not self.is_alike(proposal) else FEW_TRIES
        return comparer.compare(relevant, self.target, tries)
