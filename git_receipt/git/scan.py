"""Starts git's scan of the worktree at once, so that the caller can import and work meanwhile."""

from pathlib import Path
from typing import TYPE_CHECKING

from git_receipt.git.repo import Repo

if TYPE_CHECKING:
    from git_receipt.git.snapshot import Snapshot

_STATUS = "status --porcelain=v2 -z --branch --no-ahead-behind --untracked-files=all --no-renames"


class Scan:
    def __init__(self, repo: Repo, hidden: bool = True) -> None:
        """With `hidden`, it also looks at the files that git was told not to look at."""
        self._repo = repo
        self._flags = repo.start("ls-files", "-v", "-z") if hidden else None
        self._status = repo.start(*_STATUS.split())

    def snapshot(self, objects: Path) -> "Snapshot":
        """File contents are written to `objects`, a private object directory."""
        from git_receipt.git.snapshot import Builder

        builder = Builder(self._repo)
        snapshot = builder.build(self._status.output(), objects)
        return builder.with_hidden(snapshot, self._flags.output(), objects) if self._flags else snapshot
