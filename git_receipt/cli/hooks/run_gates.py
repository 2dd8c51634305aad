"""Not a hook of git's: pre-push starts this, to run the gates that are due."""

import sys
from collections.abc import Sequence

from git_receipt.cli.gate import GateWatcher
from git_receipt.cli.publishing import Terminal
from git_receipt.git.repo import Repo
from git_receipt.workflows import background_gates


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Runs the task that is on standard input."""
    background_gates.work(repo, Terminal(), GateWatcher(), sys.stdin.buffer.read())
    return True
