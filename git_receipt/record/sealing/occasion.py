"""The circumstances in which a commit was made, as the reflog tells them."""

from collections.abc import Sequence
from typing import NamedTuple

from git_receipt.git.reflog import Entry
from git_receipt.record.session import Session


class Occasion(NamedTuple):
    # None if HEAD's reflog does not show it being made.
    entry: Entry | None = None
    # The session that was open then, and HEAD's earlier moves in it, oldest first.
    session: Session | None = None
    moves: Sequence[Entry] = ()
    # Commits made since, which cannot be where its content came from.
    later: frozenset[str] = frozenset()
    # The stopped patches that it was made after.
    after: frozenset[str] = frozenset()
    # It came from a remote, so it gets a receipt only if it is wholly recorded work.
    fetched: bool = False

    @property
    def edited(self) -> bool:
        """Whether a session was watching the files that git committed."""
        return (
            self.session is not None and not self.fetched and (self.entry is None or self.entry.from_worktree)
        )

    @property
    def rewrote(self) -> list[str]:
        """The tips whose commits this one was made to replace."""
        entry = self.entry
        if entry is None or entry.move not in ("amend", "rebase", "pull"):
            return []
        tips = [entry.before] if entry.leaves_commits and entry.before else []
        for move in reversed(self.moves if entry.move != "amend" else ()):
            if move.leaves_commits and move.before:
                tips.append(move.before)
            if move.action.endswith("(start)"):
                break
        return tips

    @property
    def resets(self) -> list[str]:
        return [move.before for move in self.moves if move.move == "reset" and move.before]
