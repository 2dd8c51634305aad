"""The hash chain of a session, and the segments that it is stored in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence.canonical import (
    Count,
    Data,
    Digest,
    SessionId,
    Strict,
    Time,
    digest,
    encode_plain,
    is_canonical,
    not_canonical,
    parse,
    parse_plain,
)
from git_receipt.evidence.events import PAYLOADS, GateResult, Payload, SessionStart, Source, Unknown


class Event(Data, frozen=True):
    """A link of the chain. It holds the digests of its payload and of the event before it."""

    session_id: SessionId
    sequence: Count
    type: str
    source: Source
    payload_sha256: Digest
    previous_event_sha256: Digest | None
    captured_at: Time


class Line(Strict, frozen=True):
    """One line of a segment."""

    # Raw, so that hashes are taken over the stored bytes.
    event: msgspec.Raw
    payload: msgspec.Raw


class Header(Data, frozen=True):
    """The first line of a segment."""

    previous_segment: Digest | None


class Head(Data, frozen=True):
    """Where a chain ends: its length, and the digest of its last event."""

    count: Count = 0
    sha256: Digest | None = None


class Entry(NamedTuple):
    """An event as read, with its payload and its own digest."""

    event: Event
    payload: Payload
    sha256: str

    @property
    def head(self) -> Head:
        """The head of a chain that ends with this event."""
        return Head(self.event.sequence + 1, self.sha256)


def extend(head: Head, session: str, source: str, payload: Payload, at: str) -> tuple[bytes, Head]:
    """The line that follows `head`, and the new head."""
    body = encode_plain(payload)
    event = encode_plain(Event(session, head.count, payload.TYPE, source, digest(body), head.sha256, at))
    return _line(event, body) + b"\n", Head(head.count + 1, digest(event))


def _line(event: bytes, payload: bytes) -> bytes:
    return b'{"event":%b,"payload":%b}' % (event, payload)


def read_line(raw: bytes, extensible: bool = True) -> Entry:
    """One event, checked against its own digest. Format 1 is not `extensible`: it has no unknown type or field."""
    line = parse(raw, Line, "an event")
    envelope, body = bytes(line.event), bytes(line.payload)
    if _line(envelope, body) != raw:
        raise not_canonical("an event")
    event = parse_plain(envelope, Event, "an event", extensible)
    if digest(body) != event.payload_sha256:
        raise BadEvidence("broken-chain", f"the payload of event {event.sequence} was altered")
    return Entry(event, _payload(event, body, extensible), digest(envelope))


def _payload(event: Event, body: bytes, extensible: bool) -> Payload:
    kind = PAYLOADS.get(event.type)
    try:
        if kind is None:
            raise BadEvidence("malformed", f"event {event.sequence} has the unknown type {event.type!r}")
        return parse_plain(body, kind, "an event's payload", extensible)
    except BadEvidence:
        # A later release may add a type, or a value to a list. The two types that verdicts rest on must be read.
        if extensible and kind not in (SessionStart, GateResult) and is_canonical(body):
            return Unknown()
        raise


def segment(previous: str | None, lines: Sequence[bytes]) -> bytes:
    """A segment of these lines that follows the one whose digest is `previous`."""
    return b"".join([encode_plain(Header(previous)), b"\n", *lines])


def previous_segment(raw: bytes) -> str | None:
    """The digest of the segment before this one, or None for the first."""
    return parse_plain(raw[: raw.find(b"\n")], Header, "a segment's header", extensible=True).previous_segment


def read_segment(raw: bytes, session: str, head: Head, extensible: bool = True) -> Iterator[Entry]:
    """The segment's events, each checked to follow on from `head`."""
    count, last = head.count, head.sha256
    lines = raw.split(b"\n")
    if lines[-1] or len(lines) < 3:
        raise BadEvidence("broken-chain", "a segment is cut short")
    for line in lines[1:-1]:
        entry = read_line(line, extensible)
        event = entry.event
        if event.session_id != session:
            raise BadEvidence("broken-chain", f"event {event.sequence} is of another session")
        if event.sequence != count or event.previous_event_sha256 != last:
            raise BadEvidence("broken-chain", f"event {event.sequence} stands where event {count} should")
        count, last = count + 1, entry.sha256
        yield entry
