"""Empties the spool into the open session, and keeps track of which turns are running."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from git_receipt.agents import commands, facts, known, logs, neutral, pushed
from git_receipt.agents.facts import Adapter
from git_receipt.agents.prices import public_name
from git_receipt.agents.reader import Reader
from git_receipt.evidence import canonical, events
from git_receipt.evidence.patch import UNKNOWN, TurnId
from git_receipt.git.repo import Repo
from git_receipt.record import turns
from git_receipt.record.labels.versions import AuthorOf
from git_receipt.record.names import relative_name
from git_receipt.record.session import Session, worktree_dir
from git_receipt.record.turns import Turn
from git_receipt.store import files

# A log can hold the start of a turn from just before its hook ran.
_SLACK_SECONDS = 10
_ABANDONED_SECONDS = 3600


class Spooled(NamedTuple):
    """A hook's payload, waiting in a file."""

    path: Path
    hook_of: str
    event: str
    seconds: float

    @property
    def role(self) -> facts.Role | None:
        """What the hook that wrote it is for."""
        return known.named(self.hook_of).events.get(self.event)


def spooled(repo: Repo) -> list[Spooled]:
    """What is waiting in this worktree, oldest first."""
    folder = worktree_dir(repo) / "spool"
    found = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        stamp, _, rest = path.name.partition(".")
        hook_of, _, event = rest.partition(".")
        if hook_of in (*known.ADAPTERS, neutral.HOOK) and stamp.partition("-")[0].isdigit():
            found.append(Spooled(path, hook_of, event, int(stamp.partition("-")[0]) / 1e9))
            continue
        # The draft of a hook that was killed.
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
    return found


def opt_in(repo: Repo, agent: str) -> Path:
    """Exists if this repository records that agent, and says when it was last heard from."""
    return files.state_dir(repo) / "agents" / agent


