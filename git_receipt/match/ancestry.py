"""What a commit's ancestors say about a run of receipts: which have landed, and whether this one has."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from git_receipt.evidence.patch import Change
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.history import History
from git_receipt.git.trees import Trees
from git_receipt.match.compare import Comparer, Target
from git_receipt.match.replay import FEW_TRIES, Replay
from git_receipt.match.runs import Run, Runs, joined


class Ancestry:
    """Looks for a run's work in the history of a commit."""

    def __init__(self, trees: Trees, history: History, replay: Replay, runs: Runs) -> None:
        self._trees, self._history, self._replay, self._runs = trees, history, replay, runs
        self._comparer = Comparer(trees, replay)
        self._covers: set[tuple[Receipt, Receipt, str]] = set()

    def _since(self, target: Target, *known: str | None) -> list[str]:
        """The target's ancestors that the known commits lack, parents first."""
        if target.parent is None or target.parent in known:
            return []
        commits = self._history.between([target.parent], known)
        self._history.require_whole(commits)
        return commits

    def _earlier(self, first: Receipt, target: Target) -> list[Receipt]:
        """The receipts before this one on its branch that are not plain ancestors, oldest first."""
        found: dict[Receipt, None] = {}
        before = self._runs.before(first, target.parent)
        while before and before[0] not in found:
            found[before[0]] = None
            before = self._runs.before(before[0], target.parent)
        return list(reversed(found))

    def predecessors(self, run: Run, target: Target) -> dict[Receipt, str | None]:
        """For each receipt before the run, the ancestor that holds it, if any.

        Matching them, oldest first, also recovers the file versions that the run was recorded on.
        """
        return self.landings(self._earlier(run.line[0], target), target)

    def has_landed(self, line: Sequence[Receipt], later: Sequence[Receipt], target: Target) -> bool:
        """Whether ancestors hold these receipts' work, perhaps squashed with the `later` ones of their branch."""
        landed = self.landings([*self._earlier(line[0], target), *line, *later], target)
        return all(landed[receipt] for receipt in line)

    def landings(self, chain: Sequence[Receipt], target: Target) -> dict[Receipt, str | None]:
        """For each of a branch's receipts, oldest first, the ancestor that holds it, if any."""
        landed: dict[Receipt, str | None] = dict.fromkeys(chain)
        if not chain:
            return landed
        singles = [self._runs.single(receipt) for receipt in chain]
        paths = {path for single in singles for path in single.changes}
        start = 0
        for commit in self._since(target, chain[0].manifest.base, chain[0].manifest.fork):
            if start == len(singles):
                break
            ancestor = Target.of(self._trees, commit)
            if paths.isdisjoint(ancestor.diff):
                continue
            so_far: Run | None = None
            for position, single in enumerate(singles[start:], start):
                so_far = joined([so_far, single]) if so_far else single
                held = next((r for r in (so_far, single) if self._held(r, ancestor, commit)), None)
                if held:
                    landed |= dict.fromkeys(held.line, commit)
                    start = position + 1
                    break
        return landed

    def _held(self, run: Run, ancestor: Target, commit: str) -> bool:
        """Whether the run covers that ancestor."""
        key = (run.line[0], run.line[-1], commit)
        possible = key not in self._covers and len(ancestor.diff) <= len(run.changes)
        related = possible and not ancestor.diff.keys().isdisjoint(run.changes)
        if related:
            # Most ancestors are other work, so the slow recovery waits until some path is proved.
            shared = {path: run.changes[path] for path in ancestor.diff if path in run.changes}
            tries = FEW_TRIES if ancestor.diff.keys() == run.changes.keys() else 0
            proves_some = self._comparer.compare(shared, ancestor, tries).matched
            if proves_some and not self._comparer.compare(run.changes, ancestor).differing:
                self._covers.add(key)
        return key in self._covers

    def holders(self, changes: Mapping[str, Change], target: Target, *since: str | None) -> list[str]:
        """The ancestors after `since` whose files have all of these changes already."""
        real = {path: change for path, change in changes.items() if change.old != change.new}
        if not real:
            return []

        def holds(commit: str) -> bool:
            tree = self._trees.objects.tree_of(commit)
            return all(
                self._replay.contains(c.old, c.new, self._trees.file(tree, path)) for path, c in real.items()
            )

        return [commit for commit in self._since(target, *since) if holds(commit)]

    def used_by(self, run: Run, matched: Mapping[str, Change], target: Target) -> str | None:
        """An ancestor that has used this run already, so that the change was reverted and has come again."""
        for receipt in run.line:
            if self._history.contains(target.parent, receipt.commit):
                return receipt.commit
        first = run.line[0].manifest
        holders = self.holders(matched, target, first.base, first.fork)
        as_recorded = {change.path: change for change in matched.values()}
        if not holders and as_recorded.keys() != matched.keys():
            # It was matched across a rename, and may have landed under the old name.
            holders = self.holders(as_recorded, target, first.base, first.fork)
        if holders:
            # The branch itself may have made the change, undone it and made it again.
            own = [commit for commit in self.predecessors(run, target).values() if commit]
            holders = [h for h in holders if not any(self._history.contains(commit, h) for commit in own)]
        return holders[0] if holders else None

    def has_branch(self, run: Run, target: Target, gaps_allowed: bool) -> bool:
        """Whether all of the branch up to the run's end is in the target or its history."""
        landed = self.predecessors(run, target)
        line = [*landed, *run.line]
        first = line[0].manifest
        unbroken = gaps_allowed or all(
            later.manifest.base == earlier.commit for earlier, later in pairwise(line)
        )
        rooted = first.base == first.fork or self._history.contains(target.parent, first.base)
        return all(landed.values()) and unbroken and (rooted or gaps_allowed)
