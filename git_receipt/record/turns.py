"""The agents' turns that are running in a worktree, and whose a change is that is seen now."""

import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from git_receipt.evidence.canonical import Data
from git_receipt.evidence.patch import NO_AGENT, UNKNOWN, Author, TurnId
from git_receipt.git.repo import Repo
from git_receipt.record.session import worktree_dir
from git_receipt.store import files

# A turn this long silent was probably interrupted, with no hook to say so. What changes after that is `unknown`.
_SILENT_SECONDS = 15 * 60


class Turn(Data, frozen=True):
    """One running turn, and what its tool calls so far could have written."""

    agent: str
    model: str | None
    heard: float
    id: TurnId | None = None
    # A shell command or an unknown tool could have written any file.
    writes_anywhere: bool = True
    written: frozenset[str] = frozenset()
    has_calls: bool = False
    # Its subagents that have not stopped, each with whether it could have written a file.
    subagents: dict[str, bool] = msgspec.field(default_factory=dict)
    # The main agent has answered, and only subagents keep the turn running.
    is_answered: bool = False

    @property
    def is_live(self) -> bool:
        """False once it has been silent for so long that it has probably ended."""
        return time.time() - self.heard < _SILENT_SECONDS


def _folder(repo: Repo) -> Path:
    # The hook script looks here, by the hex of the agent's own session id.
    return worktree_dir(repo) / "turns"


def running(repo: Repo) -> dict[str, Turn]:
    """By the agent's name for the conversation."""
    found = {name: files.load(_folder(repo) / name, Turn) for name in files.names(_folder(repo))}
    return {bytes.fromhex(name).decode(errors="replace"): turn for name, turn in found.items() if turn}


def save(repo: Repo, turns: Mapping[str, Turn]) -> None:
    """Makes these the running turns."""
    before = running(repo)
    for name in before.keys() | turns.keys():
        path = _folder(repo) / name.encode(errors="replace")[:100].hex()
        if name not in turns:
            os.unlink(path)
        elif turns[name] != before.get(name):
            files.save(path, turns[name], sync=False)


def take_awaited(repo: Repo) -> None:
    """Spools, for a new worktree, the agent's call that is adding it. The hook has left a copy under its name."""
    awaited = files.state_dir(repo) / "awaited"
    for path in awaited.glob("*/*"):
        if path.stat().st_mtime < time.time() - _SILENT_SECONDS:
            path.unlink()
        elif path.parent.name == os.fsencode(repo.worktree.name)[:100].hex():
            files.write(worktree_dir(repo) / "spool" / path.name, path.read_bytes(), sync=False)
            path.unlink()
        with suppress(OSError):
            path.parent.rmdir()


def author_of(turns: Collection[Turn], path: str) -> Author:
    """Who changed this file while these turns ran. A turn gets it only if one of its calls could have written it."""
    writers = [turn for turn in turns if turn.writes_anywhere or path in turn.written]
    live = [turn for turn in writers if turn.is_live]
    if not writers:
        return NO_AGENT
    if len({(turn.agent, turn.model) for turn in live}) != 1:
        return UNKNOWN
    if len(live) > 1 or live[0].id is None:
        return Author("agent", live[0].agent, live[0].model)
    return Author("agent", live[0].agent, live[0].model, live[0].id)
