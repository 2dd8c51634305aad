"""Finds, by content, the runs of receipts that a commit may hold.

Any recorded commit outside the target's history can end such a run, if it or one before it touches one of the
target's files. Each is walked back along its branch in the index, and each start is scored by how the sizes of
the files changed, which a rebase keeps. Only the runs that prove a path are opened and matched.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.patch import Change
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Match, Matcher
from git_receipt.match.runs import Trusted
from git_receipt.search.ranking import Proposal, Ranking

if TYPE_CHECKING:
    from git_receipt.search.branches import Branches
    from git_receipt.search.index import Outline

# So many of the runs that are not alike in every file get the slow recovery; the rest get the quick one.
_CLOSER_LOOKS = 4


class CoveringRun(NamedTuple):
    """Receipts that hold exactly a commit's change."""

    # Oldest first.
    receipts: tuple[Receipt, ...]
    # For each path of the commit, the recorded change that accounts for it.
    changes: dict[str, Change]


class Finder:
    """Searches the receipts that a matcher can use."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._clone = matcher, matcher.clone
        self.runs, self.ancestry = matcher.runs, matcher.ancestry

    @cached_property
    def _branches(self) -> "Branches":
        # Most commits have a receipt of their own, and need not load sqlite.
        from git_receipt.search.branches import Branches

        return Branches(self._matcher)

    def covering_run(
        self, target: Target, trusted: Trusted, likeliest_only: bool = False
    ) -> CoveringRun | None:
        """The trusted run that covers the target and that no ancestor has used, if this clone can find one."""
        with suppress(MissingObject):
            for match in self.search(target, likeliest_only):
                if not match.covers:
                    break
                run, changes = match.run, match.comparison.matched
                if all(map(trusted, run.receipts)) and not self.ancestry.used_by(run, changes, target):
                    return CoveringRun(run.receipts, changes)
        return None

    def search(self, target: Target, likeliest_only: bool = False) -> Iterator[Match]:
        """Yields the matches that cover the target, then those that are its record in part, the nearest first.

        Raises MissingObject, after those, if a run might cover it but cannot be judged in this clone.
        """
        if not (target.diff and target.parent and self._clone.store.roots):
            return
        ranking, misses = Ranking(self._clone, target), _Misses(self._matcher.trusted)
        before = partial(self._branches.before, upstream=target.parent)
        others = []
        for tip in self._branches.tips(ranking, likeliest_only):
            for proposal in ranking.ending_at(tip, before):
                if ranking.is_alike(proposal):
                    yield from self._covers(proposal, ranking, misses, thorough=True)
                else:
                    others.append(proposal)
        others.sort(key=lambda proposal: -proposal.score)
        for rank, proposal in enumerate(others[:_CLOSER_LOOKS] if likeliest_only else others):
            if not misses.has_better(proposal):
                yield from self._covers(proposal, ranking, misses, thorough=rank < _CLOSER_LOOKS)
        yield from misses.records()
        if undecided := misses.undecided():
            raise self._lacking(undecided)

    def _covers(
        self, proposal: Proposal, ranking: Ranking, misses: "_Misses", thorough: bool
    ) -> Iterator[Match]:
        """The proposal's matches that cover the target. The others go to `misses`."""
        target = ranking.target
        look = ranking.first_look(proposal, self._matcher.comparer, thorough)
        if not (look.matched or look.undecided):
            misses.add(proposal, None)
            return
        *earlier, last = proposal.line
        # Each group that has a receipt for the last commit may have the whole line.
        for tip in self.runs.at(last.commit):
            line = [*self._receipts(earlier, tip), tip]
            if tip.manifest.base != last.base or len(line) != len(proposal.line):
                continue
            if not look.matched and self._is_spent(line, target):
                continue
            match = self._matcher.by_content(line, target)
            if match and match.covers:
                yield match
            elif match:
                misses.add(proposal, match)

    def _receipts(self, outlines: Sequence["Outline"], like: Receipt) -> list[Receipt]:
        """The signed receipts behind outlines, in the group of `like`."""
        return [r for o in outlines for r in self.runs.at(o.commit, like) if r.manifest.base == o.base]

    def _is_spent(self, line: list[Receipt], target: Target) -> bool:
        """Whether the line is the middle of a branch that has landed. Its versions are gone, yet no doubt remains."""
        later = self._receipts(self._branches.after(line[-1].commit or ""), line[-1])
        return self.ancestry.has_landed(line, later, target)

    def _lacking(self, match: Match) -> MissingObject:
        base, path = match.run.line[0].manifest.base, min(match.comparison.undecided)
        if self._clone.repo.shallow:
            return self._clone.objects.missing(f"the version of {path} that the work was recorded on")
        return MissingObject(
            f"the work was recorded on a version of {path} that this clone lacks",
            f"Fetch the branch that it was stacked on (commit {base}), or rebase it where it was recorded and push.",
        )


class _Misses:
    """What one search has learnt from the runs that do not cover its target."""

    def __init__(self, trusted: Trusted) -> None:
        self._trusted = trusted
        self._records: list[Match] = []
        self._undecided: list[tuple[Proposal, Match]] = []
        # By commit, the best score of a judged run that ends there, and of a trusted record that includes it.
        self._judged, self._recorded = Counter[str](), Counter[str]()

    def add(self, proposal: Proposal, match: Match | None) -> None:
        if match and _may_cover(match):
            self._undecided.append((proposal, match))
            return
        if not (match and match.comparison.undecided):
            end = proposal.line[-1].commit
            self._judged[end] = max(self._judged[end], proposal.score)
        if match and match.is_record:
            self._records.append(match)
            if all(map(self._trusted, match.run.receipts)):
                self._recorded |= Counter({outline.commit: proposal.score for outline in proposal.line})

    def has_better(self, proposal: Proposal) -> bool:
        """Whether it ends within a record that is more alike."""
        return self._recorded[proposal.line[-1].commit] > proposal.score

    def records(self) -> list[Match]:
        """The runs that are the target's record in part, the nearest first."""
        return sorted(self._records, key=lambda match: len(match.differing) - len(match.comparison.matched))

    def undecided(self) -> Match | None:
        """A run that could not be judged, unless one as alike, with the same end, could."""
        return next((m for p, m in self._undecided if self._judged[p.line[-1].commit] < p.score), None)


def _may_cover(match: Match) -> bool:
    """Whether all that keeps a run from covering the commit is a version that this clone lacks."""
    undecided = match.comparison.undecided
    return bool(undecided) and undecided == match.differing.keys() and match.changes_every_path
