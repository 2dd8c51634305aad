"""Turns one conversation's payloads and log records into events, and commits them with its memory."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from git_receipt.agents import conversation, facts, logs
from git_receipt.agents.calls import Calls, TimedEvent
from git_receipt.agents.conversation import Conversation
from git_receipt.agents.facts import Adapter, Fact, Json
from git_receipt.agents.prices import priced, public_name
from git_receipt.errors import BadEvidence
from git_receipt.evidence import canonical, events
from git_receipt.evidence.events import GapReason, Tokens
from git_receipt.record.names import Names
from git_receipt.record.session import Session
from git_receipt.store import files
from git_receipt.store.withheld import Batch


class Reader:
    """One pass over what is new in a conversation, which turns an adapter's facts into the session's events."""

    def __init__(self, session: Session, adapter: Adapter, name: str) -> None:
        self.session, self.adapter, self.name = session, adapter, name
        self._path = conversation.path(session.repo, name)
        saved = files.load(self._path, Conversation)
        self.new = saved is None
        self.state = saved or Conversation(adapter.name, os.urandom(16).hex())
        self._withheld = Batch(session.withheld)
        self._names = Names(session, self._withheld)
        self._calls = Calls(self.state, self._withheld, self._names)
        self._events: list[TimedEvent] = []
        self._usage: dict[str, tuple[str, str, Tokens]] = {}
        # How far into the log the first line that could not be read ends.
        self.first_fault: int | None = None
        self._until = "9999"
        # The spool files of this ingest.
        self.spooled: list[str] = []
        self.gaps = Counter[GapReason]()
        # After `save`: the sequence number of the last turn that began in this pass.
        self.turn_start: int | None = None

    @property
    def has_news(self) -> bool:
        """True if this pass has read token usage that is not saved yet."""
        return bool(self._usage)

    def tell(self, at: str, payload: events.Payload) -> None:
        """Queues an event for the session's journal."""
        self._events.append(TimedEvent(at, payload))

    def text(self, text: object) -> str | None:
        """Prompts and the model's words are not kept, even here."""
        if not isinstance(text, str):
            return None
        return self._withheld.keep(
            {"text": canonical.digest((self.state.salt + text).encode(errors="replace"))}
        )

    def take(self, fact: Fact, channel: str, at: str, cwd: str) -> None:
        """Queues the events that one fact of the adapter's gives."""
        if not isinstance(getattr(fact, "id", None), str | None):
            raise TypeError("an id is not text")
        if isinstance(fact, facts.Proposed):
            self._calls.proposed(fact, channel, at, cwd)
        elif isinstance(fact, facts.Finished):
            self._calls.finished(fact, channel, at, cwd)
        elif isinstance(fact, facts.Decided):
            self._calls.decided(fact, channel, at)
        elif isinstance(fact, facts.Asked):
            self._calls.asked(fact, at)
        elif isinstance(fact, facts.Usage):
            self._count(fact, at)
        elif isinstance(fact, facts.Missing):
            self.gaps[fact.reason] += 1
        elif isinstance(fact, facts.Subagent) and self.first_sight(repr(fact).encode(errors="replace")):
            self.tell(at, events.SubagentStart() if fact.started else events.SubagentStop())

    def first_sight(self, data: bytes) -> bool:
        """True unless the conversation showed these bytes lately, as when a hook and the log report one thing."""
        digest = canonical.digest(self.state.salt.encode() + data)[:16]
        is_new = digest not in self.state.seen[-100:]
        if is_new:
            self.state.seen.append(digest)
        return is_new

    def _count(self, fact: facts.Usage, at: str) -> None:
        state, model = self.state, public_name(fact.model)
        if fact.id is None and state.since:
            return
        # A request can be logged again with fuller counts, and a total covers the requests before it.
        more = fact.tokens.checked().beyond(
            state.requests.get(fact.id, Tokens()) if fact.id else state.totals.get(model, Tokens())
        )
        if more != Tokens():
            key = str(fact.id or len(self._usage))
            if fact.id:
                state.requests[key] = state.requests.get(key, Tokens()).plus(more)
                state.model = model
            state.totals[model] = state.totals.get(model, Tokens()).plus(more)
            self._usage[key] = (at, model, self._usage[key][2].plus(more) if key in self._usage else more)

    def read_log(self, final: bool) -> None:
        """`final` means that the agent has stopped writing, so an unfinished line is a cut."""
        log = Path(self.state.log or "")
        try:
            main = self.state.model
            for path in sorted(self.adapter.sublogs(log)) if log.name else ():
                self._read(path, final)
            self.state.model = main
            self._read(log, final)
        except (OSError, ValueError):
            self.gaps["log-missing"] += 1
            return
        if not self.state.totals and (self.state.calls or final) and not self.state.since:
            self.gaps["log-format"] += 1

    def read_skipped(self) -> None:
        """The start of a log, which was passed over as earlier work until someone asked for it."""
        state = self.state
        self._until, state.since, state.offsets = state.since, "", {}
        self.read_log(final=True)

    def _read(self, path: Path, final: bool) -> None:
        key, at = canonical.digest(os.fsencode(path.name + self.name))[:16], canonical.timestamp()
        if not path.is_file():
            raise FileNotFoundError(path)
        with path.open("rb") as file:
            offset = self.state.offsets.get(key, 0)
            if offset > os.fstat(file.fileno()).st_size:
                self.gaps["log-cut-off"] += 1
                return
            file.seek(offset)
            for record in logs.records(file):
                if isinstance(record, dict):
                    at = self._record(record, at)
                elif final or record != "log-cut-off":
                    self.gaps[record] += 1
                if self.gaps and self.first_fault is None:
                    self.first_fault = file.tell() + (record == "log-cut-off")
            self.state.offsets[key] = file.tell()

    def _record(self, record: Json, at: str) -> str:
        try:
            memory = dict(self.state.memory)
            found = list(self.adapter.from_log(record, memory))
            self.state.memory = msgspec.convert(memory, dict[str, str | None])
            with suppress(*logs.UNEXPECTED):
                at = canonical.time_of(record["timestamp"]) if found else at
            for fact in found if self.state.since <= at < self._until else ():
                self.take(fact, "log", at, str(record.get("cwd", "")))
        except logs.UNEXPECTED:
            self.gaps["log-format"] += 1
        return at

    def _fits(self, payload: events.Payload) -> bool:
        """One event that a verifier would refuse would cost the session every receipt."""
        try:
            canonical.parse(canonical.encode_plain(payload), type(payload), "an event")
        except BadEvidence:
            self.gaps["log-format"] += 1
            return False
        return True

    def save(self, turn_over: bool) -> int:
        """Returns how many events it added."""
        usage = [TimedEvent(at, priced(model, tokens, at)) for at, model, tokens in self._usage.values()]
        ready = sorted(
            [*self._events, *usage, *self._calls.take_events(turn_over, canonical.timestamp())],
            key=lambda item: item[0],
        )
        ready = [item for item in ready if self._fits(item[1])]
        room = self.session.journal.room()
        ready, dropped = ready[:room], len(ready[room:])
        self.gaps += Counter[GapReason]({"too-many-events": dropped})
        # First, since saying them twice after a crash does no harm.
        tally = self.session.tally
        for reason, count in self.gaps.items():
            if reason not in tally.gaps:
                self.session.gap(reason, count, self.adapter.name)
        self.session.journal.recover()
        first = self.session.journal.head().count
        starts = [
            number
            for number, (_, payload) in enumerate(ready, first)
            if isinstance(payload, events.TurnStart)
        ]
        self.turn_start = starts[-1] if starts else None
        if ready:
            self.session.update(
                agents=tuple(dict.fromkeys([*tally.agents, self.adapter.name])),
                turns=(*(start for start in tally.turns if start < first), *starts),
                agents_until=first + len(ready),
            )
        self._withheld.save()
        self._names.save()
        source = self.adapter.name
        self.state.spooled = self.spooled
        state = msgspec.json.encode(conversation.trimmed(self.state))
        self.session.journal.extend_with(((source, payload, at) for at, payload in ready), self._path, state)
        return len(ready)
