"""The process that waits for a push to end, to publish the receipts of what the remote accepted."""

import sys
from collections.abc import Sequence

from git_receipt.cli.publishing import Terminal
from git_receipt.git.repo import Repo
from git_receipt.workflows import follower


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Not a hook of git's: pre-push starts this, to publish once the push has ended."""
    follower.run(repo, Terminal(), sys.stdin.buffer.read())
    return True
