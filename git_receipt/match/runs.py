"""Adds up the receipts of a branch into the one patch that its squash would hold."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import Change, Merge, combine
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone

T = TypeVar("T")
Trusted = Callable[[Receipt], bool]
# A run never leaves the group that it ends in.
Group = Callable[[Receipt], str]


class Run(NamedTuple):
    """Receipts of one branch in order, and their joined patch. It is no run of a gate.

    It may step over unrecorded commits. Only content shows those: a path is tainted, or differs.
    """

    # Oldest first. Past a merge, the line follows the parent that the merge's patch applies to.
    line: tuple[Receipt, ...]
    # The line, with each merge preceded by the receipts of what it brought in.
    receipts: tuple[Receipt, ...]
    changes: dict[str, Change]
    # Paths that something unrecorded touched on the way.
    tainted: frozenset[str]

    @property
    def whole(self) -> bool:
        """False if a commit lacked part of what was recorded for it."""
        return not any(receipt.patch.unmet for receipt in self.receipts)


def joined_change(first: Change, second: Change) -> Change:
    """The one change that two changes of a path amount to."""
    origin = combine((first.origin, second.origin))
    return Change(first.path, first.old, second.new, origin, first.growth + second.growth)


def joined(runs: Sequence[Run]) -> Run:
    """Joins runs, oldest first. A path is tainted where one does not go on from the version before it."""
    changes: dict[str, Change] = {}
    tainted: set[str] = set()
    for run in runs:
        tainted |= run.tainted
        for path, change in run.changes.items():
            earlier = changes.get(path)
            if earlier and earlier.new != change.old:
                tainted.add(path)
            changes[path] = joined_change(earlier, change) if earlier else change
    line = tuple(receipt for run in runs for receipt in run.line)
    receipts = dict.fromkeys(receipt for run in runs for receipt in run.receipts)
    return Run(line, tuple(receipts), changes, frozenset(tainted))


def walk_back(
    tip: T,
    before: Callable[[T], Iterable[T]],
    changes_of: Callable[[T], Iterable[Change]],
    score_of: Callable[[Change], int],
) -> Iterator[tuple[tuple[T, ...], int]]:
    """Yields each line that ends at `tip`, shortest first, with the total score of its joined changes.

    A receipt is reached by one route only, so the work grows with the branch and not with its merges.
    """
    seen = {tip}
    pending: deque[tuple[tuple[T, ...], dict[str, Change], int]] = deque([((tip,), {}, 0)])
    while pending:
        line, changes, score = pending.popleft()
        for change in changes_of(line[0]):
            if later := changes.get(change.path):
                score -= score_of(later)
                change = joined_change(change, later)
            changes[change.path] = change
            score += score_of(change)
        yield line, score
        unseen = [earlier for earlier in before(line[0]) if earlier not in seen]
        seen.update(unseen)
        for earlier in unseen:
            pending.append(((earlier, *line), changes.copy() if len(unseen) > 1 else changes, score))


class Runs:
    """Follows the links between stored receipts, and builds runs from them."""

    def __init__(self, clone: Clone, trusted: Trusted, kinds: tuple[Kind, ...], group: Group) -> None:
        self._clone, self._trusted, self._kinds, self._group = clone, trusted, kinds, group
        self._singles: dict[Receipt, Run] = {}
        # For each merge's receipt, the line of receipts of the branch that it merged.
        self.sides: dict[Receipt, tuple[Receipt, ...]] = {}

    def at(self, commit: str | None, like: Receipt | None = None) -> list[Receipt]:
        """A commit's best receipt for each parent and group, or only in the group of `like`."""
        found = self._clone.store.about(commit, *self._kinds) if commit else []
        if like is not None:
            found = [receipt for receipt in found if self._group(receipt) == self._group(like)]
        if len(found) > 1:
            found.sort(key=lambda receipt: (not self._trusted(receipt), _flaws(receipt)))
        best: dict[tuple[str | None, str], Receipt] = {}
        for receipt in found:
            best.setdefault((receipt.manifest.base, self._group(receipt)), receipt)
        return list(best.values())

    def before(self, receipt: Receipt, upstream: str | None = None) -> list[Receipt]:
        """The receipts of the nearest recorded commit before this one, unless `upstream` has their commit."""
        manifest, contains = receipt.manifest, self._clone.history.contains
        if manifest.base == manifest.fork:
            return []
        found = self.at(manifest.base, receipt) or self.at(manifest.previous, receipt)
        found = [earlier for earlier in found if not contains(upstream, earlier.commit)]
        # Of a merge's two receipts, the one that brings in upstream's own work is not the branch's.
        own = [r for r in found if not (r.patch.merge and contains(upstream, r.patch.merge.other))]
        return own or found

    def along(self, line: Sequence[Receipt]) -> Run | None:
        """The run of these receipts, oldest first, or None unless each comes just before the next."""
        if any(earlier not in self.before(later) for earlier, later in pairwise(line)):
            return None
        return joined([self.single(receipt) for receipt in line])

    def single(self, receipt: Receipt) -> Run:
        """The run of one receipt. For a merge, that takes in the branch that it merged."""
        # A stack in place of recursion, since a branch can hold more merges than Python has frames.
        pending = [receipt]
        while pending:
            current = pending[-1]
            merge = current.patch.merge
            if current in self._singles:
                pending.pop()
            elif merge is None:
                self._singles[current] = _alone(current)
            elif current not in self.sides:
                self.sides[current] = self._side(current, merge)
                pending += reversed(self.sides[current])
            elif all(brought in self._singles for brought in self.sides[current]):
                side = joined([self._singles[brought] for brought in self.sides[current]])
                self._singles[current] = _across(current, merge, side)
            else:
                # Receipts that name each other in a circle prove nothing.
                self.sides[current] = ()
        return self._singles[receipt]

    def _side(self, receipt: Receipt, merge: Merge) -> tuple[Receipt, ...]:
        """The line that ends at the merge's other parent and comes nearest to what that parent brings."""
        brings = {edit.path: (edit.old, edit.new) for edit in merge.brings}

        def score_of(change: Change) -> int:
            if change.path in brings:
                return int(brings[change.path] == (change.old, change.new))
            return -int(change.old != change.new)

        def before(later: Receipt) -> list[Receipt]:
            return self.before(later, upstream=receipt.manifest.base)

        best: tuple[Receipt, ...] = ()
        best_score = 0
        for tip in self.at(merge.other, receipt) or self.at(merge.previous, receipt):
            for line, score in walk_back(tip, before, lambda r: r.patch.changes, score_of):
                if score > best_score:
                    best, best_score = line, score
                if best_score == len(brings):
                    return best
        return best


