"""Chooses the receipts that speak for a commit. One trusted cover is enough; others never fail it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.manifest import COVERING
from git_receipt.evidence.patch import Origin, difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.finder import Finder, Match
from git_receipt.match.merges import resolved_by_hand
from git_receipt.policy.source import Policies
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
    # For an exempt commit, the trusted run that it holds along with unrecorded changes.
    partial_match: Match | None = None

    @property
    def holds(self) -> bool:
        return self.patch.status == "pass" and all(layer.status != "fail" for layer in self.audit)

    @property
    def exempt(self) -> bool:
        return self.patch.reason == "exempt"

    @property
    def has_unrecorded(self) -> bool:
        """Whether the commit holds only because the policy excuses changes that no receipt covers."""
        excused = self.patch.status == "pass" and self.match is not None and not self.match.covers
        return self.exempt or excused

    @property
    def is_own(self) -> bool:
        """Whether it names this very commit, and was not found by content."""
        return bool(self.receipts) and (self.match is None or self.receipts[-1].commit == self.target.commit)

    @property
    def rank(self) -> tuple[bool, ...]:
        """Lowest first. Among failures, the one that says most about this commit."""
        outside = any(origin != "session" for origin in self.origins.values())
        vouch = any(receipt.readable and receipt.manifest.kind == "vouch" for receipt in self.receipts)
        passing = self.patch.status == "pass"
        return not self.holds, not passing, not self.is_own, not self.audit.passed, vouch, outside


class Covers:
    def __init__(self, clone: Clone, auditor: Auditor, policies: Policies) -> None:
        self._clone, self._auditor, self._policies = clone, auditor, policies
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
        if held:
            return
        target = Target.of(self._clone.trees, commit)
        best = min(failures, key=lambda cover: cover.rank, default=self.uncovered(target))
        # What a shallow clone lacks could be a signed failure, which an exemption must not hide.
        if self._exempt(best) and not (lost and self._clone.repo.shallow):
            exempt = Cover(target, "none", (), Audit.skipped("exempt"), PatchLayer("skip", "exempt"), {})
            yield exempt._replace(partial_match=best.match if best.audit.passed else None)
        elif lost and not best.is_own and best.patch.status != "pass":
            raise lost
        else:
            yield best

    def _exempt(self, best: Cover) -> bool:
        """Only a commit with no receipt can be. One whose receipt fails stays failed."""
        commit, layer = best.target.commit, best.patch
        merge = commit is not None and len(self._clone.objects.commit(commit).parents) > 1
        # A merge gets a receipt unasked, for its branch's sake; that alone claims nothing.
        claimed = (
            bool(best.origins)
            if merge
            else best.is_own or (layer.status == "pass" and best.audit.baseline.status != "fail")
        )
        policy = self._policies.requirements(commit)
        paths = [*layer.added, *layer.removed, *layer.modified] if merge else best.target.diff
        return not claimed and (policy.unrecorded == "allow" or policy.exempts(paths))

    def _all(self, commit: str) -> Iterator[Cover]:
        clone = self._clone
        target = Target.of(clone.trees, commit)
        attached = clone.store.attached(commit)
        own = clone.store.about(commit, *COVERING)
        if len(clone.objects.commit(commit).parents) > 1:
            yield from self._merge(commit, target, own)
            return
        placed = partial(baseline.check_subject, clone, commit=commit)
        yield from sorted(
            (self.own(r, target, partial(placed, r)) for r in own), key=lambda cover: cover.rank
        )
        for receipt in attached:
            # One that names no commit is a worktree's, and fails the baseline layer here.
            if not receipt.readable or receipt.commit is None:
                audit = self._auditor.audit([receipt], commit, partial(placed, receipt))
                yield Cover(target, "none", (receipt,), audit, PatchLayer("skip", BLOCKED), {})
        noted = [
            r
            for r in attached
            if r.readable and r.commit not in (commit, None) and r.manifest.kind in COVERING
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
        differing = match.differing | named
        # A squash may join recorded commits with ones that needed no receipt.
        joined = (
            differing
            and match.run.whole
            and match.comparison.matched
            and receipts[-1].commit not in (target.commit, None)
        )
        excused = joined and self._policies.requirements(target.commit).exempts(differing)
        layer = patch.layer({} if excused else differing, unnamed)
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