class Ingest:
    """One pass over the spool. The caller holds the lock."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._readers: dict[str, Reader] = {}
        self._over: set[str] = set()
        self._turns = turns.running(session.repo)
        # The turns that were running when the worktree was last observed, and how many have begun or ended since.
        self._earlier = dict(self._turns)
        self._boundaries = 0

    def run(self, entries: list[Spooled], read_logs: bool, is_observed: bool = False) -> AuthorOf:
        """Returns whose the changes since the last observation are. With `is_observed`, the caller makes the next."""
        session = self._session
        unreadable = sum(not self._entry(entry) for entry in entries)
        unread = session.tally.unread | {name: self._readers[name].adapter.name for name in self._over}
        if read_logs:
            for name, agent in (unread | {name: turn.agent for name, turn in self._turns.items()}).items():
                reader = self._reader(known.named(agent), name)
                reader.read_log(final=reader.state.ended)
        for name, reader in self._readers.items():
            reader.save(turn_over=read_logs and name not in self._turns)
        # With two boundaries and one observation, nobody knows on which side a change fell.
        is_certain = self._boundaries <= 1 and not session.tally.lost_track
        lost_track = not is_observed and (session.tally.lost_track or self._boundaries > 0)
        session.update(unread={} if read_logs else unread, lost_track=lost_track)
        self._save_turns(entries, could_be_anything=unreadable > 0)
        if unreadable:
            session.gap("payload-unreadable", unreadable, None)
        for agent in {entry.hook_of for entry in entries}:
            if (marker := opt_in(session.repo, agent)).exists():
                marker.write_text(canonical.timestamp(entries[-1].seconds))
        for entry in entries:
            entry.path.unlink(missing_ok=True)
        return partial(turns.author_of, list(self._earlier.values())) if is_certain else lambda _: UNKNOWN

    def _save_turns(self, entries: list[Spooled], could_be_anything: bool) -> None:
        for running in (self._earlier, self._turns):
            for name, turn in running.items():
                turn = replace(turn, writes_anywhere=turn.writes_anywhere or could_be_anything)
                if reader := self._readers.get(name):
                    turn = replace(
                        turn, model=reader.state.model, heard=entries[-1].seconds if entries else turn.heard
                    )
                    if running is self._turns and reader.turn_start is not None:
                        turn = replace(turn, id=TurnId(self._session.id, reader.turn_start))
                running[name] = turn
        turns.save(self._session.repo, self._turns)
        talking = {
            name: reader.adapter.name for name, reader in self._readers.items() if not reader.state.ended
        }
        tally = self._session.tally
        others = {name: agent for name, agent in tally.conversations.items() if name not in self._readers}
        if others | talking != tally.conversations:
            self._session.update(conversations=others | talking)

    def _reader(self, adapter: Adapter, name: str) -> Reader:
        if name not in self._readers:
            self._readers[name] = Reader(self._session, adapter, name)
        return self._readers[name]

    def _entry(self, entry: Spooled) -> bool:
        try:
            raw = entry.path.read_bytes()
            payload = logs.decode(raw)
            adapter = known.sender(entry.hook_of, payload)
            envelope = msgspec.convert(adapter.envelope(payload), facts.Envelope)
            found = list(adapter.from_hook(entry.event, payload))
            reader = self._reader(adapter, envelope.conversation)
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
        if (
            reader.new
            and not state.hooked
            and facts.Began(fresh=True) not in [f for f in found if isinstance(f, facts.Began)]
        ):
            state.since = canonical.timestamp(entry.seconds - _SLACK_SECONDS)
        state.hooked, state.ended = True, False
        reader.spooled.append(entry.path.name)
        state.log = known.log_of(reader.adapter, envelope) or state.log
        if envelope.model and not envelope.subagent:
            state.model = public_name(envelope.model)
        for fact in found:
            if isinstance(fact, facts.TurnStart | facts.TurnEnd | facts.Ended) or (
                isinstance(fact, facts.Proposed) and reader.name not in self._turns
            ):
                self._turn(reader, fact, entry)
            if isinstance(fact, facts.Proposed | facts.Finished) and fact.tool:
                self._note_writes(reader.name, fact.tool, envelope.cwd)
            reader.take(fact, f"hook {entry.hook_of} {entry.event[0].isupper()}", at, envelope.cwd)

    def _note_writes(self, name: str, tool: facts.Tool, cwd: str) -> None:
        if tool.kind in ("read", "search", "web") or (tool.command and commands.only_reads(tool.command)):
            return
        written = {relative_name(self._session.repo, path, cwd) for path in tool.paths}
        for running in (self._earlier, self._turns):
            if turn := running.get(name):
                running[name] = replace(
                    turn, writes_anywhere=turn.writes_anywhere or not written, written=turn.written | written
                )

    def _turn(self, reader: Reader, fact: facts.Fact, entry: Spooled) -> None:
        name, at, running = reader.name, canonical.timestamp(entry.seconds), reader.name in self._turns
        if isinstance(fact, facts.TurnEnd | facts.Ended):
            reader.state.ended = isinstance(fact, facts.Ended)
            self._over.add(name)
            if running:
                del self._turns[name]
                self._boundaries += 1
                reader.tell(
                    at, events.TurnEnd(reader.text(fact.answer) if isinstance(fact, facts.TurnEnd) else None)
                )
            return
        prompt = fact.prompt if isinstance(fact, facts.TurnStart) else None
        asked = prompt is not None and reader.first_sight(
            f"{len(reader.state.calls)} {prompt}".encode(errors="replace")
        )
        if running and not asked:
            return
        # A turn that never ended was interrupted, at a time that nothing tells.
        self._boundaries += 1 + running
        self._turns[name] = Turn(
            reader.adapter.name, reader.state.model, entry.seconds, writes_anywhere=False
        )
        self._over.discard(name)
        reader.tell(at, events.TurnStart(reader.text(prompt)))
        if isinstance(fact, facts.Proposed):
            visit(name, self._session.repo.worktree)


def _visits(name: str) -> Path:
    return Path.home() / ".local/state/git-receipt/visits" / name.encode(errors="replace")[:100].hex()


def visit(name: str, worktree: Path) -> None:
    """The turn began elsewhere, so the hook that ends it must be told to come here too."""
    with suppress(OSError):
        path = _visits(name)
        places = set(path.read_bytes().split(b"\0")) if path.exists() else set()
        files.write(path, b"\0".join(sorted(places | {bytes(worktree)})))


def from_log(session: Session, log: logs.Log, since: str) -> tuple[int, int | None]:
    """Reads a log to its end, whether or not hooks have told of it.

    Returns how many events that gave, and the first line that could not be read.
    """
    reader = Reader(session, log.adapter, log.header.session)
    reader.state.log = str(log.path)
    if since and not reader.state.hooked:
        reader.state.since = since
    reader.read_log(final=True)
    if not since and reader.state.since:
        reader.read_skipped()
    reader.gaps["no-hooks"] += not reader.state.hooked and reader.has_news
    return reader.save(turn_over=True), reader.first_fault and logs.line_at(log.path, reader.first_fault)
