"""Not a hook of git's: the runner starts this when another tool has replaced one of ours."""

from collections.abc import Sequence

from git_receipt.git.repo import Repo
from git_receipt.record.git_hooks import setup


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Installs the hooks again, beside the newcomer's."""
    setup.install(repo)
    return True
