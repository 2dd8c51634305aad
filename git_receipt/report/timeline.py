"""The events behind a verdict, with whatever detail this clone can put to them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence import cost, events, turns
from git_receipt.evidence.canonical import Output
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.manifest import Session
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.receipt import Receipt
from git_receipt.report.detail import Unread, digests
from git_receipt.report.events import describe
from git_receipt.report.private import Private
from git_receipt.report.text import safe, safe_lines
from git_receipt.store.reader import Store
from git_receipt.store.withheld import Withheld, content_of, text_of


class Cite(Output, frozen=True, omit_defaults=True):
    """A signed field of a receipt, or an event of a session."""

    receipt: str | None = None
    field: str | None = None
    session: str | None = None
    sequence: int | None = None

    @classmethod
    def of(cls, entry: Entry) -> "Cite":
        """The citation of this event."""
        return cls(session=entry.event.session_id, sequence=entry.event.sequence)

    @property
    def anchor(self) -> str:
        """Its id on a page."""
        return f"e-{self.session}-{self.sequence}" if self.session else f"r-{self.receipt}-{self.field}"

    def __str__(self) -> str:
        if self.session:
            return f"{self.session[:8]}#{self.sequence}"
        return f"{(self.receipt or '')[:8]}:{self.field}"


class Row(Output, frozen=True):
    """One event, with a summary in words."""

    session: str
    sequence: int
    at: str
    type: str
    source: str
    summary: str
    payload: dict[str, Any]
    file: str | None
    # A gate's output, where it was disclosed, was recorded on this machine or was sent to this reader.
    output: str | None
    # A prompt, an answer or a command. Only `replay` gives it, to someone who can read it.
    text: str | msgspec.UnsetType = msgspec.UNSET

    @property
    def cite(self) -> Cite:
        """The citation of this event."""
        return Cite(session=self.session, sequence=self.sequence)


class Replay(Output, frozen=True):
    """What `replay --json` prints."""

    # False if the events are only a claim: the receipt does not hold, or its signer is not trusted.
    verified: bool
    events: tuple[Row, ...]
    # The encrypted detail of these events that this person cannot read.
    unread: tuple[Unread, ...]


class Timeline:
    """With `private`, it also reads what is withheld here or encrypted. A view that gets shared must not."""

    def __init__(self, store: Store, statements: Sequence[Receipt], private: Private | None = None) -> None:
        self._store, self._statements, self._private = store, statements, private

    @cached_property
    def _revealed(self) -> dict[str, object]:
        return {name.digest: name.content for statement in self._statements for name in statement.names}

    @cached_property
    def _withheld(self) -> dict[str, bytes]:
        documents: dict[str, bytes] = {}
        if self._private:
            for session in {s.id for statement in self._statements for s in statement.manifest.sessions}:
                documents |= Withheld(self._store.repo, session).documents()
        return documents

    def reveal(self, sha256: str) -> object | None:
        """The content behind a salted digest, or None if this view may not or cannot read it."""
        if sha256 not in self._revealed:
            self._revealed[sha256] = None
            with suppress(BadEvidence):
                self._revealed[sha256] = content_of(
                    self._withheld.get(sha256) or self._store.artifact(sha256)
                )
        return self._revealed[sha256]

    @cached_property
    def _turns(self) -> dict[Cite, turns.Turn]:
        return {Cite.of(entry): turn for turn in turns.of(self.whole()) for entry in turn.entries}

    def filed_under(self, entry: Entry) -> TurnId:
        """The turn whose encrypted files would hold the event's detail. A gate's result stands for itself."""
        turn = self._turns.get(Cite.of(entry))
        if turn and not isinstance(entry.payload, events.GateResult):
            return turn.id
        return TurnId(entry.event.session_id, entry.event.sequence)

    def signed(self, entries: Iterable[Entry]) -> dict[TurnId, list[str]]:
        """For each turn or gate run of which these events have detail, the digests of all of its documents."""
        found: dict[TurnId, list[str]] = {}
        for entry in entries:
            if digests([entry]) and (id := self.filed_under(entry)) not in found:
                turn = self._turns.get(Cite(session=id.session, sequence=id.sequence))
                found[id] = digests(turn.entries if turn and turn.id == id else [entry])
        return found

    def row(self, entry: Entry) -> Row:
        """The event, with whatever detail can be revealed."""
        event, payload, _ = entry
        file = output = text = None
        if self._private and (digest := turns.private_digest(payload)):
            turn = self.filed_under(entry)
            self._revealed[digest] = self._private.content(turn.session, digest, turn.sequence)
            text = None if isinstance(payload, events.GateResult) else text_of(self._revealed[digest])
        if isinstance(payload, events.FileRead | events.FileWritten | events.FileObserved):
            file = self.reveal(payload.path)
        elif isinstance(payload, events.GateResult):
            output = self.reveal(payload.output)
        return Row(
            event.session_id,
            event.sequence,
            event.captured_at,
            event.type,
            event.source,
            describe(payload, self.reveal),
            msgspec.to_builtins(payload),
            file if isinstance(file, str) else None,
            output if isinstance(output, str) else None,
            msgspec.UNSET if text is None else text,
        )

    def whole(self) -> Iterator[Entry]:
        """Each session from its start, as far as these statements reach."""
        furthest: dict[str, tuple[Session, Receipt]] = {}
        for statement in self._statements:
            for session in statement.manifest.sessions:
                if session.id not in furthest or session.count >= furthest[session.id][0].count:
                    furthest[session.id] = (session, statement)
        for session, statement in furthest.values():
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
    """A line for each event, under a heading for each session."""
    if not replay.verified:
        yield "UNVERIFIED: these events are only a claim. `git receipt verify` says why."
    session = None
    for row in replay.events:
        if row.session != session:
            session = row.session
            yield f"session {session}, {row.at[:10]} (UTC)"
        yield safe(f"{row.sequence:>5} {row.at[11:19]} {row.source:<8} {row.type:<14} {row.summary}".rstrip())
        # A command is in its summary already.
        words = row.text if row.type in (events.TurnStart.TYPE, events.TurnEnd.TYPE) else None
        yield from (f"{'':<15}| {line}" for line in safe_lines(row.output or words or ""))
    yield from (safe(unread.sentence) for unread in replay.unread)
