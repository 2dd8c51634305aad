"""Collects the sessions and gate runs that go into one receipt."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence import canonical, cost, manifest
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.cost import Spans
from git_receipt.evidence.manifest import Artifact, Coverage, GateRun, Inherited, Name, Tested
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.compare import Target
from git_receipt.record import always_on, damage, names
from git_receipt.record.sealing import share, tested
from git_receipt.record.sealing.records import Records
from git_receipt.record.sealing.share import Shares
from git_receipt.record.sealing.sources import Source
from git_receipt.record.session import MarkChain, Session
from git_receipt.verifier.layers.gates import weakest

SEGMENT_TYPE = "application/jsonl"
NO_AGENT = "no-agent-events"


class Part(NamedTuple):
    """One session's place in a receipt."""

    session: manifest.Session
    baseline: Baseline


class Evidence:
    """What stands behind one statement about `target`."""

    def __init__(self, records: Records, target: Target) -> None:
        self.records, self.target, self._clone = records, target, records.clone
        self.parts: dict[str, Part] = {}
        self.artifacts: dict[str, Artifact] = {}
        self.inherits: dict[Inherited, None] = {}
        self.names: dict[Name, None] = {}
        # What to note in the sessions once the statement is stored: the events paid for, and the marks taken.
        self.paid: dict[str, Spans] = {}
        self.marks: dict[MarkChain, Session] = {}
        self.pays_for_agent = False
        self._saw_agent = False
        self._gaps: dict[str, None] = {}
        self._gates: dict[tuple[str, int], GateRun] = {}

    def _add(self, part: Part, artifacts: Iterable[Artifact]) -> None:
        other = self.parts.get(part.session.id)
        if other:
            share = cost.joined([*part.session.share, *other.session.share])
            longest = max(part, other, key=lambda p: p.session.count)
            part = longest._replace(session=replace(longest.session, share=share))
        self.parts[part.session.id] = part
        self.artifacts |= {artifact.sha256: artifact for artifact in artifacts}

    def add_session(self, session: Session, share: Spans = (), has_agent: bool = True) -> None:
        """Its chain so far, with the cost of the events in `share`, and its gate runs."""
        cut, start, tally = session.journal.cut(), session.start, session.tally
        entry = manifest.Session(session.id, "", cut.segment, cut.head.sha256 or "", cut.head.count, share)
        events = Artifact("events", cut.segment, SEGMENT_TYPE, cut.size, "public")
        self._add(Part(entry, start.baseline), [start.detail, events])
        self._gaps |= dict.fromkeys(tally.gaps)
        if not tally.agents and start.baseline.dirty_count is not None and not always_on.is_on(session.repo):
            self._gaps[NO_AGENT] = None
        self._saw_agent |= has_agent and bool(tally.agents)
        if has_agent or not tally.automatic:
            self.names |= dict.fromkeys(names.of_session(session).values())
        self.add_runs(session)

    def add_shares(self, current: Session, shares: Shares) -> None:
        """The open session with its marks, and the others whose events this statement pays for."""
        for session_id, spans in shares.spans.items():
            self.add_session(Session(current.repo, session_id), spans, shares.has_agent)
            self.paid[session_id] = spans
        self.pays_for_agent |= shares.has_agent
        self._saw_agent |= shares.has_agent
        self._add_marks(current)

    def _add_marks(self, session: Session) -> None:
        for chain in filter(self._takes, session.tally.marks):
            self.marks[chain] = session
            if damage.is_whole(own := Session(session.repo, chain.session)):
                self.add_session(own, share.unpaid(own))

    def add_runs(self, session: Session) -> None:
        """The session's gate runs, each with how near it came to the target."""
        start, runs = session.start, session.runs()
        if runs:
            self._clone.objects.borrow(session.objects)
        products = {path: pair for run in runs for path, pair in run.products.items()}
        dirty = start.snapshot.changes | start.snapshot.hidden
        relations: dict[bytes, tuple[Tested, bool]] = {}
        for run in runs:
            files = canonical.encode_plain(
                [run.snapshot.head, run.snapshot.changes, run.snapshot.hidden, run.snapshot.skipped]
            )
            if files not in relations:
                relations[files] = tested.of_snapshot(
                    self._clone,
                    run.snapshot,
                    canonical.seconds(run.at),
                    dirty | run.earlier,
                    products,
                    self.target,
                )
            relation, extras = relations[files]
            relation = "stale" if run.result.changed_tracked_files else relation
            self.add_gate(GateRun(session.id, run.sequence, run.at, run.result, relation, extras))
            self.artifacts[run.output.sha256] = run.output

    def _takes(self, marks: MarkChain) -> bool:
        """Whether the target is on the branch where these marks were made, and is not from before them."""
        history, commit = self._clone.history, self.target.commit
        if commit is None or (commit != marks.head and history.contains(marks.head, commit)):
            return False
        if marks.branch is None:
            return marks.head in (commit, self.target.parent)
        return history.contains(self._clone.repo.resolve(f"refs/heads/{marks.branch}"), commit)

    def add_gate(self, run: GateRun) -> None:
        """Of two reports of one run, the nearer stands."""
        other = self._gates.get((run.session, run.sequence))
        if other is None or weakest(other.tested, run.tested) != run.tested:
            self._gates[run.session, run.sequence] = run

    def _add_receipt(self, receipt: Receipt, with_cost: bool) -> None:
        self.names |= dict.fromkeys(receipt.names)
        for session in receipt.manifest.sessions:
            entry = session if with_cost else replace(session, share=())
            self._add(Part(entry, receipt.baseline(session)), receipt.manifest.artifacts)

    def add_source(self, source: Source, previous: str | None) -> None:
        """The records that the target was made from. `previous` is the recorded commit before the target."""
        records = self.records
        siblings = records.about(previous, "change") if previous else []
        inherited = {link.receipt for sibling in siblings for link in sibling.manifest.inherits}
        for receipt in source.receipts:
            # Of the pieces of a split, only the first bears the cost.
            with_cost = receipt.id not in inherited
            self._add_receipt(receipt, with_cost)
            is_own = source.stopped is not None or records.is_own(receipt)
            self.inherits[Inherited(receipt.id, None if is_own else records.signer(receipt))] = None
            self.inherits |= dict.fromkeys(link for link in receipt.manifest.inherits if link.signer)
            coverage = receipt.manifest.coverage
            self._saw_agent |= coverage.level != "unavailable"
            # Work by hand under the agents' hooks is no gap. A stopped session may have had a log imported since.
            is_unwatched = not (receipt.is_by_hand or source.stopped)
            self._gaps |= dict.fromkeys(gap for gap in coverage.reasons if gap != NO_AGENT or is_unwatched)
            for session_id in source.stopped.sessions if source.stopped else ():
                if damage.is_whole(session := Session(self._clone.repo, session_id)):
                    signed, count = self.parts[session_id].session.count, session.journal.head().count
                    self.add_session(session, ((signed, count),) if with_cost and signed < count else ())
                    self._add_marks(session)
            if receipt.commit:
                self.add_gates_of(receipt.commit, stale_too=True, with_cost=with_cost)

    def add_gates_of(self, commit: str, stale_too: bool = False, with_cost: bool = False) -> None:
        """Runs and later events that were recorded here for another commit. Someone else's runs are theirs to sign."""
        statements = list(filter(self.records.is_own, self.records.about(commit)))
        relation: Tested = "stale"
        if any(statement.manifest.gates for statement in statements):
            relation = tested.of_tree(self._clone, statements[0].tree, commit, self.target)
        if relation == "stale" and not stale_too:
            return
        for statement in statements:
            is_addendum = statement.manifest.kind == "addendum"
            if statement.manifest.gates or is_addendum:
                self._add_receipt(statement, with_cost and is_addendum)
            for run in statement.manifest.gates:
                self.add_gate(replace(run, tested=weakest(run.tested, relation)))

    @property
    def coverage(self) -> Coverage:
        """How much of the agents' work was seen."""
        if not self._saw_agent:
            return Coverage("unavailable", tuple(dict.fromkeys([NO_AGENT, *self._gaps])))
        return Coverage("partial" if self._gaps else "full", tuple(self._gaps))

    @property
    def is_cost_known(self) -> bool:
        """Whether every request of the agents is in the chains. With no agent seen, the cost is zero."""
        loses_requests = any(
            gap.startswith(("log-", "no-usage", "payload-unreadable", "too-many-events", "state-damaged"))
            for gap in self._gaps
        )
        return not (self._saw_agent and loses_requests)

    @property
    def gates(self) -> tuple[GateRun, ...]:
        """Every run that counts or failed, and the last stale one of each name, to tell stale from never run."""
        runs = sorted(self._gates.values(), key=lambda run: (run.at, run.sequence))
        last = {(run.result.name, run.result.command): run for run in runs}.values()
        return tuple(run for run in runs if run.tested != "stale" or run.result.exit_code != 0 or run in last)