def _alone(receipt: Receipt) -> Run:
    patch = receipt.patch
    changes = {change.path: change for change in patch.changes}
    return Run((receipt,), (receipt,), changes, frozenset(patch.unmet.named if patch.unmet else ()))


def _across(receipt: Receipt, merge: Merge, side: Run) -> Run:
    """The run of a merge, which carries only as much trust as the branch that it merged has."""
    run = _alone(receipt)
    brings = {edit.path: (edit.old, edit.new) for edit in merge.brings}
    recorded = {path: (c.old, c.new) for path, c in side.changes.items() if c.old != c.new}
    tainted = {path for path, _ in recorded.items() ^ brings.items()} | side.tainted
    if not tainted <= run.changes.keys():
        # The merge may have moved that content to any other path.
        tainted |= run.changes.keys()
    resolved = {resolution.path: resolution.origin for resolution in merge.resolved}
    tainted |= {path for path, origin in resolved.items() if origin is None}
    every_origin = {change.origin for change in side.changes.values()}
    changes = {}
    for path, change in run.changes.items():
        origins = [side.changes[path].origin] if path in side.changes else []
        if origin := resolved.get(path):
            origins.append(origin)
        changes[path] = replace(change, origin=combine(origins or every_origin))
    return Run(run.line, (*side.receipts, receipt), changes, run.tainted | tainted)


def _flaws(receipt: Receipt) -> tuple[bool, int, bool, bool]:
    """Orders the receipts of one commit: the one that accounts for most of it comes first."""
    patch = receipt.patch
    unresolved = sum(r.origin is None for r in patch.merge.resolved) if patch.merge else 0
    outside = any(change.origin == "outside" for change in patch.changes)
    return patch.unmet is not None, unresolved - len(patch.changes), receipt.manifest.kind == "vouch", outside
