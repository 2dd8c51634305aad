"""The worktree at each turn's start and end, and whose the time between was."""

import time
from collections.abc import Iterator, Sequence

from git_receipt.evidence.canonical import Data
from git_receipt.evidence.patch import UNKNOWN, Author
from git_receipt.git.snapshot import Snapshot
from git_receipt.record.session import Session, worktree_dir
from git_receipt.store import files

# A turn this long silent was probably interrupted, with no hook to say so.
_SILENT_SECONDS = 15 * 60
_MOMENTS = 500


class Turn(Data, frozen=True):
    agent: str
    model: str | None
    heard: float


class Moment(Data, frozen=True):
    at: float
    snapshot: Snapshot
    # Who made the changes since the moment before, and whether any agent may have.
    author: Author
    in_turn: bool


class Timeline:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._folder = session.folder / "moments"
        # The hook script looks here, by the hex of the agent's session id.
        self._turns = worktree_dir(session.repo) / "turns"

    def turns(self) -> dict[str, Turn]:
        found = {
            bytes.fromhex(name).decode(errors="replace"): files.load(self._turns / name, Turn)
            for name in files.names(self._turns)
        }
        return {name: turn for name, turn in found.items() if turn}

    def set_turns(self, turns: dict[str, Turn]) -> None:
        before = self.turns()
        for name in before.keys() | turns.keys():
            path = self._turns / name.encode(errors="replace")[:100].hex()
            if name not in turns:
                path.unlink(missing_ok=True)
            elif turns[name] != before.get(name):
                files.save(path, turns[name])

    def author(self, turns: Sequence[Turn]) -> Author:
        live = {(turn.agent, turn.model) for turn in turns if time.time() - turn.heard < _SILENT_SECONDS}
        if self._session.tally.lost_track or len(live) > 1 or (turns and not live):
            return UNKNOWN
        return Author("agent", *live.pop()) if live else Author("between-turns")

    def lose_track(self) -> None:
        self._session.update(lost_track=True)

    def add(self, snapshot: Snapshot, turns: Sequence[Turn], certain: bool) -> None:
        tally, last = self._session.tally, self.last()
        if snapshot.edited_submodules and "submodule-edited" not in tally.gaps:
            self._session.note_blind_spots(snapshot)
        in_turn = bool(turns) or not certain or tally.lost_track
        before = (last.snapshot if last else self._session.start.snapshot).changes
        changed = (
            {path for path, pair in snapshot.changes.items() if before.get(path) != pair}
            if in_turn
            else set()
        )
        moment = Moment(time.time(), snapshot, self.author(turns) if certain else UNKNOWN, in_turn)
        files.save(self._folder / f"{tally.moments:09d}", moment)
        # Changes that have left the worktree with no commit may be in a stash.
        stashed = (
            tally.pending
            if last and last.snapshot.head == snapshot.head and self._stash_grew(snapshot)
            else frozenset()
        )
        pending = frozenset((tally.pending | changed) & snapshot.changes.keys()) | stashed
        self._session.update(moments=tally.moments + 1, pending=pending, lost_track=False)

    def _stash_grew(self, snapshot: Snapshot) -> bool:
        gone = not self._session.tally.pending <= snapshot.changes.keys()
        return gone and self._session.repo.resolve("refs/stash") not in (None, *self._session.start.stashes)

    def backwards(self) -> Iterator[tuple[int, Moment]]:
        count = self._session.tally.moments
        for number in reversed(range(max(0, count - _MOMENTS), count)):
            if moment := files.load(self._folder / f"{number:09d}", Moment):
                yield number, moment

    def last(self) -> Moment | None:
        return next((moment for _, moment in self.backwards()), None)
