"""After `install`, recording is always on: each worktree always has a session, which rolls over after commits."""

from pathlib import Path

from git_receipt.evidence.canonical import Data
from git_receipt.git.repo import Repo
from git_receipt.store import files


class AlwaysOn(Data, frozen=True):
    """When it was switched on, and the stashes and branch tips from before then. A new worktree starts from these."""

    began: float
    stashes: tuple[str, ...]
    tips: tuple[str, ...]


def path(repo: Repo) -> Path:
    """Exists while recording is always on in this repository."""
    return files.state_dir(repo) / "always-on.json"


def load(repo: Repo) -> AlwaysOn | None:
    """None after `init` alone."""
    return files.load(path(repo), AlwaysOn)


def is_on(repo: Repo) -> bool:
    """Whether `install` has been run here."""
    return path(repo).exists()
