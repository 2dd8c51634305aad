"""Starts git's scan of the worktree at once, so that the caller can import and work meanwhile."""

from pathlib import Path
from typing import TYPE_CHECKING

from git_receipt.git.repo import Repo

if TYPE_CHECKING:
    from git_receipt.git.snapshot import Snapshot

_STATUS = "status --porcelain=v2 -z --branch --no-ahead-behind --untracked-files=all --no-renames"


class Scan:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._status = repo.start(*_STATUS.split())

    def snapshot(self, objects: Path) -> "Snapshot":
        """File contents are written to `objects`, a private object directory."""
        from git_receipt.git.snapshot import Builder

        return Builder(self._repo).build(self._status.output(), objects)
