"""The events behind a verdict, with whatever detail this clone can put to them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence import cost, events
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.receipt import Receipt
from git_receipt.report.events import describe
from git_receipt.report.text import safe
from git_receipt.store.reader import Store
from git_receipt.store.withheld import Withheld, content_of


class Row(Output, frozen=True):
    session: str
    sequence: int
    at: str
    type: str
    source: str
    summary: str
    payload: dict[str, Any]
    file: str | None
    # A gate's output, where it was disclosed or was recorded on this machine.
    output: str | None


class Replay(Output, frozen=True):
    # False if the events are only a claim: the receipt does not hold, or its signer is not trusted.
    verified: bool
    events: tuple[Row, ...]


class Timeline:
    """With `private`, it also reads what is withheld on this machine. A view that gets shared must not."""

    def __init__(self, store: Store, statements: Sequence[Receipt], private: bool = False) -> None:
        self._store, self._statements, self._private = store, statements, private

    @cached_property
    def _known(self) -> dict[str, object]:
        return {name.digest: name.content for statement in self._statements for name in statement.names}

    @cached_property
    def _kept(self) -> dict[str, bytes]:
        sessions = {session.id for statement in self._statements for session in statement.manifest.sessions}
        return {
            k: v
            for s in sessions
            if self._private
            for k, v in Withheld(self._store.repo, s).documents().items()
        }

    def reveal(self, sha256: str) -> object | None:
        if sha256 not in self._known:
            self._known[sha256] = None
            with suppress(BadEvidence):
                self._known[sha256] = content_of(self._kept.get(sha256) or self._store.artifact(sha256))
        return self._known[sha256]

    def row(self, entry: Entry) -> Row:
        event, payload, _ = entry
        file = (
            self.reveal(payload.path)
            if isinstance(payload, events.FileRead | events.FileWritten | events.FileObserved)
            else None
        )
        output = self.reveal(payload.output) if isinstance(payload, events.GateResult) else None
        summary, fields = describe(payload, self.reveal), msgspec.structs.asdict(payload)
        texts = (text if isinstance(text, str) else None for text in (file, output))
        return Row(
            event.session_id,
            event.sequence,
            event.captured_at,
            event.type,
            event.source,
            summary,
            fields,
            *texts,
        )

    def whole(self) -> Iterator[Entry]:
        """Each session from its start, as far as these statements reach."""
        pairs = [
            (session, statement) for statement in self._statements for session in statement.manifest.sessions
        ]
        furthest = {
            session.id: (session, statement)
            for session, statement in sorted(pairs, key=lambda pair: pair[0].count)
        }
        for name in dict.fromkeys(session.id for session, _ in pairs):
            session, statement = furthest[name]
            yield from statement.events(session)

    def shared(self, *types: str) -> list[Entry]:
        """Events of these types that belong to this work, and not to the session's other commits."""
        found = {
            (session.id, entry.event.sequence): entry
            for statement in self._statements
            for session in statement.manifest.sessions
            for entry in reversed(list(cost.recent(session, statement.read, *types)))
            if session.bears(entry.event.sequence) and entry.event.type in types
        }
        return list(found.values())


def render(replay: Replay) -> Iterator[str]:
    if not replay.verified:
        yield "UNVERIFIED: these events are only a claim. `git receipt verify` says why."
    session = None
    for row in replay.events:
        if row.session != session:
            session = row.session
            yield f"session {session}, {row.at[:10]} (UTC)"
        yield safe(f"{row.sequence:>5} {row.at[11:19]} {row.source:<8} {row.type:<14} {row.summary}".rstrip())
        yield from (f"{'':<15}| {safe(line)}" for line in (row.output or "").splitlines())
