"""Git's reference-transaction hook."""

import os
import sys
from collections.abc import Sequence

from git_receipt.cli.publishing import Terminal
from git_receipt.git.repo import Repo
from git_receipt.workflows import git_push


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Publishes for the tracking refs that the runner saw a push move."""
    lines = os.fsdecode(sys.stdin.buffer.read()).split("\n")
    if list(args) == ["committed"]:
        git_push.accepted(repo, Terminal(), [git_push.Moved(*line.split(" ", 2)) for line in lines if line])
    return True
