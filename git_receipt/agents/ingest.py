"""Empties the spool into the open session."""

from pathlib import Path

import msgspec

from git_receipt.agents import facts, itinerary, known, late_totals, logs, pushed
from git_receipt.agents.facts import Adapter
from git_receipt.agents.itinerary import Itinerary
from git_receipt.agents.prices import public_name
from git_receipt.agents.reader import Reader
from git_receipt.agents.running import Running
from git_receipt.agents.spool import Spooled
from git_receipt.evidence import canonical
from git_receipt.evidence.patch import UNKNOWN
from git_receipt.git.repo import Repo
from git_receipt.record import progress
from git_receipt.record.labels.versions import AuthorOf
from git_receipt.record.session import Session
from git_receipt.record.turns import Turn
from git_receipt.store import files

# A log can hold the start of a turn from just before its hook ran.
_SLACK_SECONDS = 10


def opt_in(repo: Repo, agent: str) -> Path:
    """Exists if this repository records that agent, and says when it was last heard from."""
    return files.state_dir(repo) / "agents" / agent


class Ingest:
    """One pass over the spool. The caller holds the lock."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._readers: dict[str, Reader] = {}
        self._turns = Running(session)
        # The conversations whose hooks have named their model in this pass.
        self._with_model: set[str] = set()

    def run(self, entries: list[Spooled], read_logs: bool, is_observed: bool = False) -> AuthorOf:
        """Returns whose the changes since the last observation are. With `is_observed`, the caller makes the next."""
        session, turns = self._session, self._turns
        unreadable = sum(not self._entry(entry) for entry in entries)
        unread = session.tally.unread | {name: self._readers[name].adapter.name for name in turns.over}
        if read_logs:
            self._read_logs(unread)
        else:
            for name in (turns.earlier.keys() & self._readers.keys()) - self._with_model:
                _look_up_model(self._readers[name])
        for name, reader in self._readers.items():
            reader.save(turn_over=read_logs and name not in turns.now)
        # With two boundaries and one observation, nobody knows on which side a change fell.
        is_certain = turns.boundaries <= 1 and not session.tally.lost_track
        lost_track = not is_observed and (session.tally.lost_track or turns.boundaries > 0)
        session.update(unread={} if read_logs else unread, lost_track=lost_track)
        turns.save(self._readers, entries[-1].seconds if entries else None, could_be_anything=unreadable > 0)
        self._note_conversations()
        if unreadable:
            session.gap("payload-unreadable", unreadable, None)
        for agent in {entry.hook_of for entry in entries}:
            if (marker := opt_in(session.repo, agent)).exists():
                marker.write_text(canonical.timestamp(entries[-1].seconds))
        for entry in entries:
            entry.path.unlink(missing_ok=True)
        return turns.author_of() if is_certain else lambda _: UNKNOWN

    @property
    def earlier_turns(self) -> dict[str, Turn]:
        """By conversation, the turns that were running since the last observation."""
        return self._turns.earlier

    def _read_logs(self, unread: dict[str, str]) -> None:
        session, running = self._session, self._turns.now
        if running and progress.has_new_commit(session.repo):
            for name in running:
                itinerary.note_change(name, session)
        unread = late_totals.arrived(session.repo) | unread
        for name, agent in (unread | {name: turn.agent for name, turn in running.items()}).items():
            reader = self._reader(known.named(agent), name)
            reader.read_log(final=reader.state.ended)
            if name not in running:
                _follow_commit_elsewhere(session, name)
            if reader.state.ended:
                itinerary.sweep()

    def _note_conversations(self) -> None:
        readers, tally = self._readers, self._session.tally
        talking = {name: reader.adapter.name for name, reader in readers.items() if not reader.state.ended}
        others = {name: agent for name, agent in tally.conversations.items() if name not in readers}
        self._session.update(conversations=others | talking)

    def _reader(self, adapter: Adapter, name: str) -> Reader:
        if name not in self._readers:
            self._readers[name] = Reader(self._session, adapter, name)
        return self._readers[name]

    def _reader_of(self, adapter: Adapter, envelope: facts.Envelope) -> Reader:
        """A nested subagent may name only its parent, which is a subagent of some running turn."""
        for name, turn in self._turns.now.items():
            if envelope.subagent and envelope.conversation in turn.subagents:
                return self._reader(adapter, name)
        return self._reader(adapter, envelope.conversation)

    def _entry(self, entry: Spooled) -> bool:
        try:
            raw = entry.path.read_bytes()
            payload = logs.decode(raw)
            adapter = known.sender(entry.hook_of, payload)
            envelope = msgspec.convert(adapter.envelope(payload), facts.Envelope)
            found = list(adapter.from_hook(entry.event, payload))
            reader = self._reader_of(adapter, envelope)
            # Without a call id, only its time tells a repeated call from one payload that came twice.
            if entry.path.name in reader.state.spooled or (
                "timestamp" in payload and not reader.first_sight(raw)
            ):
                return True
            if envelope.identity and reader.state.has_received(envelope.identity):
                return True
            self._payload(reader, entry, envelope, found)
            for fact in found:
                if isinstance(fact, facts.Finished) and fact.tool and fact.tool.command:
                    pushed.notice(self._session.repo, adapter.name, fact.tool.command, raw)
        except logs.UNEXPECTED:
            return False
        return True

    def _payload(
        self, reader: Reader, entry: Spooled, envelope: facts.Envelope, found: list[facts.Fact]
    ) -> None:
        state, at = reader.state, canonical.timestamp(entry.seconds)
        is_fresh = any(isinstance(fact, facts.Began) and fact.fresh for fact in found)
        if reader.new and not state.hooked and not is_fresh:
            # The turn may have begun in another worktree, or in none.
            trip = Itinerary(reader.name, self._session.repo.worktree).trip(at)
            began = min(entry.seconds, canonical.seconds(trip.began)) if trip else entry.seconds
            state.since = canonical.timestamp(began - _SLACK_SECONDS)
        state.hooked = True
        # A result can be overtaken by the conversation's end, and does not reopen it.
        if entry.role != "result" and not entry.is_during_turn:
            state.ended = any(isinstance(fact, facts.Ended) for fact in found)
        reader.spooled.append(entry.path.name)
        if not (envelope.subagent and state.log):
            state.log = known.log_of(reader.adapter, envelope) or state.log
        if envelope.model and not (envelope.subagent and state.model):
            state.model = public_name(envelope.model)
            self._with_model.add(reader.name)
        for fact in found:
            self._turns.take(reader, fact, entry, envelope)
            if not entry.is_copy:
                reader.take(fact, f"hook {entry.hook_of} {entry.event[0].isupper()}", at, envelope.cwd)


def _look_up_model(reader: Reader) -> None:
    """Labels are made before the log is counted, so this looks ahead in it for the model of the turn."""
    for fact in reader.unread():
        if isinstance(fact, facts.Model):
            reader.state.model = public_name(fact.name)
        elif isinstance(fact, facts.Usage) and not fact.subagent:
            reader.state.model = public_name(fact.model)


def _follow_commit_elsewhere(session: Session, conversation: str) -> None:
    """If the conversation's newest work was committed in another worktree of this repository, that commit pays."""
    repo = session.repo
    trips = Itinerary(conversation, repo.worktree).trips
    changed = next((trip.changed for trip in reversed(trips) if trip.changed), {})
    if bytes(repo.worktree) not in changed:
        for other in changed.values():
            commit = Session(repo, other).tally.agent_commit
            if commit and commit != session.tally.agent_commit:
                session.update(agent_commit=commit, agent_branch=None, unclosed=True)


def from_log(session: Session, log: logs.Log, since: str) -> tuple[int, int | None, int]:
    """Reads a log to its end, whether or not hooks have told of it.

    Returns how many events that gave, the first line that could not be read, and how many requests count elsewhere.
    """
    reader = Reader(session, log.adapter, log.header.session)
    reader.is_import = not since
    if not (log.header.of_subagent and reader.state.log):
        reader.state.log = str(log.path)
    if since and not reader.state.hooked:
        reader.state.since = since
    reader.read_log(final=True)
    if not since and reader.state.since:
        reader.read_skipped()
    reader.gaps["no-hooks"] += not reader.state.hooked and reader.has_news
    bad_line = reader.first_fault and logs.line_at(log.path, reader.first_fault)
    return reader.save(turn_over=True), bad_line, reader.counted_elsewhere
