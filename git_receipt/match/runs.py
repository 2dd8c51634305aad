"""Adds up the receipts of a branch into the one patch that its squash would hold."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import Change, Merge, combine
from git_receipt.evidence.receipt import Receipt
from git_receipt.store.reader import Store

MAX_RUNS = 5_000

Trusted = Callable[[Receipt], bool]
# A run never leaves the group that it ends in.
Group = Callable[[Receipt], str]


class Run(NamedTuple):
    # Oldest first. Past a merge, the line follows the parent that the merge's patch applies to.
    line: tuple[Receipt, ...]
    # The receipts of what the merges brought in.
    merged: tuple[Receipt, ...]
    changes: dict[str, Change]
    # Paths that something unrecorded touched on the way.
    tainted: frozenset[str]

    @property
    def receipts(self) -> tuple[Receipt, ...]:
        return tuple(dict.fromkeys(self.merged + self.line))

    @property
    def whole(self) -> bool:
        """False if a commit lacked part of what was recorded for it."""
        return not any(receipt.patch.unmet for receipt in self.receipts)

    def then(self, later: "Run") -> "Run":
        changes, tainted = self.changes | later.changes, set(self.tainted | later.tainted)
        for path in self.changes.keys() & later.changes.keys():
            first, second = self.changes[path], later.changes[path]
            if first.new != second.old:
                tainted.add(path)
            origin = combine((first.origin, second.origin))
            changes[path] = Change(path, first.old, second.new, origin, first.growth + second.growth)
        return Run(self.line + later.line, self.merged + later.merged, changes, frozenset(tainted))


class Runs:
    def __init__(self, store: Store, trusted: Trusted, kinds: tuple[Kind, ...], group: Group) -> None:
        self._store, self._trusted, self._kinds, self._group = store, trusted, kinds, group
        self._single: dict[Receipt, Run] = {}
        # For each merge, the run of the branch that it merged.
        self.sides: dict[Receipt, Run] = {}

    def at(self, commit: str | None, like: Receipt | None = None) -> list[Receipt]:
        """The best receipt of a commit; for a merge, one for each parent that it was recorded against."""
        found = self._store.about(commit, *self._kinds) if commit else []
        found = [receipt for receipt in found if like is None or self._group(receipt) == self._group(like)]
        if len(found) > 1:
            found.sort(key=lambda receipt: (not self._trusted(receipt), _flaws(receipt)))
        return list({(r.manifest.base, self._group(r)): r for r in reversed(found)}.values())[::-1]

    def before(self, receipt: Receipt) -> list[Receipt]:
        manifest = receipt.manifest
        return (
            []
            if manifest.base == manifest.fork
            else self.at(manifest.base, receipt) or self.at(manifest.previous, receipt)
        )

    def single(self, receipt: Receipt) -> Run:
        if receipt not in self._single:
            patch = receipt.patch
            changes = {change.path: change for change in patch.changes}
            run = Run((receipt,), (), changes, frozenset(patch.unmet.named if patch.unmet else ()))
            if patch.merge:
                # Stands in while the merge is worked out, so receipts that name each other cannot loop.
                self._single[receipt] = run._replace(tainted=frozenset(changes))
                run = self._across(run, patch.merge)
            self._single[receipt] = run
        return self._single[receipt]

    def ending_at(self, tip: Receipt, landed: Callable[[Receipt], bool] = lambda _: False) -> Iterator[Run]:
        """Each run that ends with `tip`, shortest first."""
        pending = [self.single(tip)]
        for _ in range(MAX_RUNS):
            if not pending:
                return
            run = pending.pop(0)
            yield run
            earlier = (r for r in self.before(run.line[0]) if r not in run.line and not landed(r))
            pending += [self.single(receipt).then(run) for receipt in earlier]

    def _across(self, run: Run, merge: Merge) -> Run:
        """A merge carries only as much trust as the branch that it merged has."""
        brings = {edit.path: (edit.old, edit.new) for edit in merge.brings}
        side, unproved = Run((), (), {}, frozenset()), set(brings)
        tips = self.at(merge.other, run.line[0]) or self.at(merge.previous, run.line[0])
        for candidate in islice((r for tip in tips for r in self.ending_at(tip)), MAX_RUNS if brings else 0):
            net = {c.path: (c.old, c.new) for c in candidate.changes.values() if c.old != c.new}
            wrong = {path for path, _ in net.items() ^ brings.items()} | candidate.tainted
            if len(wrong) < len(unproved):
                side, unproved = candidate, wrong
            if not unproved:
                break
        self.sides[run.line[0]] = side
        if not unproved <= run.changes.keys():
            # The merge may have moved that content to any other path.
            unproved |= run.changes.keys()
        resolved = {resolution.path: resolution.origin for resolution in merge.resolved}
        unproved |= {path for path, origin in resolved.items() if origin is None}
        everything = {change.origin for change in side.changes.values()}
        changes = {}
        for path, change in run.changes.items():
            origins = (
                {side.changes[path].origin}
                if path in side.changes
                else set()
                if path in resolved
                else everything
            )
            if origin := resolved.get(path):
                origins = origins | {origin}
            changes[path] = replace(change, origin=combine(origins))
        return Run(run.line, side.receipts, changes, run.tainted | unproved)


def _flaws(receipt: Receipt) -> tuple[bool, int, bool, bool]:
    patch = receipt.patch
    unresolved = sum(r.origin is None for r in patch.merge.resolved) if patch.merge else 0
    outside = any(change.origin == "outside" for change in patch.changes)
    return patch.unmet is not None, unresolved - len(patch.changes), receipt.manifest.kind == "vouch", outside
