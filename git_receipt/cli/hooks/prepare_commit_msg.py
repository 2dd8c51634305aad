"""Git's prepare-commit-msg hook."""

from collections.abc import Sequence

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import scripts


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Notes what a squash or a cherry-pick is made from."""
    scripts.note_sources()
    return True
