"""Where each turn of a conversation went, as the hook noted it, and so which worktree records what.

A conversation has one log, however many worktrees it works in. Each of them reads the whole log, and takes its part.
"""

import os
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from git_receipt.agents.facts import Tool
from git_receipt.evidence import canonical
from git_receipt.store import files


@dataclass
class Trip:
    """One turn, with the recorded worktrees that it reached. The first is its home."""

    began: str
    places: list[bytes] = field(default_factory=list)
    changed: set[bytes] = field(default_factory=set)
    # By fingerprint, where the calls went that did not go home. The empty place is a repository that is not recorded.
    away: dict[int, set[bytes]] = field(default_factory=dict)


def _path(conversation: str) -> Path:
    name = conversation.encode(errors="replace")[:100].hex()
    return Path.home() / ".local/state/git-receipt/itineraries" / name


def _fingerprint(tool: Tool) -> int:
    subject = tool.command or next(iter(tool.paths), "")
    return int.from_bytes(subject.encode(errors="replace")) % ((1 << 61) - 1)


def note_change(conversation: str, worktree: Path) -> None:
    """Notes that the conversation's newest turn has changed files in this worktree."""
    with suppress(OSError), files.open_private(_path(conversation), os.O_APPEND) as file:
        file.write(b"changed 0 %b\0" % bytes(worktree))


class Itinerary:
    """A conversation's turns, as seen from one worktree. With none noted, as for an imported log, all is its own."""

    def __init__(self, conversation: str, worktree: Path | None) -> None:
        self._here = bytes(worktree or Path())
        self.trips: list[Trip] = []
        with suppress(OSError, ValueError, IndexError):
            for note in _path(conversation).read_bytes().split(b"\0")[:-1]:
                self._take(*note.split(b" ", 2))

    def _take(self, kind: bytes, number: bytes, place: bytes) -> None:
        if kind == b"turn":
            self.trips.append(Trip(canonical.timestamp(int(number) / 1e9)))
        elif kind == b"place":
            self.trips[-1].places.append(place)
        elif kind == b"changed":
            self.trips[-1].changed.add(place)
        elif kind == b"call":
            self.trips[-1].away.setdefault(int(number), set()).add(place)

    def _trip(self, at: str) -> Trip:
        """The turn that was running then, or else the first."""
        return self.trips[max(0, bisect_right(self.trips, at, key=lambda trip: trip.began) - 1)]

    def pays(self, at: str) -> bool:
        """Whether a request made then may count here. If several worktrees may, the first to claim it has it."""
        if not self.trips:
            return True
        trip = self._trip(at)
        return self._here in (trip.changed or trip.places)

    def has_call(self, tool: Tool, at: str) -> bool:
        """Whether a tool call that the log has at that time, and that no hook has reported here, belongs here."""
        if not self.trips:
            return True
        trip = self._trip(at)
        return self._here in trip.away.get(_fingerprint(tool), trip.places[:1])
