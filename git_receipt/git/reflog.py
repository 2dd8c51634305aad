"""How HEAD has moved in this worktree. This is what lets a missed hook lose nothing."""

import os
from collections.abc import Sequence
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
    """One move of a ref, from `before` to `commit`."""

    commit: str
    before: str | None
    message: str
    line: str

    @property
    def time(self) -> int:
        """When it moved, in seconds."""
        return int(self.line.partition("@{")[2].partition("}")[0])

    @property
    def action(self) -> str:
        """Git's own words. What follows them is the commit's subject, which anyone can write."""
        return self.message.partition(": ")[0]

    @property
    def step(self) -> str | None:
        """For a rebase: start, pick, fixup, continue, finish and so on."""
        is_rebase = self.action.endswith(")") and not self.action.startswith("commit")
        return self.action[:-1].rpartition("(")[2] if is_rebase else None

    @property
    def move(self) -> Move:
        """The kind of command that moved it."""
        return next((move for prefix, move in _MOVES if self.action.startswith(prefix)), "other")

    @property
    def made_commit(self) -> bool:
        """Whether git says that it made this commit, and did not just move to it."""
        if self.step:
            return self.step not in ("start", "finish", "abort", "reset", "label")
        # These commands say so, in place of a subject, when they make nothing.
        if self.move in ("merge", "pull", "cherry-pick", "rebase") and not self.action.startswith("commit"):
            return not self.message.partition(": ")[2].lower().startswith("fast-forward")
        return self.action.startswith(("commit", "revert")) or self.action == "am"


def place_of(entries: Sequence[Entry]) -> Place:
    """The place in a log at which these entries, newest first, begin."""
    return tuple(entry.line for entry in entries[:_PLACE_ENTRIES])


def pushed_and_fetched(repo: Repo) -> tuple[set[str], set[str]]:
    """The commits that remote-tracking refs have been moved to: by our pushes, and by anything else."""
    rows = repo.lines("log", "-g", "--remotes", "--no-show-signature", "--format=%H %gs")
    pushed = {row[:40] for row in rows if row[41:] == "update by push"}
    tips = repo.lines("for-each-ref", "--format=%(objectname)", "refs/remotes")
    # A fetch from a URL moves no ref.
    named = repo.git_dir / "FETCH_HEAD"
    rows += named.read_text(errors="replace").splitlines() if named.exists() else []
    return pushed, {row[:40] for row in [*rows, *tips]} - pushed


def switch_on(repo: Repo) -> None:
    """Git writes to a log that exists even under core.logAllRefUpdates=false."""
    if not repo.flag("core.logallrefupdates", True):
        (repo.git_dir / "logs").mkdir(exist_ok=True)
        (repo.git_dir / "logs" / "HEAD").touch()


class Reflog:
    """The newest entries of one ref's log. `since` reads further back if it has to."""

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
        """Where the log ends now."""
        return place_of(self.entries)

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
