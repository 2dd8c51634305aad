"""Verifies a commit, by the numbered steps under "Verifying a commit" in docs/format.md.

It needs only the clone. It runs nothing from it, writes no evidence, and fetches no receipts.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Matcher
from git_receipt.policy.branch import Branch
from git_receipt.policy.model import FILE, Policy
from git_receipt.policy.source import Policies
from git_receipt.verifier import claims, exemptions, grade, statements, unrecorded
from git_receipt.verifier.candidates import Candidate, Candidates
from git_receipt.verifier.claims import Seen, Standing
from git_receipt.verifier.cover import Audit, Cover
from git_receipt.verifier.gate_runs import GateRuns
from git_receipt.verifier.layers import BLOCKED, baseline, gates, patch, run_layer, schema
from git_receipt.verifier.layers.integrity import Integrity
from git_receipt.verifier.layers.signature import Signatures
from git_receipt.verifier.result import (
    CommitResult,
    GatesLayer,
    Layers,
    PolicySource,
    Report,
    Requirement,
    Unchecked,
)
from git_receipt.verifier.tip_gates import TipGates
from git_receipt.verifier.vouches import Vouches

Progress = Callable[[Sequence[str]], Iterable[str]]


class Verdict(NamedTuple):
    """A commit's result, with the receipts that it rests on."""

    result: CommitResult
    cover: Cover
    # The commit's own runs and claims, and at a tip the verdicts on those of its range.
    seen: Sequence[Seen] = ()
    standing: Standing = Standing()


