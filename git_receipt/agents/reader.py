"""Turns one conversation's payloads and log records into events, and commits them with its memory."""

import copy
import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from git_receipt.agents import claiming, conversation, facts, late_totals, logs, registry, subagents
from git_receipt.agents.books import Books, Entry
from git_receipt.agents.calls import Calls, TimedEvent
from git_receipt.agents.conversation import Conversation
from git_receipt.agents.facts import Adapter, Fact
from git_receipt.agents.itinerary import Itinerary
from git_receipt.agents.prices import public_name
from git_receipt.agents.registry import Registry
from git_receipt.agents.tail import Tail
from git_receipt.agents.witness import Witness
from git_receipt.agents.words import Words
from git_receipt.errors import BadEvidence
from git_receipt.evidence import canonical, events
from git_receipt.evidence.events import GapReason
from git_receipt.record.names import Names
from git_receipt.record.session import Session
from git_receipt.store import files
from git_receipt.store.withheld import Batch


def _check(fact: Fact) -> None:
    """Raises TypeError or ValueError if a field that is saved or counted has the wrong type."""
    for field in ("id", "model", "name", "tier", "subagent", "log", "call"):
        if not isinstance(getattr(fact, field, None), str | None):
            raise TypeError(f"the {field} is not text")
    if isinstance(fact, facts.Usage):
        public_name(fact.model)
        fact.tokens.checked()
    elif isinstance(fact, facts.Totals):
        for tokens in fact.models.values():
            tokens.checked()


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
        self._witness = Witness(self.state.witnessed, os.fspath(session.repo.worktree))
        self._calls = Calls(self.state, self._withheld, self._names, self._witness)
        self.words = Words(session, self.state, self._withheld, self.unread)
        self._events: list[TimedEvent] = []
        self.gaps = Counter[GapReason]()
        self._registry = Registry(name, session.repo.git_dir, self.state.round)
        self._books = Books(self.state, name, self._registry, self.gaps)
        self._tail = Tail(self.state, adapter, name, self.gaps)
        # The usage that hooks have reported.
        self._reported: list[Entry] = []
        self._has_read = False
        # Known once this pass has asked for the log.
        self._itinerary: Itinerary | None = None
        # Someone has asked for the log here, so all that is unclaimed counts, wherever the turns went.
        self.is_import = False
        self._until = "9999"
        # The spool files of this ingest.
        self.spooled: list[str] = []
        # After `save`: the sequence number of the last turn that began in this pass.
        self.turn_start: int | None = None

    @property
    def has_news(self) -> bool:
        """True if this pass has read token usage that is not saved yet."""
        return self._books.has_news

    @property
    def first_fault(self) -> int | None:
        """How far into the log the first line that could not be read ends."""
        return self._tail.first_fault

    @property
    def counted_elsewhere(self) -> int:
        """How many requests of this pass another worktree or conversation has counted."""
        return len(self._books.elsewhere)

    def tell(self, at: str, payload: events.Payload) -> None:
        """Queues an event for the session's journal."""
        self._events.append(TimedEvent(at, payload))
        if isinstance(payload, events.TurnStart) and not self.adapter.log_pattern:
            self._close_turn()
            self.state.awaits_usage = True

    def unread(self) -> list[Fact]:
        """Looks ahead in the main log for its models, prompts and words, and takes none of it in."""
        found: list[Fact] = []
        with suppress(OSError, *logs.UNEXPECTED):
            tail = Tail(copy.deepcopy(self.state), self.adapter, self.name, Counter())
            kinds = facts.Model | facts.Usage | facts.Prompted | facts.Spoke
            for logged in tail.read(Path(self.state.log or ""), final=False):
                if isinstance(logged.fact, kinds):
                    found.append(logged.fact)
        return found

    def take(self, fact: Fact, channel: str, at: str, cwd: str) -> None:
        """Queues the events that one fact of a hook's gives."""
        _check(fact)
        # A client that runs two sets of hooks gives its answer twice.
        is_new = not isinstance(fact, facts.TurnEnd) or self.first_sight(self._turn_key(fact))
        if is_new and channel != "log":
            claiming.from_hook(self.state, self._witness, fact, at)
        if isinstance(fact, facts.Totals) and Itinerary(self.name, self.session.repo.worktree).has_left:
            # A hook's requests were shared out among worktrees, so this one cannot tell what the total adds.
            return
        if isinstance(fact, facts.Usage | facts.Totals):
            self.state.awaits_usage = False
            self._reported.append(Entry(fact, at, self.name))
        elif isinstance(fact, facts.Proposed):
            self._calls.proposed(fact, channel, at, cwd)
        elif isinstance(fact, facts.Finished):
            self._calls.finished(fact, channel, at, cwd)
        elif isinstance(fact, facts.Decided):
            self._calls.decided(fact, channel, at)
        elif isinstance(fact, facts.Asked):
            self._calls.asked(fact, at)
        elif isinstance(fact, facts.Missing):
            self.gaps[fact.reason] += 1
        elif isinstance(fact, facts.Ended):
            self.state.awaits_total = fact.total_follows
        elif isinstance(fact, facts.Model):
            self.state.model = public_name(fact.name)
        elif isinstance(fact, facts.Delegated):
            subagents.expect(self.state, fact)
        elif isinstance(fact, facts.Subagent) and self.first_sight(repr(fact).encode(errors="replace")):
            self.tell(at, events.SubagentStart() if fact.started else events.SubagentStop())

    def _turn_key(self, end: facts.TurnEnd) -> bytes:
        newest = self.state.calls[-1].name if self.state.calls else ""
        return f"{newest} {end.answer}".encode(errors="replace")

    def first_sight(self, data: bytes) -> bool:
        """True unless the conversation showed these bytes lately, as when a hook and the log report one thing."""
        digest = canonical.digest(self.state.salt.encode() + data)[:16]
        is_new = digest not in self.state.seen[-100:]
        if is_new:
            self.state.seen.append(digest)
        return is_new

    def read_log(self, final: bool) -> None:
        """`final` means that the agent has stopped writing, so an unfinished line is a cut."""
        state = self.state
        self._itinerary = itinerary = Itinerary(self.name, self.session.repo.worktree)
        if not self.adapter.log_pattern:
            return
        if self.is_import:
            itinerary.trips.clear()
            # The log may be of a copy of the project in another folder.
            self._witness.root = ""
        log = Path(state.log or "")
        size = late_totals.size_of(log)
        in_main_log = self._read(log, final, None, itinerary)
        if in_main_log is None:
            return
        in_sublogs: list[Entry] = []
        for subagent, path in subagents.logs(state, self.adapter, log, self.name):
            in_sublogs += self._read(path, final, subagent, itinerary) or []
        entries = subagents.merged(state, in_main_log, in_sublogs)
        self._books.enter(entries, lambda at: state.since <= at < self._until and itinerary.pays(at))
        self._has_read = True
        if in_main_log and isinstance(in_main_log[-1].fact, facts.Totals):
            state.awaits_total = False
        if state.awaits_total:
            late_totals.expect(self.session.repo, self.name, self.adapter.name, log, size)
        if not state.requests and not state.totals and (state.calls or final) and not state.since:
            self.gaps["log-format"] += 1

    def read_skipped(self) -> None:
        """The start of a log, which was passed over as earlier work until someone asked for it."""
        state, later = self.state, copy.deepcopy(self.state)
        self._until, state.since, state.offsets, state.memories = state.since, "", {}, {}
        state.requests, state.not_ours, state.totals, state.carried, state.copied = {}, {}, {}, {}, {}
        self.read_log(final=True)
        # The books go on from the end of the log, where the first reading left them.
        state.requests, state.not_ours, state.totals = later.requests, later.not_ours, later.totals
        state.carried, state.carried_to, state.copied = later.carried, later.carried_to, later.copied
        state.model, state.last_request = later.model, later.last_request

    def _read(self, path: Path, final: bool, subagent: str | None, trips: Itinerary) -> list[Entry] | None:
        """Takes in what is new in one log, but for its usage, which it returns. None if it cannot be read."""
        entries = []
        try:
            for logged in self._tail.read(path, final, subagent):
                fact, stamp = logged.fact, logged.at if logged.dated else self.name
                try:
                    _check(fact)
                    if isinstance(fact, facts.Usage | facts.Totals):
                        entries.append(Entry(fact, logged.at, stamp))
                        continue
                    is_ours = self._belongs_here(fact, logged.at, stamp, trips)
                    claiming.from_log(self.state, self._witness, fact, logged.at, is_ours)
                    if is_ours:
                        self.take(fact, "log", logged.at, logged.cwd)
                    elif isinstance(fact, facts.Delegated):
                        subagents.note(self.state, fact.id)
                except logs.UNEXPECTED:
                    self.gaps["log-format"] += 1
        except (OSError, ValueError):
            self.gaps["log-missing"] += 1
            return None
        return entries

    def _belongs_here(self, fact: Fact, at: str, stamp: str, itinerary: Itinerary) -> bool:
        """Whether a fact in the log is this worktree's to record. A call that is, it claims."""
        is_in_time = self.state.since <= at < self._until
        if isinstance(fact, facts.Proposed):
            key = registry.key("call", fact.id or "", stamp, fact.tool.command)
            is_ours = self._calls.knows(fact.id) or (
                is_in_time and itinerary.has_call(fact, at) and self._registry.holder(key) == "nobody"
            )
            if is_ours:
                self._registry.claim(key)
            return is_ours
        if isinstance(fact, facts.Finished | facts.Decided):
            return self._calls.knows(fact.id)
        if isinstance(fact, facts.Delegated) and fact.call:
            return self._calls.knows(fact.call)
        return is_in_time or isinstance(fact, facts.Model)

    def _close_turn(self) -> None:
        self.gaps["no-usage"] += self.state.awaits_usage
        self.state.awaits_usage = False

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
        self._books.enter(self._reported, pays=lambda _: True)
        if turn_over:
            self._close_turn()
        if turn_over and self._has_read:
            self.gaps["log-missing"] += subagents.give_up(self.state)
        self.state.round += self._registry.has_claimed
        usage = self._books.events(files.state_dir(self.session.repo) / "rates.json")
        ready = [*self._events, *usage, *self._calls.take_events(turn_over, canonical.timestamp())]
        if self._itinerary:
            ready += claiming.claims(self.session, self.state, self._witness, self._itinerary, turn_over)
        ready.sort(key=lambda item: item.at)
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
        starts = {
            number: payload
            for number, (_, payload) in enumerate(ready, first)
            if isinstance(payload, events.TurnStart)
        }
        self.turn_start = max(starts, default=None)
        self.words.save(starts)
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
