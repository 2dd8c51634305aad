"""Chooses the receipts that speak for a commit. One trusted cover is enough; others never fail it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.patch import Origin, difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.finder import Finder, Match
from git_receipt.match.merges import resolved_by_hand
from git_receipt.verify import baseline, patch
from git_receipt.verify.audit import BLOCKED, Audit, Auditor
from git_receipt.verify.result import MatchKind, PatchLayer


class Cover(NamedTuple):
    target: Target
    kind: MatchKind
    receipts: tuple[Receipt, ...]
    audit: Audit
    patch: PatchLayer
    origins: dict[str, Origin]
    match: Match | None = None

    @property
    def holds(self) -> bool:
        return self.patch.status == "pass" and all(layer.status != "fail" for layer in self.audit)

    @property
    def is_own(self) -> bool:
        """Whether it names this very commit, and was not found by content."""
        return bool(self.receipts) and (self.match is None or self.receipts[-1].commit == self.target.commit)

    @property
    def rank(self) -> tuple[bool, ...]:
        """Lowest first. Among failures, the one that says most about this commit."""
        vouched_for = any(origin != "session" for origin in self.origins.values())
        passing = self.patch.status == "pass"
        return not self.holds, not passing, not self.is_own, not self.audit.passed, vouched_for


class Covers:
    def __init__(self, clone: Clone, auditor: Auditor) -> None:
        self._clone, self._auditor = clone, auditor
        self.finder = Finder(clone, lambda receipt: auditor.audit([receipt], receipt.commit).passed)

    def candidates(self, commit: str) -> Iterator[Cover]:
        """Those that hold, as they are found. If none does, the one that best explains why."""
        failures = []
        lost: MissingObject | None = None
        held = False
        try:
            for cover in self._all(commit):
                held |= cover.holds
                if cover.holds:
                    yield cover
                else:
                    failures.append(cover)
        except MissingObject as error:
            lost = error
        if not held:
            if lost and not any(cover.is_own or cover.patch.status == "pass" for cover in failures):
                raise lost
            yield min(
                failures,
                key=lambda cover: cover.rank,
                default=self.uncovered(Target.of(self._clone.trees, commit)),
            )

    def _all(self, commit: str) -> Iterator[Cover]:
        clone = self._clone
        target = Target.of(clone.trees, commit)
        attached = clone.store.attached(commit)
        own = clone.store.about(commit, "change")
        if len(clone.objects.commit(commit).parents) > 1:
            yield from self._merge(commit, target, own)
            return
        placed = partial(baseline.check_subject, clone, commit=commit)
        yield from sorted(
            (self.own(r, target, partial(placed, r)) for r in own), key=lambda cover: cover.rank
        )
        for receipt in attached:
            if not receipt.readable:
                audit = self._auditor.audit([receipt], commit)
                yield Cover(target, "none", (receipt,), audit, PatchLayer("skip", BLOCKED), {})
        noted = [
            r
            for r in attached
            if r.readable and r.commit not in (commit, None) and r.manifest.kind == "change"
        ]
        for match in self.finder.search(target, noted):
            rewritten = partial(baseline.check_rewritten, clone, self.finder, match, target)
            yield self._cover(match, target, self._auditor.audit(match.run.receipts, commit, rewritten))

    def own(self, receipt: Receipt, target: Target, placed: Callable[[], None] = lambda: None) -> Cover:
        match = self.finder.match(self.finder.runs.single(receipt), target)
        return self._cover(match, target, self._auditor.audit([receipt], target.commit, placed))

    def _cover(self, match: Match, target: Target, audit: Audit) -> Cover:
        receipts = match.run.receipts
        named, unnamed = patch.left_out(self._clone.repo, receipts)
        layer = patch.layer(match.differing | named, unnamed)
        kind: MatchKind = (
            "different" if layer.status == "fail" else "replayed" if match.comparison.replayed else "exact"
        )
        origins = {
            p: change.origin for p, change in match.comparison.matched.items() if p not in match.run.tainted
        }
        return Cover(target, kind, receipts, audit, layer, origins, match)

    def _merge(self, commit: str, target: Target, own: list[Receipt]) -> Iterator[Cover]:
        differing = resolved_by_hand(self._clone, commit)
        if not differing:
            yield Cover(target, "merge", (), Audit.skipped("clean-merge"), PatchLayer("pass"), {})
            return
        for receipt in own:
            audit = self._auditor.audit(
                [receipt], commit, partial(baseline.check_subject, self._clone, receipt, commit)
            )
            origins = {
                path: origin for path, origin in patch.resolutions(receipt).items() if path in differing
            }
            layer = patch.layer({path: how for path, how in differing.items() if path not in origins})
            yield Cover(
                target, "exact" if layer.status == "pass" else "different", (receipt,), audit, layer, origins
            )
        yield Cover(
            target, "different", (), Audit.skipped("no-receipt"), patch.layer(differing, 0, "no-receipt"), {}
        )

    def uncovered(self, target: Target) -> Cover:
        differing = {path: difference(*pair) for path, pair in target.diff.items()}
        layer = (
            patch.layer(differing, 0, "no-receipt")
            if differing
            else PatchLayer("fail", "no-receipt", "it has no receipt")
        )
        return Cover(target, "none", (), Audit.skipped("no-receipt"), layer, {})
