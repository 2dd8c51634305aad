"""Follows the turns of one worktree through a batch of hook payloads, and says whose the changes meanwhile are."""

from collections.abc import Callable

from msgspec.structs import replace

from git_receipt.agents import commands, facts
from git_receipt.agents.itinerary import Itinerary
from git_receipt.agents.reader import Reader
from git_receipt.agents.spool import Spooled
from git_receipt.evidence import canonical
from git_receipt.evidence.patch import UNKNOWN, Author, TurnId
from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import file_info
from git_receipt.record import turns
from git_receipt.record.labels.versions import AuthorOf
from git_receipt.record.names import relative_name
from git_receipt.record.session import Session
from git_receipt.record.turns import Turn

# A hook that the client does not wait for may start this long after its tool call has.
_LATE_SECONDS = 1
# Only a conversation's last so many subagents can keep its turn running.
_SUBAGENTS = 200


def _added_at(repo: Repo) -> str:
    """When `git worktree add` made this worktree. For a main worktree, a time before any other."""
    made = repo.git_dir / "commondir"
    return canonical.timestamp(made.stat().st_mtime) if made.exists() else ""


class Running:
    """The running turns, by conversation. `save` keeps them for the next batch."""

    def __init__(self, session: Session) -> None:
        self._session, self._repo = session, session.repo
        self.now = turns.running(session.repo)
        # The turns that were running when the worktree was last observed, and how many have begun or ended since.
        self.earlier = dict(self.now)
        self.boundaries = 0
        # The conversations whose agent has stopped in this batch.
        self.over: set[str] = set()
        # A file that changed after this time may be the work of a turn that the recorder heard of too late.
        self._doubtful_since = float("inf")

    def take(self, reader: Reader, fact: facts.Fact, entry: Spooled, envelope: facts.Envelope) -> None:
        """Begins, ends or adds to the conversation's turn, as this fact of a hook's requires."""
        name = reader.name
        if isinstance(fact, facts.TurnStart):
            self._prompted(reader, fact.prompt, entry)
        elif isinstance(fact, facts.TurnEnd):
            self._answered(reader, fact, entry)
        elif isinstance(fact, facts.Ended):
            self._end(reader, None, entry)
        elif isinstance(fact, facts.Subagent) and not fact.started:
            self._subagent_stopped(reader, fact.id, entry)
        elif isinstance(fact, facts.Proposed | facts.Subagent):
            if name not in self.now and not entry.is_during_turn:
                self._join(reader, entry, envelope)
            subagent = fact.id if isinstance(fact, facts.Subagent) else envelope.subagent
            if isinstance(fact, facts.Subagent):
                reader.state.announced = [*reader.state.announced[-_SUBAGENTS:], fact.id]
            # A client that does not tell of a subagent's start may not tell of its end either.
            if subagent and subagent in reader.state.announced:
                self._update(name, lambda turn: replace(turn, subagents={subagent: False} | turn.subagents))
        if isinstance(fact, facts.Proposed | facts.Finished) and fact.tool:
            self._update(name, lambda turn: replace(turn, has_calls=True))
            self._note_writes(name, fact.tool, envelope)

    def _update(self, name: str, change: Callable[[Turn], Turn]) -> None:
        for running in (self.earlier, self.now):
            if name in running:
                running[name] = change(running[name])

    def _begin(self, reader: Reader, prompt: str | None, entry: Spooled, began: str = "") -> None:
        self.now[reader.name] = Turn(
            reader.adapter.name, reader.state.model, entry.seconds, writes_anywhere=False
        )
        self.over.discard(reader.name)
        at = canonical.timestamp(entry.seconds)
        reader.tell(at, reader.words.start(prompt, at, began or at))

    def _prompted(self, reader: Reader, prompt: str | None, entry: Spooled) -> None:
        before = self.now.get(reader.name)
        seen = f"{len(reader.state.calls)} {prompt}".encode(errors="replace")
        if before and not (prompt is not None and reader.first_sight(seen)):
            self.now[reader.name] = replace(before, is_answered=False)
            return
        if prompt is not None:
            reader.first_sight(seen)
        # A turn that never gave its answer was interrupted, at a time that nothing tells.
        self.boundaries += 2 if before and not before.is_answered else 1
        self._begin(reader, prompt, entry)
        if before and before.is_answered:
            # A subagent's call may be running. Its next one will say that it is still there.
            self.now[reader.name] = replace(self.now[reader.name], writes_anywhere=before.writes_anywhere)

    def _join(self, reader: Reader, entry: Spooled, envelope: facts.Envelope) -> None:
        """Begins a turn at a call: the turn began elsewhere, or goes on after its answer."""
        trip = Itinerary(reader.name, self._repo.worktree).newest
        self._begin(reader, None, entry, trip.began if trip else "")
        if trip and trip.has_ended and envelope.subagent:
            self.now[reader.name] = replace(self.now[reader.name], is_answered=True)
        tally = self._session.tally
        if trip and _added_at(self._repo) >= trip.began and not (tally.agents or tally.commit):
            # The turn made this worktree, so nothing in it is older than the turn.
            self.earlier[reader.name] = self.now[reader.name]
            return
        self.boundaries += 1
        if entry.is_late:
            self._doubtful_since = min(self._doubtful_since, entry.seconds - _LATE_SECONDS)

    def _answered(self, reader: Reader, fact: facts.TurnEnd, entry: Spooled) -> None:
        turn = self.now.get(reader.name)
        if turn and turn.subagents and not fact.ends_subagents:
            # Subagents work on in the background, and only what they write is the turn's from here on.
            writes = any(turn.subagents.values())
            self.now[reader.name] = replace(
                turn, is_answered=True, writes_anywhere=writes, written=frozenset()
            )
            self.over.add(reader.name)
            reader.tell(canonical.timestamp(entry.seconds), reader.words.end(fact.answer))
        else:
            self._end(reader, fact.answer, entry)

    def _subagent_stopped(self, reader: Reader, subagent: str, entry: Spooled) -> None:
        if turn := self.now.get(reader.name):
            others = {name: writes for name, writes in turn.subagents.items() if name != subagent}
            self.now[reader.name] = replace(turn, subagents=others)
            if turn.is_answered and not others:
                self._end(reader, None, entry)

    def _end(self, reader: Reader, answer: str | None, entry: Spooled) -> None:
        self.over.add(reader.name)
        if turn := self.now.pop(reader.name, None):
            self.boundaries += 1
            if answer is not None or not turn.is_answered:
                reader.tell(canonical.timestamp(entry.seconds), reader.words.end(answer))

    def _note_writes(self, name: str, tool: facts.Tool, envelope: facts.Envelope) -> None:
        if tool.kind in ("read", "search", "web") or (tool.command and commands.only_reads(tool.command)):
            return
        written = {relative_name(self._repo, path, envelope.cwd) for path in tool.paths}

        def with_writes(turn: Turn) -> Turn:
            subagents = {key: wrote or key == envelope.subagent for key, wrote in turn.subagents.items()}
            anywhere = turn.writes_anywhere or not written
            return replace(
                turn, writes_anywhere=anywhere, written=turn.written | written, subagents=subagents
            )

        self._update(name, with_writes)

    def save(self, readers: dict[str, Reader], heard: float | None, could_be_anything: bool) -> None:
        """Completes the turns from what their saved readers know. `heard` is when the batch's last hook ran."""
        for running in (self.earlier, self.now):
            for name, turn in running.items():
                turn = replace(turn, writes_anywhere=turn.writes_anywhere or could_be_anything)
                if reader := readers.get(name):
                    turn = replace(turn, model=reader.state.model, heard=heard or turn.heard)
                    if reader.turn_start is not None and (running is self.now or turn.id is None):
                        turn = replace(turn, id=TurnId(self._session.id, reader.turn_start))
                running[name] = turn
        turns.save(self._repo, self.now)

    def author_of(self) -> AuthorOf:
        """Whose the changes since the last observation are, if one observation is enough to tell."""
        earlier = list(self.earlier.values())

        def author(path: str) -> Author:
            is_late = self._doubtful_since < float("inf")
            info = file_info(self._repo, path) if is_late else None
            return (
                UNKNOWN if info and info.st_ctime >= self._doubtful_since else turns.author_of(earlier, path)
            )

        return author
