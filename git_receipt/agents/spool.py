"""The payloads that agents' hooks have left in a worktree, each in a file of its own."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_receipt import posix
from git_receipt.agents import facts, known, neutral
from git_receipt.git.repo import Repo
from git_receipt.record.session import worktree_dir

_ABANDONED_SECONDS = 3600
# After this long, a process with a hook's id is taken to be another.
_OBSERVING_SECONDS = 60


class Spooled(NamedTuple):
    """A payload's file, which is named `TIME-PID-FLAGS.AGENT.EVENT`."""

    path: Path
    hook_of: str
    event: str
    seconds: float
    pid: int
    flags: tuple[str, ...]

    @property
    def role(self) -> facts.Role | None:
        """What the hook that wrote it is for."""
        return known.named(self.hook_of).events.get(self.event)

    @property
    def is_copy(self) -> bool:
        """The call is recorded in another worktree, and only may write in this one."""
        return "joined" in self.flags

    @property
    def is_late(self) -> bool:
        """No turn was running, and the client did not wait for the hook, so the call may have run already."""
        return "late" in self.flags

    @property
    def is_during_turn(self) -> bool:
        """The call is part of a running turn, even if its hook was overtaken by the one that ends that turn."""
        return "during" in self.flags


def ready(repo: Repo) -> list[Spooled]:
    """What this process may take in. It leaves a turn's start or end to the hook that is about to observe the files."""
    entries = waiting(repo)
    own = max((index for index, entry in enumerate(entries) if entry.pid == os.getpid()), default=-1)
    for index, entry in enumerate(entries):
        is_recent = entry.seconds > time.time() - _OBSERVING_SECONDS
        if index > own and "due" in entry.flags and is_recent and posix.is_alive(entry.pid):
            return entries[:index]
    return entries


def waiting(repo: Repo) -> list[Spooled]:
    """What is waiting in this worktree, oldest first."""
    folder = worktree_dir(repo) / "spool"
    found = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        stamp, _, rest = path.name.partition(".")
        hook_of, _, event = rest.partition(".")
        at, _, rest = stamp.partition("-")
        pid, *flags = rest.split("-")
        if hook_of in (*known.ADAPTERS, neutral.HOOK) and at.isdecimal() and pid.isdecimal():
            found.append(Spooled(path, hook_of, event, int(at) / 1e9, int(pid), tuple(flags)))
            continue
        # The draft of a hook that was killed.
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
    return found
