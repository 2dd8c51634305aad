"""Finds the instruction files in force: tracked, edited, untracked, or ignored like personal settings."""

import os

from git_receipt.evidence import paths
from git_receipt.evidence.baseline import Instruction
from git_receipt.evidence.instructions import NAMES, is_instruction
from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import Snapshot

_OFTEN_IGNORED = (
    *NAMES,
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".gemini/settings.json",
)
# Wider than what is wanted, since few simple patterns cost git far less than many exact ones.
_PATHSPECS = ("*.md", ".*", "*/.*", "*opencode.json")


class Instructions:
    """Finds the files that instruct agents. Git starts listing them as soon as this is made."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._tracked = repo.start("ls-files", "--stage", "-z", "--", *_PATHSPECS)

    def in_force(self, snapshot: Snapshot) -> tuple[Instruction, ...]:
        """The instruction files in the snapshot, and those that are commonly ignored, each with its blob id."""
        rows = self._tracked.output().split(b"\0")[:-1]
        found: dict[str, str | None] = {paths.from_bytes(row[50:]): row[7:47].decode() for row in rows}
        found |= {path: new.id if new else None for path, (_, new) in snapshot.changes.items()}
        top = self._repo.worktree
        ignored = [
            n
            for n in _OFTEN_IGNORED
            if n not in found and (top / n).is_file() and os.access(top / n, os.R_OK)
        ]
        if ignored:
            found |= zip(ignored, self._repo.lines("hash-object", "--", *ignored), strict=True)
        return tuple(
            Instruction(path, blob) for path, blob in sorted(found.items()) if blob and is_instruction(path)
        )
