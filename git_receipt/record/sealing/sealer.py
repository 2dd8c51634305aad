"""Gives one commit its receipt. The caller holds the lock."""

from collections.abc import Sequence
from dataclasses import replace as replace_source
from functools import cached_property

from msgspec.structs import replace

from git_receipt.evidence import limits
from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import Difference, Origin, Patch, Unmet, difference
from git_receipt.evidence.receipt import Receipt, segments
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.git.reflog import Reflog
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record import disclose
from git_receipt.record import stopped as stopped_patches
from git_receipt.record.sealing import draft
from git_receipt.record.sealing.account import Account, Accountant
from git_receipt.record.sealing.attribution import FileHistory
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.foreign import Foreign
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.merges import Merges
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sources import Source, Sources
from git_receipt.record.session import Session, staged_dir
from git_receipt.record.stopped import Step
from git_receipt.record.timeline import Timeline
from git_receipt.store import backlog
from git_receipt.store.withheld import Withheld
from git_receipt.store.writer import Writer

_GATE_TIPS = 4


class Sealer:
    def __init__(self, clone: Clone, tips: Sequence[str] = (), pushed: Sequence[str] = ()) -> None:
        self.clone, self.repo = clone, clone.repo
        self.known = Sources(clone)
        self.lineage = Lineage(clone)
        self.reflog = Reflog(self.repo)
        self.head = self.lineage.head
        self.tips = list(dict.fromkeys([*tips, *filter(None, [self.head])]))
        self.stopped = [self.known.of_stopped(stopped) for stopped in stopped_patches.pending(self.repo)]
        self._foreign = Foreign(clone, self.reflog, pushed)
        self.accountant = Accountant(self.known, self._foreign, self.stopped, self.tips)
        self.merges = Merges(self.known, self.lineage, self.stopped)
        self.finished: list[Source] = []
        self.sealed: list[Receipt] = []
        self.refused: list[str] = []

    @cached_property
    def _writer(self) -> Writer:
        return Writer(self.clone.store)

    def covered(self, commit: str) -> bool:
        """Whether it has a trusted receipt that leaves nothing out."""
        for receipt in self.clone.store.about(commit, "change"):
            patch = receipt.patch
            whole = (
                all(r.origin for r in patch.merge.resolved)
                if patch.merge
                else len(patch.changes) == len(self.clone.trees.change(commit))
            )
            if whole and not patch.unmet and self.known.trusted(receipt):
                return True
        return False

    def seal(self, commit: str, occasion: Occasion) -> bool:
        """True if the commit holds part of a recorded patch, and a later one could complete it."""
        parents, store = self.clone.objects.commit(commit).parents, self.clone.store
        if not all(map(self.clone.objects.has, parents)) or self.covered(commit):
            return False
        if len(parents) > 1:
            if not store.about(commit, "change"):
                self.seal_merge(commit, occasion, None)
            return False
        target = Target.of(self.clone.trees, commit)
        session = occasion.session
        if len(target.diff) > limits.PATCH_PATHS:
            if session:
                session.gap("too-many-paths", len(target.diff), commit)
            return False
        if (
            session
            and session.tally.automatic
            and not FileHistory(self.clone, session, target).changed_in_turn()
        ):
            # Nobody asked for this session, so it claims only commits that an agent had a hand in.
            occasion = occasion._replace(session=None)
        account = self.accountant.account(target, occasion)
        found = account.found
        explained = found.origins.keys() >= target.diff.keys()
        if occasion.edited and (found.origins or not target.diff):
            self.keep(
                self.evidence(target, found.used, occasion.session),
                self._patch(target, account),
                occasion.session,
            )
            self._settle(target, found.used, passed=True)
            return False
        used = [source for source in found.used if source.receipt]
        if found.complete(target) and used:
            self.keep(self.evidence(target, used), self._patch(target, account))
            self._settle(target, used, passed=True)
            return False
        related = account.meant or (used and (explained or any(source not in found.unmet for source in used)))
        if related and not occasion.fetched and not occasion.edited and not store.about(commit, "change"):
            sources = list(dict.fromkeys(used + account.meant))
            evidence = self.evidence(target, sources)
            patch = replace(
                self._patch(target, account), unmet=self._unmet(evidence, self.lacking(target, account))
            )
            self.keep(evidence, patch)
            self._settle(target, sources, passed=False)
        return bool(related) and explained

    def lacking(self, target: Target, account: Account) -> list[Step]:
        """The recorded steps that the commit should hold and does not."""
        found = account.found
        steps = [step for steps in found.unmet.values() for step in steps]
        for source in (source for source in account.meant if source not in found.used):
            steps += [
                s
                for s in source.steps
                if s.required
                and s.path not in found.origins
                and s.new != self.clone.trees.file(target.tree, s.path)
            ]
        return steps

    def _patch(self, target: Target, account: Account) -> Patch:
        # Leaving out recorded files took a signature, and a rewrite must not hide that.
        dropped = sum(source.receipt.patch.dropped for source in account.found.used if source.receipt)
        return Patch(draft.changes(self.clone, target, account.found.origins), dropped=dropped)

    def _unmet(self, evidence: Evidence, steps: list[Step]) -> Unmet | None:
        if not steps:
            return None
        target, file = evidence.target, self.clone.trees.file
        expected = {step.path: step.new for step in steps}
        public = {path for path in expected if file(target.tree, path) or file(target.parent_tree, path)}
        private = sorted(expected.keys() - public)
        detail = Withheld(self.repo, next(iter(evidence.parts))).keep("left-out", private)
        evidence.artifacts[detail.sha256] = detail
        how: dict[str, Difference] = {
            path: difference(expected[path], file(target.tree, path)) for path in public
        }
        added, removed, modified = (
            tuple(sorted(p for p in how if how[p] == kind)) for kind in ("added", "removed", "modified")
        )
        return Unmet(added, removed, modified, len(private), detail.sha256)

    def evidence(self, target: Target, used: Sequence[Source], session: Session | None = None) -> Evidence:
        evidence = Evidence(self.known, target)
        if session:
            evidence.add_session(session, share=True)
            evidence.watching = session
        previous = self.lineage.previous(target.parent, None) if used else None
        for source in used:
            evidence.add_source(source, previous)
        if any(source.receipt and source.receipt.commit for source in used):
            # After a reorder, the commit that was tested is not the one that this came from.
            for tip in self._foreign.abandoned[:_GATE_TIPS]:
                if self.clone.objects.is_commit(tip) and not self.clone.history.contains(target.commit, tip):
                    evidence.add_gates_of(tip)
        return evidence

    def seal_merge(self, commit: str, occasion: Occasion, unseen: Origin | None) -> None:
        session = occasion.session
        for view in self.merges.views(commit, occasion, unseen):
            # A merge made with no session open still needs a chain to stand on.
            session = session or self.aside()
            self.keep(self.evidence(view.target, view.used, session), view.patch, occasion.session)
            self.finished += [source for source in view.used if source.stopped]

    def aside(self) -> Session:
        """A session for one statement, which no worktree has open."""
        from git_receipt.record.start import begin

        return begin(self.repo, None, self.known.policy.capture)

    def add_to(self, commit: str, session: Session, share: bool = False) -> bool:
        """Signs the session's chain and gate runs for a commit that exists already, if they bear on it."""
        parsed = self.clone.objects.commit(commit)
        whole = all(map(self.clone.objects.has, parsed.parents))
        target = (
            Target.of(self.clone.trees, commit)
            if whole
            else Target(commit, parsed.parent, EMPTY_TREE, parsed.tree, {})
        )
        evidence = Evidence(self.known, target)
        evidence.add_session(session, share)
        last = evidence.gates[-1] if evidence.gates else None
        bears = share or (last is not None and (last.tested != "stale" or last.result.changed_tracked_files))
        if bears:
            self.keep(evidence, None, session if share else None)
        return bears

    def keep(
        self, evidence: Evidence, patch: Patch | None, session: Session | None = None, kind: Kind = "change"
    ) -> None:
        receipt = draft.sign(evidence, self.lineage, patch, kind).receipt
        publish = any(part.baseline.capture.commands == "publish" for part in evidence.parts.values())
        publish = publish and self.known.policy.capture.commands == "publish"
        commands = disclose.documents(self.repo, [receipt], output=False) if publish else {}
        self._writer.add([receipt], disclosed={receipt.commit or "": commands})
        self.sealed.append(self.clone.store.receipt(receipt.raw))
        if session and session.id in evidence.parts:
            shared, in_turn = evidence.parts[session.id].session.count, bool(Timeline(session).turns())
            session.update(
                shared=shared, commit=receipt.commit, moments_sealed=session.tally.moments, unclosed=in_turn
            )
        for chain, owner in evidence.marks.items():
            owner.update(marks=tuple(other for other in owner.tally.marks if other != chain))
        staged = staged_dir(self.repo)
        for entry in receipt.manifest.sessions:
            for segment in segments(entry.events, receipt.read):
                if not (staged / segment).exists():
                    break
                (staged / segment).unlink()

    def _settle(self, target: Target, used: Sequence[Source], passed: bool) -> None:
        # What was rewritten will not be pushed; if it is after all, the push finds it by its commit.
        left = (s.receipt.commit for s in used if s.receipt and s.receipt.commit)
        backlog.UNPUBLISHED.remove(
            self.repo,
            (
                c
                for c in left
                if not any(self.clone.history.contains(t, c) for t in self._foreign.branches[:8])
            ),
        )
        for position, source in enumerate(self.stopped):
            if source in used and source.stopped:
                touched = {step.path for step in source.steps} & target.diff.keys()
                stopped = replace(source.stopped, settled=source.stopped.settled | touched)
                stopped_patches.save(self.repo, stopped)
                self.stopped[position] = replace_source(source, stopped=stopped)
                if passed and (not stopped.unsettled or not touched):
                    self.finished.append(source)

    def finish(self) -> None:
        """Last, since several commits of one batch may need the same stopped patch."""
        while self.finished:
            source = self.finished.pop()
            if source.stopped:
                stopped_patches.retire(self.repo, source.stopped)
