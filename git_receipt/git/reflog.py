"""How HEAD has moved in this worktree. This is what lets a missed hook lose nothing."""

import os
from typing import NamedTuple

from git_receipt.evidence.events import Move
from git_receipt.git.repo import Repo

# The newest entries, which name a place in the log. Times cannot: the user sets them.
Place = tuple[str, ...]
_PLACE_ENTRIES = 6

_MOVES: tuple[tuple[str, Move], ...] = (
    ("commit (amend)", "amend"),
    ("commit (merge)", "merge"),
    ("commit (cherry-pick)", "cherry-pick"),
    ("commit", "commit"),
    ("revert", "commit"),
    ("cherry-pick", "cherry-pick"),
    ("rebase", "rebase"),
    ("pull", "pull"),
    ("merge", "merge"),
    ("checkout", "checkout"),
    ("reset", "reset"),
)


class Entry(NamedTuple):
    commit: str
    before: str | None
    message: str
    line: str

    @property
    def action(self) -> str:
        return self.message.partition(": ")[0]

    @property
    def move(self) -> Move:
        return next((move for prefix, move in _MOVES if self.action.startswith(prefix)), "other")

    @property
    def from_worktree(self) -> bool:
        """Whether git committed what someone had put in the index, and not a result of its own."""
        return self.action.startswith(("commit", "revert")) or self.action.endswith("(continue)")

    @property
    def made_commit(self) -> bool:
        if self.move in ("checkout", "reset") or self.action.endswith(
            ("(start)", "(finish)", "(abort)", "(reset)")
        ):
            return False
        return not self.message.lower().endswith("fast-forward")

    @property
    def leaves_commits(self) -> bool:
        """Whether the work of the commits that HEAD left can come back in new ones."""
        return self.move in ("amend", "reset") or self.action.endswith(("(start)", "(squash)", "(fixup)"))


def switch_on(repo: Repo) -> None:
    """Git writes to a log that exists even under core.logAllRefUpdates=false."""
    if not repo.flag("core.logallrefupdates", True):
        (repo.git_dir / "logs").mkdir(exist_ok=True)
        (repo.git_dir / "logs" / "HEAD").touch()


class Reflog:
    def __init__(self, repo: Repo, ref: str = "HEAD", count: int = 128) -> None:
        self._repo, self._ref = repo, ref
        self._load(count)

    def _load(self, count: int) -> None:
        args = ("log", "-g", f"-n{count}", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
        _, out, _ = self._repo.start(*args, self._ref, "--").finish()
        lines = os.fsdecode(out).encode(errors="replace").decode().split("\n")[:-1]
        older = [line[:40] for line in lines[1:]]
        self._whole = len(lines) < count
        # Newest first.
        self.entries = [
            Entry(line[:40], before, line.split(" ", 2)[2], line)
            for line, before in zip(lines, [*older, None], strict=False)
        ]

    @property
    def place(self) -> Place:
        return tuple(entry.line for entry in self.entries[:_PLACE_ENTRIES])

    def since(self, place: Place) -> list[Entry]:
        """The entries after `place`, oldest first."""
        while True:
            lines = tuple(entry.line for entry in self.entries)
            for index in range(len(lines) if place else 0):
                # Expiry may have taken the older entries of the place.
                window = lines[index : index + len(place)]
                if window == place or (self._whole and window == place[: len(window)]):
                    return self.entries[:index][::-1]
            if self._whole:
                return self.entries[::-1]
            self._load(8 * len(lines))
