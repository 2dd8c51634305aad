"""Collects the sessions and gate runs that go into one receipt."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence import canonical, cost, manifest
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.manifest import Artifact, Coverage, GateRun, Inherited, Name, Tested
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.compare import Target
from git_receipt.record import names
from git_receipt.record.sealing import tested
from git_receipt.record.sealing.sources import Source, Sources
from git_receipt.record.session import MarkChain, Session
from git_receipt.verifier.layers.gates import weakest

SEGMENT_TYPE = "application/jsonl"
NO_AGENT = "no-agent-events"


class Part(NamedTuple):
    session: manifest.Session
    baseline: Baseline


class Evidence:
    def __init__(self, known: Sources, target: Target) -> None:
        self.known, self.target, self._clone = known, target, known.clone
        self.parts: dict[str, Part] = {}
        self.artifacts: dict[str, Artifact] = {}
        self.inherits: dict[Inherited, None] = {}
        self.gaps: dict[str, None] = {}
        self.names: dict[Name, None] = {}
        self.saw_agent = False
        # What the lines are attributed from.
        self.sources: list[Source] = []
        self.watching: Session | None = None
        # The marks that this takes, and the session that each was made in.
        self.marks: dict[MarkChain, Session] = {}
        self._gates: dict[tuple[str, int], GateRun] = {}

    def _add(self, part: Part, artifacts: Iterable[Artifact]) -> None:
        other = self.parts.get(part.session.id)
        if other:
            share = cost.joined([*part.session.share, *other.session.share])
            longest = max(part, other, key=lambda p: p.session.count)
            part = longest._replace(session=replace(longest.session, share=share))
        self.parts[part.session.id] = part
        self.artifacts |= {artifact.sha256: artifact for artifact in artifacts}

    def add_session(self, session: Session, share: bool) -> None:
        """Its chain so far, and its gate runs. With `share`, the cost of the events that no receipt has yet."""
        cut, start, tally = session.journal.cut(), session.start, session.tally
        spans = ((tally.shared, cut.head.count),) if share and tally.shared < cut.head.count else ()
        entry = manifest.Session(session.id, "", cut.segment, cut.head.sha256 or "", cut.head.count, spans)
        self._add(
            Part(entry, start.baseline),
            [start.detail, Artifact("events", cut.segment, SEGMENT_TYPE, cut.size, "public")],
        )
        self.gaps |= dict.fromkeys(
            [*tally.gaps, *([] if tally.agents or start.baseline.dirty_count is None else [NO_AGENT])]
        )
        self.saw_agent |= bool(tally.agents)
        self.names |= dict.fromkeys(names.of_session(session).values())
        for chain in tally.marks:
            if share and self._takes(chain):
                self.marks[chain] = session
                self.add_session(Session(session.repo, chain.session), share=True)
        self.add_runs(session)

    def add_runs(self, session: Session) -> None:
        """The session's gate runs, each with how near it came to the target."""
        start = session.start
        self._clone.objects.borrow(session.objects)
        runs = session.runs()
        products = {path: pair for run in runs for path, pair in run.products.items()}
        dirty = start.snapshot.changes | start.snapshot.hidden
        relations: dict[bytes, tuple[Tested, bool]] = {}
        for run in runs:
            files = canonical.encode_plain(
                [run.snapshot.head, run.snapshot.changes, run.snapshot.hidden, run.snapshot.skipped]
            )
            if files not in relations:
                relations[files] = tested.of_snapshot(self._clone, run.snapshot, dirty, products, self.target)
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
        other = self._gates.get((run.session, run.sequence))
        if other is None or weakest(other.tested, run.tested) != run.tested:
            self._gates[run.session, run.sequence] = run

    def _add_receipt(self, receipt: Receipt, share: bool) -> None:
        self.names |= dict.fromkeys(receipt.names)
        for session in receipt.manifest.sessions:
            entry = session if share else replace(session, share=())
            self._add(Part(entry, receipt.baseline(session)), receipt.manifest.artifacts)

    def add_source(self, source: Source, previous: str | None) -> None:
        receipt, store = source.receipt, self._clone.store
        if receipt is None:
            return
        self.sources.append(source)
        # Of the pieces of a split, only the first bears the cost.
        siblings = store.about(previous, "change") if previous else []
        first = not any(link.receipt == receipt.id for other in siblings for link in other.manifest.inherits)
        self._add_receipt(receipt, share=first)
        own = source.stopped is not None or store.sealed_here(receipt)
        self.inherits[Inherited(receipt.id, None if own else self.known.signer(receipt))] = None
        self.inherits |= dict.fromkeys(link for link in receipt.manifest.inherits if link.signer)
        coverage = receipt.manifest.coverage
        # A stopped session may have had a log imported since.
        self.gaps |= dict.fromkeys(r for r in coverage.reasons if r != NO_AGENT or not source.stopped)
        self.saw_agent |= coverage.level != "unavailable"
        for session in source.stopped.sessions if source.stopped else ():
            self.add_session(Session(self._clone.repo, session), share=first)
        if receipt.commit:
            self.add_gates_of(receipt.commit, stale_too=True, share=first)

    def add_gates_of(self, commit: str, stale_too: bool = False, share: bool = False) -> None:
        """Runs that were recorded here for another commit. Someone else's runs are theirs to sign."""
        store = self._clone.store
        statements = [r for r in store.about(commit) if store.sealed_here(r)]
        ran = any(statement.manifest.gates for statement in statements)
        relation: Tested = (
            tested.of_tree(self._clone, self._clone.objects.tree_of(commit), commit, self.target)
            if ran
            else "stale"
        )
        for statement in statements if stale_too or relation != "stale" else ():
            if statement.manifest.gates or statement.manifest.kind == "addendum":
                self._add_receipt(statement, share and statement.manifest.kind == "addendum")
            for run in statement.manifest.gates:
                self.add_gate(replace(run, tested=weakest(run.tested, relation)))

    @property
    def coverage(self) -> Coverage:
        if not self.saw_agent:
            return Coverage("unavailable", tuple(dict.fromkeys([NO_AGENT, *self.gaps])))
        return Coverage("partial" if self.gaps else "full", tuple(self.gaps))

    @property
    def counted(self) -> bool:
        """Whether every request of the agents is in the chains."""
        return self.saw_agent and not any(
            reason.startswith(("log-", "too-many-events", "state-damaged")) for reason in self.gaps
        )

    @property
    def gates(self) -> tuple[GateRun, ...]:
        """Every run that counts or failed, and the last stale one of each name, to tell stale from never run."""
        runs = sorted(self._gates.values(), key=lambda run: (run.at, run.sequence))
        last = {(run.result.name, run.result.command): run for run in runs}.values()
        return tuple(run for run in runs if run.tested != "stale" or run.result.exit_code != 0 or run in last)
