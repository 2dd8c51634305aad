"""What a receipt's share of its sessions took."""

from collections.abc import Iterable, Iterator

from git_receipt.evidence import canonical, chain
from git_receipt.evidence.events import GateResult
from git_receipt.evidence.manifest import Cost, Session
from git_receipt.evidence.receipt import ArtifactReader, segments


def _recent(session: Session, read: ArtifactReader) -> Iterator[chain.Entry]:
    """Newest first, back to the event before the share. Older segments are never read."""
    floor = min((start for start, _ in session.share), default=session.count + 1) - 1
    for segment in segments(session.events, read) if session.share else ():
        for line in reversed(read(segment).split(b"\n")[1:-1]):
            entry = chain.read_line(line)
            yield entry
            if entry.event.sequence <= floor:
                return


def of(sessions: Iterable[Session], read: ArtifactReader) -> Cost:
    elapsed, gates = 0.0, 0
    for session in sessions:
        edges = {max(start - 1, 0) for start, _ in session.share} | {stop - 1 for _, stop in session.share}
        times: dict[int, float] = {}
        for event, payload, _ in _recent(session, read):
            if event.sequence in edges:
                times[event.sequence] = canonical.seconds(event.captured_at)
            if isinstance(payload, GateResult) and any(
                start <= event.sequence < stop for start, stop in session.share
            ):
                gates += payload.duration_ms
        elapsed += sum(max(0.0, times[stop - 1] - times[max(start - 1, 0)]) for start, stop in session.share)
    return Cost(None, None, None, round(elapsed * 1000), gates)
