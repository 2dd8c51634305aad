"""Notes where a conversation's turns go. git_receipt/agents/itinerary.py describes the notes, and reads them."""

import posix

from agent_worktrees import HOME, make_folder, read

_FOLDER = HOME + b"/.local/state/git-receipt/itineraries"


def name_of(conversation: str) -> bytes:
    """The name of a conversation's files. Given a subagent that has an alias, that of its conversation's."""
    name = conversation.encode(errors="replace")[:100].hex().encode() or b"-"
    try:
        return posix.readlink(_FOLDER + b"/" + name)
    except OSError:
        return name


def alias(subagent: str, conversation: bytes) -> None:
    """Copilot's subagents of a subagent name only their parent, so the parent must lead to the conversation."""
    try:  # noqa: SIM105
        posix.symlink(conversation, _FOLDER + b"/" + name_of(subagent))
    except OSError:
        pass


def fingerprint(call: str) -> int:
    """A number that tells calls apart. Importing a hash function would take longer than all the rest."""
    return int.from_bytes(call.encode(errors="replace")) % ((1 << 61) - 1)


def _all(notes: bytes, kind: bytes) -> list[bytes]:
    return list(dict.fromkeys(note.partition(b"\0")[0] for note in notes.split(b"\0%b 0 " % kind)[1:]))


class Itinerary:
    """One conversation's notes, as they were when the hook began."""

    def __init__(self, conversation: bytes) -> None:
        self._path = _FOLDER + b"/" + conversation
        self._notes = b"\0" + read(self._path)
        self._new = b""
        self._turn = turn = self._notes[max(0, self._notes.rfind(b"\0turn ")) :]
        self.has_begun = turn.startswith(b"\0turn ")
        self.has_ended = turn.rfind(b"\0end ") > turn.rfind(b"\0again ")
        # Of the newest turn. The first is its home.
        self.places = _all(turn, b"place")

    def note(self, kind: bytes, number: int = 0, place: bytes = b"") -> None:
        """Adds a note, to be saved."""
        self._new += b"%b %d %b\0" % (kind, number, place)

    def begin(self, at: int) -> None:
        """Starts a turn, which has been nowhere yet."""
        self.note(b"turn", at)
        self.has_begun, self.has_ended, self.places = True, False, []

    def visit(self, place: bytes) -> None:
        """Notes that the turn works in this worktree."""
        if place not in self.places:
            self.places.append(place)
            self.note(b"place", 0, place)

    def every_place(self) -> list[bytes]:
        """Those of all turns."""
        return _all(self._notes, b"place")

    def held(self) -> list[bytes]:
        """The newest turn's usage events that came before it had a place."""
        return _all(self._turn, b"held")

    def place_of(self, call: str) -> bytes | None:
        """Where this call was recorded, if it has been."""
        _, found, rest = self._notes.rpartition(b"\0call %d " % fingerprint(call))
        return rest.partition(b"\0")[0] if found else None

    def save(self) -> None:
        """Appends the new notes in one write. Without them, each worktree acts as if it were the only one."""
        try:
            if self._new:
                make_folder(_FOLDER)
                posix.write(
                    posix.open(self._path, posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT, 0o600), self._new
                )
        except OSError:
            pass
