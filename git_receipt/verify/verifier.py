"""Verifies commits, ranges and the worktree. It needs only the clone, and runs nothing from it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.errors import MissingObject
from git_receipt.evidence.manifest import Coverage, Tested
from git_receipt.evidence.patch import Origin, difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.policy.model import FILE, Policy, Signer
from git_receipt.policy.source import Policies
from git_receipt.verify import gates, grade
from git_receipt.verify.audit import BLOCKED, Auditor
from git_receipt.verify.cover import Cover, Covers
from git_receipt.verify.gates import Witnessed
from git_receipt.verify.result import (
    CommitResult,
    File,
    GatesLayer,
    Grade,
    Layers,
    PolicySource,
    Report,
    Requirement,
)
from git_receipt.verify.vouches import Vouches
from git_receipt.verify.witness import Witnesses

Progress = Callable[[Sequence[str]], Iterator[str]]


class Verdict(NamedTuple):
    result: CommitResult
    cover: Cover


class Verifier:
    def __init__(self, clone: Clone, policy: str | None = None, signer: str | None = None) -> None:
        """With `signer`, leaves out what only others can add after a push: their gates and vouches."""
        self.clone, self._signer = clone, signer
        self.policies = Policies(clone.trees, clone.history, policy)
        self.auditor = Auditor(self.policies)
        self.covers = Covers(clone, self.auditor, self.policies)
        self._vouches = Vouches(clone, self.auditor)
        self._witnesses = Witnesses(clone, self.auditor, self.covers.finder)

    def commits(self, commits: Sequence[str], progress: Progress = iter) -> list[Verdict]:
        """Parents first. Every commit must be covered, and the gates must hold at each tip."""
        objects = self.clone.objects
        inner = {parent for commit in commits for parent in objects.commit(commit).parents}
        verdicts: dict[str, Verdict] = {}
        for commit in progress(commits):
            if commit in inner:
                verdicts[commit] = self._verdict(
                    next(self.covers.candidates(commit)), GatesLayer("skip", "not-tip")
                )
            else:
                verdicts[commit] = self.tip(commit, verdicts)
        return list(verdicts.values())

    def cover(self, commit: str) -> Cover:
        """For views over history, where a commit that cannot be judged is just not covered."""
        try:
            return next(self.covers.candidates(commit))
        except MissingObject:
            return self.covers.uncovered(Target(commit, None, EMPTY_TREE, EMPTY_TREE, {}))

    def alone(self, commit: str) -> Verdict:
        """For views over history: as if the commit were a tip. A clean merge leaves the gates to its parents."""
        try:
            cover = self.cover(commit) if len(self.clone.objects.commit(commit).parents) > 1 else None
            return (
                self._verdict(cover, GatesLayer("skip", "clean-merge"))
                if cover and cover.kind == "merge"
                else self.tip(commit, {})
            )
        except MissingObject as error:
            cover = self.covers.uncovered(Target(commit, None, EMPTY_TREE, EMPTY_TREE, {}))
            cover = cover._replace(patch=replace(cover.patch, detail=f"it cannot be checked: {error.cause}"))
            return self._verdict(cover, GatesLayer("skip", BLOCKED))

    def subjects(self, cover: Cover) -> list[str]:
        """The commits whose statements a verdict can rest on."""
        earlier = (
            self.covers.finder.ancestry.predecessors(cover.match.run, cover.target)
            if cover.match and not cover.is_own
            else ()
        )
        receipts = [*earlier, *cover.receipts, *(r for run in self._vouches.of(cover) for r in run.receipts)]
        return list(
            dict.fromkeys(receipt.commit for receipt in receipts if receipt.readable and receipt.commit)
        )

    def statements(self, cover: Cover) -> list[Receipt]:
        """The cover's receipts, and the trusted addenda that go on from them."""
        store, commit = self.clone.store, cover.target.commit
        subjects = dict.fromkeys([*(r.commit for r in cover.receipts if r.readable), commit])
        later = [r for subject in subjects if subject for r in reversed(store.about(subject, "addendum"))]
        trusted = {r.id: r for r in later if self.auditor.audit([r], commit).passed}
        return [*(r for r in cover.receipts if r.readable), *trusted.values()]

    def _coverage(self, cover: Cover) -> Coverage | None:
        """A session's last word stands: a log can be read after the commit was made."""
        bearing = (
            r
            for r in self.statements(cover)
            if r in cover.receipts or any(s.share for s in r.manifest.sessions)
        )
        latest = {r.manifest.sessions[0].id: r.manifest.coverage for r in bearing}.values()
        levels = {coverage.level for coverage in latest}
        reasons = tuple(dict.fromkeys(reason for coverage in latest for reason in coverage.reasons))
        return Coverage(levels.pop() if len(levels) == 1 else "partial", reasons) if latest else None

    def tip(self, commit: str, earlier: dict[str, Verdict]) -> Verdict:
        policy = self._requirements(commit)
        first: Verdict | None = None
        for cover in self.covers.candidates(commit):
            verdict = self._verdict(cover, self._gates(cover, policy, earlier))
            # Another cover can bring a gate that this one lacks, but cannot undo a failure.
            if verdict.result.ok or verdict.result.layers.gates.reason == "failed":
                return verdict
            first = first or verdict
        assert first is not None
        return first

    def worktree(self, stopped: Receipt, target: Target) -> Verdict:
        cover = self.covers.own(stopped, target)
        return self._verdict(cover, self._gates(cover, self.policies.requirements(None), {}))

    def _gates(self, cover: Cover, policy: Policy, earlier: dict[str, Verdict]) -> GatesLayer:
        if any(layer.status == "fail" for layer in cover.audit) or cover.patch.reason == "no-receipt":
            return GatesLayer("skip", BLOCKED)
        own = self._witnesses.of(cover)
        # A commit that adds no work of its own leaves the gates to the work beneath it.
        beneath = self._beneath(cover, earlier) if not cover.receipts else []
        commit = cover.target.commit
        parents = self.clone.objects.commit(commit).parents if commit else ()
        if not beneath and (
            cover.exempt or (not cover.receipts and any(parent in earlier for parent in parents))
        ):
            return GatesLayer("skip", "exempt")
        landed_at = self.policies.landed_at(commit)
        layers = [
            gates.layer(policy, own + runs, landed_at)
            for runs in [self._carried(b, cover) for b in beneath] or [[]]
        ]
        return next((layer for layer in layers if layer.status == "fail"), layers[0])

    def _beneath(self, cover: Cover, earlier: dict[str, Verdict]) -> list[Cover]:
        """The nearest commits of the range, down each line of parents, that have receipts or gate runs."""
        objects = self.clone.objects
        found, seen = [], set()
        pending = list(objects.commit(cover.target.commit).parents) if cover.target.commit else []
        while pending:
            commit = pending.pop()
            if commit in earlier and commit not in seen:
                seen.add(commit)
                below = earlier[commit].cover
                if below.receipts or any(w.run.tested != "stale" for w in self._witnesses.of(below)):
                    found.append(below)
                else:
                    pending += objects.commit(commit).parents
        history = self.clone.history
        return [
            c
            for c in found
            if not any(o is not c and history.contains(o.target.commit, c.target.commit) for o in found)
        ]

    def _carried(self, below: Cover, tip: Cover) -> list[Witnessed]:
        relation: Tested = "tree" if below.target.tree == tip.target.tree else "change"
        runs = self._witnesses.of(below)
        return [w._replace(run=replace(w.run, tested=gates.weakest(w.run.tested, relation))) for w in runs]

    def _verdict(self, cover: Cover, checked: GatesLayer) -> Verdict:
        target = cover.target
        layers = Layers(*cover.audit, cover.patch, checked)
        merge = target.commit is not None and len(self.clone.objects.commit(target.commit).parents) > 1
        paths = [*cover.origins, *cover.patch.modified] if merge else list(target.diff)
        files = tuple(
            File(p, difference(*target.diff[p]) if p in target.diff else "modified", cover.origins.get(p))
            for p in paths
        )
        readable = [receipt for receipt in cover.receipts if receipt.readable]
        origins: list[Origin | None] = [file.origin for file in files]
        if any(receipt.patch.dropped for receipt in readable):
            origins.append("outside")
        holds, graded = grade.holds(layers), grade.of(layers, origins)
        vouches = self._vouches.of(cover)
        unmet = (
            tuple(self._unmet(cover, graded, [found.signer for found in vouches]))
            if holds and cover.receipts
            else ()
        )
        result = CommitResult(
            commit=target.commit,
            title=self.clone.objects.commit(target.commit).title if target.commit else "the worktree",
            ok=holds and not unmet,
            grade=graded,
            unmet=unmet,
            match=cover.kind,
            receipts=tuple(receipt.id for receipt in cover.receipts)
            if layers.schema.status == "pass"
            else (),
            vouched=tuple(found.vouch for found in vouches),
            coverage=self._coverage(cover),
            layers=layers,
            files=files,
        )
        return Verdict(result, cover)

    def _unmet(self, cover: Cover, graded: Grade, vouchers: list[Signer]) -> Iterator[Requirement]:
        policy = self._requirements(cover.target.commit)
        if policy.min_grade == "verified" and graded != "verified":
            yield "min_grade"
        if policy.require_vouch and cover.target.commit and not self._vouches.independent(vouchers, cover):
            yield "require_vouch"

    def _requirements(self, commit: str | None) -> Policy:
        policy = self.policies.requirements(commit)
        return policy.for_signer(self._signer) if self._signer else policy

    def report(self, verdicts: Sequence[Verdict]) -> Report:
        results = tuple(verdict.result for verdict in verdicts)
        edits = tuple(r.commit or "worktree" for r in results if any(file.path == FILE for file in r.files))
        source = PolicySource(self.policies.current.source, edits)
        return Report(all(r.ok for r in results), grade.lowest(r.grade for r in results), source, results)