class Verifier:
    """Judges the commits of one clone. Its methods raise MissingObject where the clone cannot tell."""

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
        self.integrity = Integrity()
        self.matcher = Matcher(clone, lambda receipt: self.trusts(receipt, receipt.commit))
        self._signatures = Signatures(self.policies)
        self.vouches = Vouches(clone, self.audit, self._signatures)
        self._candidates = Candidates(self.matcher)
        self._gates = TipGates(clone, self.policies, GateRuns(self.matcher, self.audit))

    def audit(
        self, receipts: Sequence[Receipt], commit: str | None, check_history: Callable[[], None] | None = None
    ) -> Audit:
        """Steps 1 to 4, which ask whether the receipts are genuine. A step that an earlier one blocks is skipped."""
        skipped = Audit.skipped(BLOCKED)
        # 1. Schema: each bundle and manifest is well formed, and of a known format.
        formed = run_layer(schema.check, receipts)
        if formed.status == "fail":
            return skipped._replace(schema=formed)
        # 2. Integrity: each artifact is there, and each chain of events runs unbroken to its signed head.
        intact = run_layer(self.integrity.check, receipts)
        # 3. Signature: it verifies, and the policy trusts everyone whom the receipts rest on.
        signed = self._signatures.layer(receipts, commit)
        if intact.status == "fail":
            return Audit(formed, intact, signed, skipped.baseline)
        # 4. Baseline: the receipts belong to this history, and no ancestor has used them.
        return Audit(formed, intact, signed, baseline.layer(receipts, self.integrity, check_history))

    def _check(self, candidate: Candidate) -> Cover:
        """Steps 1 to 5 for one choice of receipts."""
        if candidate.receipts:
            check_history = partial(baseline.check_history, self.matcher, candidate)
            audit = self.audit(candidate.receipts, candidate.target.commit, check_history)
        else:
            audit = Audit.skipped("clean-merge" if candidate.is_clean_merge else "no-receipt")
        # 5. Patch: the commit holds the recorded change, and nothing else.
        layer, origins = patch.check(self.clone.repo, candidate)
        return Cover(candidate, audit, layer, origins)

    def _tip(self, commit: str, earlier: Mapping[str, Cover], seen: Sequence[Seen] = ()) -> Verdict:
        """Steps 1 to 6. One choice of receipts that passes them all is enough."""
        failed = []
        for cover in self._covers(commit):
            # 6. Gates: each required one ran on this work, and passed.
            verdict = self._verdict(
                cover, self._gates.layer(cover, self._requirements(commit), earlier), seen
            )
            # Another cover can bring a gate that this one lacks, but cannot undo a failure.
            if verdict.result.ok or verdict.result.layers.gates.reason == "failed":
                return verdict
            failed.append(verdict)
        return failed[0]

    def _covers(self, commit: str) -> Iterator[Cover]:
        """Each cover that passes steps 1 to 5. If none does, the fallback."""
        target = Target.of(self.clone.trees, commit)
        failures: list[Cover] = []
        missing: MissingObject | None = None
        any_holds = False
        try:
            for batch in self._candidates.of(target):
                for cover in sorted(map(self._check, batch), key=Cover.rank):
                    if cover.holds:
                        any_holds = True
                        yield cover
                    else:
                        failures.append(cover)
        except MissingObject as error:
            missing = error
        if not any_holds:
            yield self._fallback(failures or [self._check(Candidate(target))], commit, missing)

    def _fallback(self, failures: list[Cover], commit: str, missing: MissingObject | None) -> Cover:
        """What the policy excuses, or else the nearest failure. Raises `missing` if that object could mend it."""
        failures = sorted(failures, key=Cover.rank)
        excused, nearest = exemptions.excuse(failures, self.policies.requirements(commit)), failures[0]
        # What a shallow clone lacks could be a signed failure, which an exemption must not hide.
        if excused and not (missing and self.clone.repo.shallow):
            return excused
        if missing and not nearest.is_own and nearest.patch.status != "pass":
            raise missing
        return nearest

    def _verdict(self, cover: Cover, gates_layer: GatesLayer, earlier: Sequence[Seen] = ()) -> Verdict:
        """Grades the six layers, and adds what the policy asks for beyond them.

        Like the gates, claims are judged at a tip, with the `earlier` runs and claims of its range.
        """
        commit, layers = cover.target.commit, Layers(*cover.audit, cover.patch, gates_layer)
        signed = self.statements(cover)
        seen = claims.seen_in(self.integrity, signed, commit) if cover.is_proved else []
        standing = Standing()
        if gates_layer.reason != "not-tip":
            standing = claims.standing([*earlier, *seen], gates_layer.gates)
        holds, vouches = grade.holds(layers), self.vouches.of(cover.target)
        graded = grade.of(layers, cover, is_contradicted="contradicted" in standing.verdicts)
        unmet: list[Requirement] = []
        if holds and standing.verdicts - {"supported"} and self._requirements(commit).claims == "require":
            unmet.append("claims")
        if holds and cover.receipts:
            policy = self._requirements(commit)
            if policy.min_grade == "verified" and graded != "verified":
                unmet.append("min_grade")
            if policy.require_vouch and commit and not self.vouches.has_independent(vouches, cover):
                unmet.append("require_vouch")
        described = None
        if commit and layers.patch.reason == "no-receipt":
            described = unrecorded.describe(self.clone.objects.commit(commit), self.policies.current.policy)
        result = CommitResult(
            commit=commit,
            title=self.clone.objects.commit(commit).title if commit else "the worktree",
            ok=holds and not unmet,
            grade=graded,
            unmet=tuple(unmet),
            match=cover.kind,
            receipts=tuple(r.id for r in cover.receipts) if layers.schema.status == "pass" else (),
            vouched=tuple(found.vouch for found in vouches),
            coverage=statements.coverage(cover, signed),
            layers=layers,
            files=cover.files,
            unrecorded=described,
            last_claims=standing.newest,
            failed_runs=standing.failed_runs,
        )
        return Verdict(result, cover, seen, standing)

    def _requirements(self, commit: str | None) -> Policy:
        policy = self.policies.requirements(commit)
        return policy.for_signer(self._signer) if self._signer else policy

    def commits(self, commits: Sequence[str], progress: Progress = iter) -> list[Verdict]:
        """The verdicts on a range, parents first. Every commit must be covered, and the gates must hold at each tip."""
        parents = {parent for commit in commits for parent in self.clone.objects.commit(commit).parents}
        covers: dict[str, Cover] = {}
        verdicts: list[Verdict] = []
        for commit in progress(commits):
            if commit in parents:
                covers[commit] = self.cover(commit)
                verdicts.append(self._verdict(covers[commit], GatesLayer("skip", "not-tip")))
            else:
                verdicts.append(self._tip(commit, covers, self._seen_under(commit, verdicts)))
        return verdicts

    def _seen_under(self, tip: str, verdicts: Sequence[Verdict]) -> list[Seen]:
        return [
            item
            for verdict in verdicts
            if verdict.seen and self.clone.history.contains(tip, verdict.result.commit)
            for item in verdict.seen
        ]

    def alone(self, commit: str) -> Verdict | Unchecked:
        """For views over history: as if the commit were a tip. A clean merge leaves the gates to its parents."""
        parsed = self.clone.objects.commit(commit)
        try:
            if len(parsed.parents) > 1 and (cover := self.cover(commit)).kind == "merge":
                failure = gates.failures_in(self._gates.own_layer(cover, self._requirements(commit)))
                return self._verdict(cover, failure or GatesLayer("skip", "clean-merge"))
            return self._tip(commit, {})
        except MissingObject as error:
            return Unchecked(commit, parsed.title, f"{error.cause}. {error.remedy}")

    def worktree(self, stopped: Receipt, target: Target) -> Verdict:
        """The verdict on uncommitted files, against the receipt of a stopped patch."""
        cover = self._check(Candidate(target, (stopped,), self.matcher.own(stopped, target)))
        return self._verdict(cover, self._gates.layer(cover, self.policies.requirements(None), {}))

    def cover(self, commit: str) -> Cover:
        """The commit's best cover, whether it holds or not."""
        return next(self._covers(commit))

    def trusts(self, receipt: Receipt, commit: str | None = None) -> bool:
        """Whether a statement is genuine and trusted, for a commit or for work that has not landed.

        It does not ask whether the statement is about that commit: `_check` binds the two.
        """
        return self.audit([receipt], commit).passed

    def statements(self, cover: Cover) -> list[Receipt]:
        """The cover's readable receipts, and the trusted addenda that go on from them."""
        addenda = statements.addenda(self.clone.store, cover)
        trusted = {r.id: r for r in addenda if self.trusts(r, cover.target.commit)}
        return [*(r for r in cover.receipts if r.readable), *trusted.values()]

    def report(self, verdicts: Sequence[Verdict]) -> Report:
        """Sums up verdicts. It is ok only if they all are."""
        results = tuple(verdict.result for verdict in verdicts)
        edits = tuple(r.commit or "worktree" for r in results if any(file.path == FILE for file in r.files))
        source = PolicySource(self.policies.current.source, edits)
        return Report(all(r.ok for r in results), grade.lowest(r.grade for r in results), source, results)
