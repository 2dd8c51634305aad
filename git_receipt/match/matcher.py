"""Decides whether a run of receipts is a commit's record, and whether it covers the commit."""

from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.evidence.manifest import COVERING, Kind
from git_receipt.evidence.patch import Difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.ancestry import Ancestry
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Comparer, Comparison, Target
from git_receipt.match.runs import Group, Run, Runs, Trusted


class Match(NamedTuple):
    """A run, held against a commit."""

    run: Run
    target: Target
    comparison: Comparison

    @property
    def differing(self) -> dict[str, Difference]:
        """The paths where the commit and the record disagree, or that something unrecorded touched."""
        found: dict[str, Difference] = dict.fromkeys(self.run.tainted, "modified")
        found |= self.comparison.differing
        for receipt in self.run.receipts:
            if receipt.patch.unmet:
                found |= receipt.patch.unmet.named
        return found

    @property
    def covers(self) -> bool:
        """Whether the commit holds the recorded change and nothing else."""
        return not self.differing and self.run.whole

    @property
    def changes_every_path(self) -> bool:
        """Whether the commit changes each path that the run does, less what its parent has already."""
        return self.comparison.differing.keys() <= self.target.diff.keys()

    @property
    def is_record(self) -> bool:
        """Whether the run is this commit's work. Sharing a path is not enough: two branches often bump one version."""
        return bool(self.comparison.matched) and self.changes_every_path


class Matcher:
    """Builds runs from the receipts of some kinds, and holds them against commits."""

    def __init__(
        self, clone: Clone, trusted: Trusted, kinds: tuple[Kind, ...] = COVERING, group: Group = lambda _: ""
    ) -> None:
        """`trusted` only chooses among the receipts of one commit. The caller still has to check each."""
        self.clone, self.trusted, self.kinds = clone, trusted, kinds
        self.comparer = Comparer(clone.trees, clone.replay)
        self.runs = Runs(clone, trusted, kinds, group)
        self.ancestry = Ancestry(clone.trees, clone.history, clone.replay, self.runs)

    def own(self, receipt: Receipt, target: Target) -> Match:
        """Matches a receipt that names this commit, and so has no other base to be replayed from."""
        run = self.runs.single(receipt)
        return Match(run, target, self.comparer.compare(run.changes, target, exact=target.commit is not None))

    def by_content(self, line: Sequence[Receipt], target: Target) -> Match | None:
        """Matches receipts of other commits, oldest first. None if they are no run, or descend from the target."""
        # A descendant's receipt says nothing of this commit, though a merge's lists the same change.
        if self.clone.history.contains(line[-1].commit, target.commit):
            return None
        run = self.runs.along(line)
        if run is None:
            return None
        comparison = self.comparer.compare(run.changes, target)
        if comparison.undecided and any(self.ancestry.predecessors(run, target).values()):
            comparison = self.comparer.compare(run.changes, target)
        return Match(run, target, comparison)
