"""Where each turn of a conversation went, and so which worktree records what.

A conversation has one log, however many worktrees it works in. Each of them reads the whole log, and takes its part.
The hook (hooks/agent_itinerary.py) and the recorder append notes to one file, each `KIND VALUE PLACE` and a NUL:

    turn TIME      A turn began. `end` says that it was answered, and `again` that it goes on.
    place 0 PLACE  The turn works in this recorded worktree.
    call N PLACE   The call with this fingerprint is recorded there. Any other is at its turn's home.
    changed S PLACE  The turn has changed files there, in session S.
    held 0 EVENT   For the hook alone: usage that waits for the turn to reach a worktree.

The empty place stands for any repository that is not recorded.
"""

import os
import time
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from git_receipt.agents.facts import Proposed
from git_receipt.evidence import canonical
from git_receipt.record.session import Session
from git_receipt.store import files

# A conversation that is resumed after this long starts a new itinerary.
_KEPT_SECONDS = 30 * 24 * 3600


@dataclass
class Trip:
    """One turn, with the recorded worktrees that it reached. The first is its home."""

    began: str
    has_ended: bool = False
    places: list[bytes] = field(default_factory=list)
    # The session of each place in which it changed files.
    changed: dict[bytes, str] = field(default_factory=dict)


def _folder() -> Path:
    return Path.home() / ".local/state/git-receipt/itineraries"


def _path(conversation: str) -> Path:
    return _folder() / conversation.encode(errors="replace")[:100].hex()


def _fingerprint(call: str) -> int:
    return int.from_bytes(call.encode(errors="replace")) % ((1 << 61) - 1)


def note_change(conversation: str, session: Session) -> None:
    """Notes that the conversation's newest turn has changed files in the session's worktree."""
    with suppress(OSError), files.open_private(_path(conversation), os.O_APPEND) as file:
        file.write(b"changed %b %b\0" % (session.id.encode(), bytes(session.repo.worktree)))


def sweep() -> None:
    """Deletes the itineraries of conversations that have long been silent."""
    with suppress(OSError):
        for path in _folder().iterdir():
            if path.lstat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()


class Itinerary:
    """A conversation's turns, as seen from one worktree. With none noted, as for an imported log, all is its own."""

    def __init__(self, conversation: str, worktree: Path) -> None:
        self._here = bytes(worktree)
        self.trips: list[Trip] = []
        self._calls: dict[int, bytes] = {}
        notes = []
        with suppress(OSError):
            notes = _path(conversation).read_bytes().split(b"\0")[:-1]
        for note in notes:
            # A full disk can cut a note short.
            with suppress(ValueError, IndexError, TypeError, OverflowError):
                self._take(*note.split(b" ", 2))

    def _take(self, kind: bytes, value: bytes, place: bytes) -> None:
        if kind == b"turn":
            self.trips.append(Trip(canonical.timestamp(int(value) / 1e9)))
        elif kind in (b"end", b"again"):
            self.trips[-1].has_ended = kind == b"end"
        elif kind == b"place":
            self.trips[-1].places.append(place)
        elif kind == b"changed":
            self.trips[-1].changed[place] = value.decode()
        elif kind == b"call":
            self._calls[int(value)] = place

    @property
    def newest(self) -> Trip | None:
        """The turn that is running, or else the last one."""
        return self.trips[-1] if self.trips else None

    @property
    def has_left(self) -> bool:
        """Whether any turn worked elsewhere than in this worktree."""
        return any(trip.places != [self._here] for trip in self.trips)

    def trip(self, at: str) -> Trip | None:
        """The turn that was running then, or else the first."""
        index = bisect_right(self.trips, at, key=lambda trip: trip.began) - 1
        return self.trips[max(0, index)] if self.trips else None

    def pays(self, at: str) -> bool:
        """Whether a request made then may count here. If several worktrees may, the first to claim it has it."""
        trip = self.trip(at)
        if trip is None or self._here in trip.changed:
            return True
        # A worktree that has been removed can read no more of the log.
        changed = [place for place in trip.changed if not place or os.path.exists(place)]
        return not changed and self._here in trip.places

    def has_call(self, call: Proposed, at: str) -> bool:
        """Whether a tool call that the log has at that time belongs here. One that no hook saw goes to its turn's home."""
        trip = self.trip(at)
        if trip is None:
            return True
        for name in (call.id, call.tool.command, *call.tool.paths[:1]):
            if name and _fingerprint(name) in self._calls:
                return self._calls[_fingerprint(name)] == self._here
        return trip.places[:1] == [self._here]
