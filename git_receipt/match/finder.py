"""Finds, by content, the run of receipts that a commit holds."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from heapq import nsmallest
from typing import TYPE_CHECKING, NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.manifest import COVERING, Kind
from git_receipt.evidence.patch import Difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.ancestry import Ancestry
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Comparer, Comparison, Target
from git_receipt.match.runs import Group, Run, Runs, Trusted
from git_receipt.store import layout

if TYPE_CHECKING:
    from git_receipt.store.index import Index

# How many of the runs that resemble a commit get the slow search, and can be named as its nearest miss.
_CLOSER_LOOKS = 12
_LIKELY = 50


class Match(NamedTuple):
    run: Run
    comparison: Comparison

    @property
    def differing(self) -> dict[str, Difference]:
        found: dict[str, Difference] = dict.fromkeys(self.run.tainted, "modified")
        found |= self.comparison.differing
        for receipt in self.run.receipts:
            found |= receipt.patch.unmet.named if receipt.patch.unmet else {}
        return found

    @property
    def covers(self) -> bool:
        return not self.differing and self.run.whole


def _changes_every_path(match: Match, target: Target) -> bool:
    """Whether the commit changes each path that the run does, less what its parent has already.

    If not, the run is someone else's work, whatever the two share: two branches often bump one version.
    """
    return match.comparison.differing.keys() <= target.diff.keys()


class Finder:
    def __init__(
        self, clone: Clone, trusted: Trusted, kinds: tuple[Kind, ...] = COVERING, group: Group = lambda _: ""
    ) -> None:
        self._clone = clone
        self._tops = layout.BUNDLES if "change" in kinds else (layout.VOUCHES,)
        self._comparer = Comparer(clone.trees, clone.replay)
        self.runs = Runs(clone.store, trusted, kinds, group)
        self.ancestry = Ancestry(clone.trees, clone.history, clone.replay, self.runs)

    @cached_property
    def index(self) -> "Index":
        from git_receipt.store.index import Index

        return Index(self._clone.store, self._tops)

    def match(self, run: Run, target: Target, thorough: bool = True) -> Match:
        # A commit's own receipt has no other base to be replayed from.
        own = target.commit is not None and run.line[0].commit == target.commit
        comparison = self._comparer.compare(run.changes, target, thorough, exact=own)
        if comparison.undecided and any(self.ancestry.predecessors(run, target).values()):
            comparison = self._comparer.compare(run.changes, target, thorough)
        return Match(run, comparison)

    def search(self, target: Target, noted: Sequence[Receipt] = ()) -> Iterator[Match]:
        """Yields the matches that cover the target, then near misses, the nearest first.

        Raises MissingObject, after those, if a run might cover it but cannot be judged in this clone.
        """
        if not target.diff or not target.parent or not (self._clone.store.roots or noted):
            yield from (self.match(self.runs.single(receipt), target) for receipt in noted)
            return
        self._clone.objects.prefetch(
            v.id for pair in target.diff.values() for v in pair if v and v.mode != "160000"
        )
        growth = {path: self._clone.replay.growth(*pair) for path, pair in target.diff.items()}
        others: list[tuple[tuple[int, int], Run]] = []
        for tip in self._tips(target, growth, noted):
            for run in self.runs.ending_at(tip, self._landed(target)):
                shared = [
                    c for path in growth.keys() & run.changes.keys() if (c := run.changes[path]).old != c.new
                ]
                alike = sum(change.growth == growth[change.path] for change in shared)
                size = sum(change.old != change.new for change in run.changes.values())
                if alike == len(shared) and size >= len(growth):
                    match = self.match(run, target, thorough=False)
                    if match.covers:
                        yield from () if self._later(tip, target) else [match]
                        continue
                if shared or tip in noted:
                    others.append(((size + len(growth) - 2 * len(shared) - alike, len(run.line)), run))
        yield from self._closer_look(
            [run for _, run in nsmallest(_CLOSER_LOOKS, others, key=lambda o: o[0])], target, noted
        )

    def _closer_look(self, runs: list[Run], target: Target, noted: Sequence[Receipt]) -> Iterator[Match]:
        misses: list[Match] = []
        for run in (run for run in runs if not self._later(run.line[-1], target)):
            match = self.match(run, target)
            if match.covers:
                yield match
            else:
                misses.append(match)
        misses.sort(key=lambda miss: len(miss.differing) - len(miss.comparison.matched))
        lost = [
            miss for miss in misses if _changes_every_path(miss, target) and self._may_cover(miss, misses)
        ]
        for miss in misses:
            is_its_record = miss.comparison.matched and _changes_every_path(miss, target)
            if miss not in lost and (is_its_record or miss.run.line[-1] in noted):
                yield miss
        if lost:
            base, path = lost[0].run.line[0].manifest.base, min(lost[0].comparison.undecided)
            if self._clone.repo.shallow:
                raise self._clone.objects.missing(f"the version of {path} that the work was recorded on")
            raise MissingObject(
                f"the work was recorded on a version of {path} that this clone lacks",
                f"Fetch the branch that it was stacked on (commit {base}), or rebase it where it was recorded and push.",
            )

    def _may_cover(self, miss: Match, misses: list[Match]) -> bool:
        """Not if a longer run, which could be judged, fits the same files just as well."""
        undecided = miss.comparison.undecided
        rivals = (m.run for m in misses if m.run.line[-1] is miss.run.line[-1] and not m.comparison.undecided)
        grew = {path: miss.run.changes[path].growth for path in undecided if path in miss.run.changes}
        judged = any(
            all(run.changes[path].growth == size for path, size in grew.items())
            for run in rivals
            if grew.keys() <= run.changes.keys()
        )
        return bool(undecided) and undecided == miss.differing.keys() and not judged

    def _later(self, receipt: Receipt, target: Target) -> bool:
        """A descendant's receipt says nothing of this commit, though a merge's lists the same change."""
        return self._clone.history.contains(receipt.commit, target.commit)

    def _landed(self, target: Target) -> Callable[[Receipt], bool]:
        return lambda receipt: self._clone.history.contains(target.parent, receipt.commit)

    @cached_property
    def _checked_out(self) -> set[str]:
        return set(
            self._clone.history.between(filter(None, [self._clone.repo.resolve("HEAD")]), [], ordered=False)
        )

    def _subjects(self, target: Target, growth: dict[str, int]) -> Iterator[list[str]]:
        """In batches, each dearer to sift than the last. The first usually settles it."""
        when = self._clone.objects.commit(target.commit).time if target.commit else time.time()
        touching = self.index.touching(target.diff, growth, when)
        ranked = list(touching)
        yield from (ranked[:2], ranked[2:_LIKELY], list(self.index.around(when)))
        # Of the rest, those that could end a squashed branch: within its paths, and not in history themselves.
        yield [
            subject for subject in ranked[_LIKELY:] if touching[subject] and subject not in self._checked_out
        ]

    def _tips(self, target: Target, growth: dict[str, int], noted: Sequence[Receipt]) -> Iterator[Receipt]:
        yield from noted
        clone, seen = self._clone, {target.commit, *(receipt.commit for receipt in noted)}
        for subjects in self._subjects(target, growth):
            batch = [subject for subject in dict.fromkeys(subjects) if subject not in seen]
            seen.update(batch)
            unlanded = set(clone.history.between(batch, [target.parent], ordered=False))
            for subject in batch:
                if subject in unlanded or not clone.objects.is_commit(subject):
                    yield from self.runs.at(subject)
