"""The gate commands that this person has seen for this repository. A push runs no other."""

from collections.abc import Iterable
from pathlib import Path

from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.record import enrolment
from git_receipt.store import files


def _paths(repo: Repo, command: str) -> list[Path]:
    """In the clone, which may have no remote yet, and where the person's other clones look."""
    name = canonical.digest(command.encode(errors="replace"))
    folders = (files.state_dir(repo), enrolment.folder(repo))
    return [folder / "approved" / name for folder in folders if folder]


def is_approved(repo: Repo, command: str) -> bool:
    """Whether they have seen this very command."""
    return any(path.exists() for path in _paths(repo, command))


def approve(repo: Repo, commands: Iterable[str]) -> None:
    """Notes that they have been shown these."""
    for command in commands:
        for path in _paths(repo, command):
            files.write(path, b"", sync=False)
