"""Layer 2: every artifact is there and unaltered, and each chain runs unbroken to its signed head."""

from typing import NamedTuple

from git_receipt.errors import BadEvidence
from git_receipt.evidence import chain, limits
from git_receipt.evidence.events import CheckRun, Claim, GateResult, Payload
from git_receipt.evidence.manifest import Session
from git_receipt.evidence.patch import in_order
from git_receipt.evidence.receipt import Receipt, segments


class Chain(NamedTuple):
    """What a chain amounts to, up to the end of one segment."""

    head: chain.Head
    first: Payload | None
    gates: dict[int, tuple[str, GateResult]]
    # Agents' runs of checks, and their claims.
    checks: dict[int, chain.Entry]


class Integrity:
    """Checks receipts against their artifacts, and remembers the work."""

    def __init__(self) -> None:
        # A segment's name fixes all before it, so a session's receipts share the work.
        self._chains: dict[tuple[str, str, bool], Chain] = {}
        self._intact: set[Receipt] = set()

    def check(self, receipt: Receipt) -> None:
        """Raises BadEvidence unless the receipt's artifacts and chains are as it lists them."""
        if receipt in self._intact:
            return
        manifest = receipt.manifest
        for artifact in manifest.artifacts:
            if artifact.redaction == "public":
                receipt.artifact(artifact.sha256)
        _, changes = receipt.names, receipt.patch.changes
        if changes != in_order(changes) or len({change.path for change in changes}) != len(changes):
            raise BadEvidence("malformed", "the patch's paths are out of order or repeated")
        chains = {session.id: self.chain(receipt, session) for session in manifest.sessions}
        cited = {receipt.baseline(s).detail for s in manifest.sessions} | {
            run.result.output for run in manifest.gates
        }
        if not cited <= {artifact.sha256 for artifact in manifest.artifacts}:
            raise BadEvidence(
                "unlisted-artifact", "withheld detail that the receipt cites is not among its artifacts"
            )
        for run in manifest.gates:
            if run.session not in chains or chains[run.session].gates.get(run.sequence) != (
                run.at,
                run.result,
            ):
                raise BadEvidence("broken-chain", f"gate {run.result.name} does not agree with its event")
        self._intact.add(receipt)

    def chain(self, receipt: Receipt, session: Session) -> Chain:
        """Reads a session's chain. Raises BadEvidence unless it ends at the signed head."""
        receipt.artifact(session.events)
        receipt.baseline(session)
        if session.count > limits.SESSION_EVENTS:
            raise BadEvidence("too-large", f"the session has over {limits.SESSION_EVENTS} events")
        extensible = receipt.manifest.extensible
        known, unread = Chain(chain.Head(), None, {}, {}), []
        for segment in segments(session.events, receipt.read):
            if (session.id, segment, extensible) in self._chains:
                known = self._chains[session.id, segment, extensible]
                break
            unread.append(segment)
        for segment in reversed(unread):
            first, gates, checks = known.first, {}, {}
            for entry in chain.read_segment(receipt.read(segment), session.id, known.head, extensible):
                first = first or entry.payload
                if isinstance(entry.payload, GateResult):
                    gates[entry.event.sequence] = (entry.event.captured_at, entry.payload)
                elif isinstance(entry.payload, CheckRun | Claim):
                    checks[entry.event.sequence] = entry
            gates = known.gates | gates if gates else known.gates
            known = Chain(entry.head, first, gates, known.checks | checks if checks else known.checks)
            self._chains[session.id, segment, extensible] = known
        if known.head != chain.Head(session.count, session.head):
            detail = f"the chain has {known.head.count} events and does not end at the signed head of {session.count}"
            raise BadEvidence("broken-chain", detail)
        if any(not start < stop <= session.count for start, stop in session.share):
            raise BadEvidence("broken-chain", "the receipt claims events that its chain lacks")
        return known
