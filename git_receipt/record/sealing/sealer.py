"""Gives one commit its receipt: covers it, attributes its lines, and writes. The caller holds the lock."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from git_receipt.errors import PastLimit
from git_receipt.evidence import limits
from git_receipt.evidence.patch import UNKNOWN, Patch, Version
from git_receipt.evidence.receipt import Receipt
from git_receipt.git import staged
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record import always_on, kept, stopped, turns
from git_receipt.record.labels import book as label_book
from git_receipt.record.labels import observe
from git_receipt.record.labels.book import Book
from git_receipt.record.labels.versions import AuthorOf
from git_receipt.record.progress import Made
from git_receipt.record.sealing import account, by_time, merges, share, sources, write
from git_receipt.record.sealing.account import Account
from git_receipt.record.sealing.attribute import attribute
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.records import Records
from git_receipt.record.sealing.write import Batch
from git_receipt.record.session import Session, worktree_dir
from git_receipt.record.start import begin_aside
from git_receipt.record.stopped import Stopped


class Sealer:
    """Seals the commits of one trigger. `finish` stores what is left."""

    def __init__(self, clone: Clone, tips: Sequence[str] = ()) -> None:
        self.clone, self.repo = clone, clone.repo
        self.records = Records(clone)
        self.lineage = Lineage(self.records)
        self.batch = Batch(self.records, self.lineage)
        self.head = self.lineage.head
        self.tips = list(dict.fromkeys([*tips, *filter(None, [self.head])]))
        # Why each commit that could not be sealed was refused.
        self.refused: list[str] = []
        # The commits after which another was made before they could be sealed.
        self.overtaken: dict[str, Made] = {}

    @property
    def sealed(self) -> list[Receipt]:
        """The statements that it has made."""
        return self.batch.made

    def seal(self, made: Made) -> bool:
        """Returns whether a later commit, or receipts that are not fetched yet, could complete this commit's."""
        parents = self.clone.objects.commit(made.commit).parents
        if not all(map(self.clone.objects.has, parents)) or self.records.is_covered(made.commit):
            return False
        if made.is_unreported or not (made.is_watched or made.by_git_alone):
            # Its record may have to be found by search, which reads only what is stored.
            self.batch.store()
        session = Session.current(self.repo) if made.is_watched else None
        with label_book.opened(self.repo, session.recording if session else "") as book:
            if session:
                observe.baseline(self.clone, book, session)
            if len(parents) > 1:
                self._seal_merge(made, session, book)
                return False
            return self._seal_commit(made, session, book)

    def _seal_commit(self, made: Made, session: Session | None, book: Book) -> bool:
        target = Target.of(self.clone.trees, made.commit)
        if len(target.diff) > limits.PATCH_PATHS:
            if session:
                session.gap("too-many-paths", len(target.diff), made.commit)
            raise PastLimit(f"it changes over {limits.PATCH_PATHS} paths")
        found = account.of(self.records, book, session, made, target, self.tips)
        is_whole = found.is_whole(target)
        # A failing receipt is written once. Only a whole one replaces it.
        if found.deserves_receipt and (is_whole or not self.records.about(made.commit, "change")):
            evidence = Evidence(self.records, target)
            patch = self.patch(evidence, found, session, book)
            if made.replaces:
                # After a reorder, the commit that was tested is not the one that this came from.
                evidence.add_gates_of(made.replaces)
            self.batch.add(evidence, replace(patch, unmet=write.unmet(evidence, found)))
            book.drop_earlier(found.earlier.used_up)
            self._note_commit(target, found, evidence, session)
        return not is_whole and bool(
            found.covered.unrecorded or (found.lacking and found.covers_every_path(target))
        )

    def patch(self, evidence: Evidence, found: Account, session: Session | None, book: Book) -> Patch:
        """The attributed patch of a commit or of the worktree. It adds the sources and sessions to `evidence`."""
        target, covered = evidence.target, found.covered
        receipts = [receipt for source in found.sources for receipt in source.receipts]
        patch = Patch(
            write.changes(self.clone, target, covered.origins),
            # Leaving out recorded files took a signature, and a rewrite must not hide that.
            dropped=sum(receipt.patch.dropped for receipt in receipts),
            unrecorded=tuple(sorted(covered.unrecorded)),
        )
        previous = self.lineage.previous(target.parent, None) if found.sources else None
        for source in found.sources:
            evidence.add_source(source, previous)
        is_sessions = bool(covered.by_session) or not receipts
        return self._attributed(evidence, patch, receipts, session, is_sessions, book)

    def _attributed(
        self,
        evidence: Evidence,
        patch: Patch,
        receipts: Sequence[Receipt],
        session: Session | None,
        is_sessions: bool,
        book: Book,
    ) -> Patch:
        target = evidence.target
        # A commit that an observation has met was made before the turns that are running now.
        is_new = session is not None and (target.commit is None or book.meet(target.commit))
        running = list(turns.running(self.repo).values()) if is_new else []
        author_of = _author_of(session, running) if session and is_sessions else lambda _: UNKNOWN
        patch = attribute(
            self.clone, book, patch, receipts, author_of, self._staged_in_turn(target) if running else {}
        )
        if session and (is_sessions or running or session.runs() or session.tally.marks):
            shares = share.of_work(self.clone, book, session, target, patch.authors, running)
            if shares.has_agent and (made := self.overtaken.get(target.commit or "")):
                whole, shares = shares, by_time.until(self.repo, shares, made)
                if shares != whole:
                    # What came after it is for a later commit, or else for a further statement.
                    session.update(unclosed=True)
            evidence.add_shares(session, shares)
            if shares.has_agent:
                kept.note_paid(self.repo, shares.spans, self.repo.branch, [turn.id for turn in running])
        return patch

    def _staged_in_turn(self, target: Target) -> Mapping[str, Version | None]:
        """The index as the pre-commit hook found it, if that was for this commit."""
        path = worktree_dir(self.repo) / "staged-in-turn"
        if not path.exists() or target.commit is None or target.commit != self.head:
            return {}
        listing = path.read_bytes().partition(b"\n")[2]
        path.unlink()
        return staged.parse(listing)

    def _seal_merge(self, made: Made, session: Session | None, book: Book) -> None:
        clone, commit = self.clone, made.commit
        parents = clone.objects.commit(commit).parents
        if self.records.about(commit, "change"):
            return
        frozen = [patch for patch in stopped.here(self.repo) if patch.merging in parents]
        made_from = [sources.of_commit(self.records, source) for source in made.sources]
        made_from += [sources.of_stopped(self.records, patch) for patch in frozen]
        origins = merges.resolved(clone, commit, made_from, "session" if session and not frozen else None)
        for path, (_, dirty) in book.earlier(path for path in origins if origins[path] == "session").items():
            if dirty == clone.trees.file(clone.objects.tree_of(commit), path):
                origins[path] = "pre-existing"
        target, patch = merges.patch_of(clone, self.lineage, commit, origins)
        assert patch.merge is not None
        if not (session or patch.merge.previous or any(source.receipts for source in made_from)):
            return

        evidence = Evidence(self.records, target)
        for source in made_from:
            evidence.add_source(source, None)
        # The lines that a merge brings keep the authors that they have in the branch's own receipts.
        branch = clone.history.between([patch.merge.other], [target.parent])
        receipts = [receipt for receipt in map(self.records.best, branch) if receipt]
        patch = self._attributed(evidence, patch, receipts, session, True, book)
        if not evidence.parts:
            # A merge made with no session open still needs a chain to stand on.
            evidence.add_session(self.aside())
        self.batch.add(evidence, patch)
        self._note_commit(target, None, evidence, session)
        for used_up in frozen:
            self.retire(used_up)

    def _note_commit(
        self, target: Target, found: Account | None, evidence: Evidence, session: Session | None
    ) -> None:
        made_from = found.sources if found else []
        for patch in (source.stopped for source in made_from if source.stopped):
            touched = {step.path for step in patch.steps} & target.diff.keys()
            patch = replace(patch, settled=patch.settled | touched)
            stopped.save(self.repo, patch)
            if found and found.is_whole(target) and not patch.unsettled:
                self.retire(patch)
        self.batch.replaced += [source.commit for source in made_from if source.commit]
        if session is None:
            return
        if session.id in evidence.parts:
            session.update(commit=target.commit)
        if evidence.pays_for_agent or session.tally.agent_commit in {
            source.commit for source in made_from
        } - {None}:
            session.update(
                agent_branch=self.repo.branch,
                agent_commit=target.commit,
                unclosed=bool(turns.running(self.repo)) or session.tally.unclosed,
            )

    def aside(self) -> Session:
        """A session for one statement, which no worktree has open."""
        return begin_aside(self.repo, self.records.policy.capture)

    def evidence_for(self, commit: str) -> Evidence:
        """For a statement about a commit that exists already, even at the edge of a shallow clone."""
        parsed = self.clone.objects.commit(commit)
        if all(map(self.clone.objects.has, parsed.parents)):
            return Evidence(self.records, Target.of(self.clone.trees, commit))
        return Evidence(self.records, Target(commit, parsed.parent, EMPTY_TREE, parsed.tree, {}))

    def add_gate_runs(self, commit: str, session: Session) -> bool:
        """Signs the session's gate runs for a commit, if the last one bears on it."""
        evidence = self.evidence_for(commit)
        evidence.add_session(session)
        last = evidence.gates[-1] if evidence.gates else None
        bears = last is not None and (last.tested != "stale" or last.result.changed_tracked_files)
        if bears:
            self.batch.add(evidence, None)
        return bears

    def add_chain(self, commit: str, session: Session) -> None:
        """Signs the session's chain and gate runs for a commit, whatever they say."""
        evidence = self.evidence_for(commit)
        evidence.add_session(session)
        self.batch.add(evidence, None)

    def add_events(self, commit: str, session: Session, shares: share.Shares) -> None:
        """Signs for a commit the events that came after it, so that they are in some receipt."""
        if self.clone.objects.is_commit(commit):
            evidence = self.evidence_for(commit)
            evidence.add_shares(session, shares)
            kept.note_paid(self.repo, shares.spans, session.tally.agent_branch, ())
            self.batch.add(evidence, None)

    def retire(self, patch: Stopped) -> None:
        """Drops a stopped patch that is wholly committed, once the receipts that hold it are stored."""
        self.batch.store()
        stopped.retire(self.repo, patch)

    def finish(self) -> None:
        """Stores the receipts that are still in hand."""
        self.batch.store()


def _author_of(session: Session, running: Sequence[turns.Turn]) -> AuthorOf:
    tally = session.tally
    if tally.lost_track or "no-hooks" in tally.gaps or not always_on.is_on(session.repo):
        return lambda _: UNKNOWN
    return partial(turns.author_of, running)
