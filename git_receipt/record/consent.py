"""The readers' keys that this person has accepted for this repository. No detail is kept for, or sent to, any other."""

from git_receipt.git.repo import Repo
from git_receipt.store import files


def accepted(repo: Repo) -> dict[str, float]:
    """When each key was accepted. It is quick where there are none."""
    return files.load(files.state_dir(repo) / "readers.json", dict[str, float]) or {}
