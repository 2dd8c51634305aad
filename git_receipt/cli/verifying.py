"""The first step of each command that verifies."""

from git_receipt.cli.sealing import before_reading
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone


def after_sealing(offline: bool, seal: bool = True, repo: Repo | None = None) -> Clone:
    """Opens the repository. With `seal`, first seals this worktree's pending commits, and says so if it does."""
    clone = Clone(repo or Repo.discover())
    clone.repo.offline = offline
    if seal:
        before_reading(clone)
    return clone
