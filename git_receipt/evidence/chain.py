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
    Time,
    digest,
    encode_plain,
    not_canonical,
    parse,
    parse_plain,
)
from git_receipt.evidence.events import PAYLOADS, Payload, Source


class Event(Data, frozen=True):
    session_id: SessionId
    sequence: Count
    type: str
    source: Source
    payload_sha256: Digest
    previous_event_sha256: Digest | None
    captured_at: Time


class Line(Data, frozen=True):
    # Raw, so that hashes are taken over the stored bytes.
    event: msgspec.Raw
    payload: msgspec.Raw


class Header(Data, frozen=True):
    previous_segment: Digest | None


class Head(Data, frozen=True):
    count: Count = 0
    sha256: Digest | None = None


class Entry(NamedTuple):
    event: Event
    payload: Payload
    sha256: str

    @property
    def head(self) -> Head:
        return Head(self.event.sequence + 1, self.sha256)


def extend(head: Head, session: str, source: Source, payload: Payload, at: str) -> tuple[bytes, Head]:
    """The line that follows `head`, and the new head."""
    body = encode_plain(payload)
    event = encode_plain(Event(session, head.count, payload.TYPE, source, digest(body), head.sha256, at))
    return _line(event, body) + b"\n", Head(head.count + 1, digest(event))


def _line(event: bytes, payload: bytes) -> bytes:
    return b'{"event":%b,"payload":%b}' % (event, payload)


def read_line(raw: bytes) -> Entry:
    line = parse(raw, Line, "an event")
    envelope, body = bytes(line.event), bytes(line.payload)
    if _line(envelope, body) != raw:
        raise not_canonical("an event")
    event = parse_plain(envelope, Event, "an event")
    if digest(body) != event.payload_sha256:
        raise BadEvidence("broken-chain", f"the payload of event {event.sequence} was altered")
    if event.type not in PAYLOADS:
        raise BadEvidence("malformed", f"event {event.sequence} has the unknown type {event.type!r}")
    return Entry(event, parse_plain(body, PAYLOADS[event.type], "an event's payload"), digest(envelope))


def segment(previous: str | None, lines: Sequence[bytes]) -> bytes:
    return b"".join([encode_plain(Header(previous)), b"\n", *lines])


def previous_segment(raw: bytes) -> str | None:
    return parse_plain(raw[: raw.find(b"\n")], Header, "a segment's header").previous_segment


def read_segment(raw: bytes, session: str, head: Head) -> Iterator[Entry]:
    """The segment's events, each checked to follow on from `head`."""
    count, last = head.count, head.sha256
    lines = raw.split(b"\n")
    if lines[-1] or len(lines) < 3:
        raise BadEvidence("broken-chain", "a segment is cut short")
    for line in lines[1:-1]:
        entry = read_line(line)
        event = entry.event
        if event.session_id != session:
            raise BadEvidence("broken-chain", f"event {event.sequence} is of another session")
        if event.sequence != count or event.previous_event_sha256 != last:
            raise BadEvidence("broken-chain", f"event {event.sequence} stands where event {count} should")
        count, last = count + 1, entry.sha256
        yield entry
