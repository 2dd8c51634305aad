"""Starts and ends the process cheaply. Most commands are over in about the time that their imports take."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan


@contextmanager
def brief() -> Iterator[None]:
    """Keeps the garbage collector from slowing a process that is about to exit."""
    # Imports make no garbage, and the last collection only frees what the exit is about to.
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.freeze()


@cache
def scanning(command: str) -> tuple[Repo, Scan]:
    """The repository, and the scan that `start` or `stop` needs."""
    repo = Repo.discover()
    return repo, Scan(repo, "baseline" if command == "start" else "snapshot")


def main() -> None:
    """Runs the `git receipt` command."""
    with brief():
        if len(sys.argv) > 2 and sys.argv[1] == "hook":
            # Git's hooks have no options to parse, and each commit waits for one.
            from git_receipt.cli import hook

            hook.run(sys.argv[2], sys.argv[3:])
            return
        if sys.argv[1:] in (["event"], ["event", "--quiet"]):
            from git_receipt.cli import event_stdin

            event_stdin.run(quiet="--quiet" in sys.argv)
            return
        # Git scans the files while Python imports the rest. If it cannot start, the command will say why.
        if sys.argv[1:] in (["start"], ["stop"]):
            with suppress(ReceiptError):
                scanning(sys.argv[1])
        from git_receipt.cli.main import cli

        cli(prog_name="git receipt")
