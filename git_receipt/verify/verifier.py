"""Verifies commits, ranges and the worktree. It needs only the clone, and runs nothing from it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.errors import MissingObject
from git_receipt.evidence.manifest import Coverage, Tested
from git_receipt.evidence.patch import Origin, difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.policy.branch import Branch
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
    Unchecked,
)
from git_receipt.verify.vouches import Vouches
from git_receipt.verify.witness import Witnesses

Progress = Callable[[Sequence[str]], Iterator[str]]


class Verdict(NamedTuple):
    result: CommitResult
    cover: Cover


class Verifier:
    def __init__(
        self,
        clone: Clone,
        policy: str | None = None,
        signer: str | None = None,
        default: Branch | None = None,
    ) -> None:
        """With `signer`, leaves out what only others can add after a push: their gates and vouches."""
        self.clone, self._signer = clone, signer
        self.policies = Policies(clone.trees, clone.history, policy, default, own_work=signer is not None)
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
        """The commit's best cover. Raises MissingObject if this clone cannot tell."""
        return next(self.covers.candidates(commit))

    def alone(self, commit: str) -> Verdict | Unchecked:
        """For views over history: as if the commit were a tip. A clean merge leaves the gates to its parents."""
        parsed = self.clone.objects.commit(commit)
        try:
            if len(parsed.parents) > 1 and (cover := self.cover(commit)).kind == "merge":
                failure = self._signed_failure(cover, self._requirements(commit))
                return self._verdict(cover, failure or GatesLayer("skip", "clean-merge"))
            return self.tip(commit, {})
        except MissingObject as error:
            return Unchecked(commit, parsed.title, f"{error.cause}. {error.remedy}")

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
        commit = cover.target.commit
        # A commit that adds no work of its own leaves the gates to the work beneath it.
        beneath, unrecorded = self._beneath(cover, policy, earlier) if not cover.receipts else ([], [])
        parents = self.clone.objects.commit(commit).parents if commit else ()
        if not beneath and (
            cover.exempt or (not cover.receipts and any(parent in earlier for parent in parents))
        ):
            return self._signed_failure(cover, policy) or GatesLayer("skip", "exempt")
        own, landed_at = self._witnesses.of(cover, policy), self.policies.landed_at(commit)
        if not beneath:
            decide = gates.under_unrecorded if cover.has_unrecorded else gates.layer
            return decide(policy, own, landed_at)
        layers = []
        for below in beneath:
            untested = [c for c in unrecorded if not self.clone.history.contains(below.target.commit, c)]
            edited = cover.exempt or untested or (below.has_unrecorded and not self._ran_on(below, policy))
            decide = gates.under_unrecorded if edited else gates.layer
            layers.append(decide(policy, own + self._carried(below, cover, policy), landed_at))
        return min(layers, key=lambda layer: ("fail", "skip", "pass").index(layer.status))

    def _own_layer(self, cover: Cover, policy: Policy) -> GatesLayer:
        runs = self._witnesses.of(cover, policy)
        return gates.layer(policy, runs, self.policies.landed_at(cover.target.commit))

    def _signed_failure(self, cover: Cover, policy: Policy) -> GatesLayer | None:
        """For a commit that need not run the gates: the failing layer, if a required one ran and failed."""
        outcomes = self._own_layer(cover, policy).gates if policy.gates else ()
        failed = tuple(outcome for outcome in outcomes if outcome.required and outcome.reason == "failed")
        return gates.summary(failed) if failed else None

    def _ran_on(self, cover: Cover, policy: Policy) -> bool:
        """Whether the policy has required gates, and each has run on this very tree."""
        required = [outcome for outcome in self._own_layer(cover, policy).gates if outcome.required]
        return bool(required) and all(outcome.tested == "tree" for outcome in required)

    def _beneath(
        self, cover: Cover, policy: Policy, earlier: dict[str, Verdict]
    ) -> tuple[list[Cover], list[str]]:
        """The nearest commits of the range, down each line of parents, that have receipts or gate runs.

        Also returns the unrecorded commits that lie on the way to them.
        """
        objects = self.clone.objects
        found, unrecorded, seen = [], [], set()
        pending = list(objects.commit(cover.target.commit).parents) if cover.target.commit else []
        while pending:
            commit = pending.pop()
            if commit not in earlier or commit in seen:
                continue
            seen.add(commit)
            below = earlier[commit].cover
            if below.receipts or self._ran_on(below, policy) or self._signed_failure(below, policy):
                found.append(below)
                continue
            pending += objects.commit(commit).parents
            if below.kind != "merge":
                unrecorded.append(commit)
        history = self.clone.history
        nearest = [
            c
            for c in found
            if not any(o is not c and history.contains(o.target.commit, c.target.commit) for o in found)
        ]
        return nearest, unrecorded

    def _carried(self, below: Cover, tip: Cover, policy: Policy) -> list[Witnessed]:
        relation: Tested = "tree" if below.target.tree == tip.target.tree else "change"
        runs = self._witnesses.of(below, policy)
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
            if missing := self._vouches.undecided.get(cover.target.commit):
                raise missing
            yield "require_vouch"

    def _requirements(self, commit: str | None) -> Policy:
        policy = self.policies.requirements(commit)
        return policy.for_signer(self._signer) if self._signer else policy

    def report(self, verdicts: Sequence[Verdict]) -> Report:
        results = tuple(verdict.result for verdict in verdicts)
        edits = tuple(r.commit or "worktree" for r in results if any(file.path == FILE for file in r.files))
        source = PolicySource(self.policies.current.source, edits)
        return Report(all(r.ok for r in results), grade.lowest(r.grade for r in results), source, results)
