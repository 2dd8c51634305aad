"""What the agent hook hands over to when a turn starts or ends. It skips click: the agent is waiting."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_receipt import posix
from git_receipt.cli.entry import brief
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan


@contextmanager
def _noting_failure(repo: Repo) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from git_receipt.record.session import note_failure

        # Nothing printed here is seen, so `status` and the chain have to say it.
        with suppress(OSError):
            note_failure(repo, f"agent hook: {error!r}")


def main(worktrees: list[str]) -> None:
    """Observes each worktree, and leaves the rest to a process that the agent does not wait for."""
    later, is_leaving = [], False
    for repo in (Repo.discover(Path(worktree)) for worktree in worktrees):
        with _noting_failure(repo):
            # Git scans the files while Python imports the rest.
            scan = Scan(repo, "turn")
            from git_receipt.workflows import turn

            tally = turn.at_boundary(repo, scan)
            if tally and tally.unread:
                later.append(repo)
                is_leaving |= not tally.unread.keys() <= tally.conversations.keys()
    # Any command that wants the log read before this has done it does it itself.
    if later and (is_leaving or posix.fork_detached()):
        from git_receipt.workflows import after_turn

        for repo in later:
            with _noting_failure(repo):
                after_turn.afterwards(repo)


if __name__ == "__main__":
    with brief():
        main(sys.argv[1:])
