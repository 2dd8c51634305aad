"""Starts git's scan of the worktree at once, so that the caller can import and work meanwhile."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from git_receipt.git.repo import Repo

if TYPE_CHECKING:
    from git_receipt.evidence.patch import Version
    from git_receipt.git.snapshot import Snapshot

_STATUS = "status --porcelain=v2 -z --branch --no-ahead-behind --untracked-files=all --no-renames"


class Scan:
    """A running `git status`. A baseline also lists ignored files, and all but a turn look for hidden edits."""

    def __init__(self, repo: Repo, purpose: Literal["baseline", "snapshot", "turn"] = "snapshot") -> None:
        self._repo = repo
        ignored = "matching" if purpose == "baseline" else "no"
        self._status = repo.start(*_STATUS.split(), f"--ignored={ignored}")
        self._flags = None if purpose == "turn" else repo.start("ls-files", "-v", "-z")

    def snapshot(self, objects: Path) -> "Snapshot":
        """File contents are written to `objects`, a private object directory."""
        from git_receipt.git.snapshot import Builder

        builder = Builder(self._repo)
        snapshot = builder.build(self._status.output(), objects)
        return builder.with_hidden(snapshot, self._flags.output(), objects) if self._flags else snapshot

    def versions(
        self, objects: Path, known: Mapping[str, tuple[str, "Version | None"]]
    ) -> tuple["Snapshot", dict[str, str]]:
        """A snapshot that copies nothing and hashes only files whose stamp is not the known one, and the new stamps."""
        from git_receipt.git.snapshot import Builder

        builder = Builder(self._repo, known)
        return builder.build(self._status.output(), objects), builder.stamps
