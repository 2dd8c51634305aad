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
    ended, last = [], False
    for repo in (Repo.discover(Path(worktree)) for worktree in worktrees):
        with _noting_failure(repo):
            # Git scans the files while Python imports the rest.
            scan = Scan(repo, hidden=False)
            from git_receipt.agents.automatic import on_turn

            tally = on_turn(repo, scan)
            if tally and tally.unread:
                ended.append(repo)
                last |= not tally.unread.keys() <= tally.conversations.keys()
    # The agent need not wait for its log to be read and priced. Any command that wants it first does it itself.
    if ended and (last or posix.fork_detached()):
        for repo in ended:
            with _noting_failure(repo):
                _finish(repo)


def _finish(repo: Repo) -> None:
    from git_receipt.agents.automatic import drain, has_loose_end

    drain(repo)
    if has_loose_end(repo):
        from git_receipt.cli.sealing import sealing
        from git_receipt.match.clone import Clone

        with sealing(Clone(repo)):
            pass


if __name__ == "__main__":
    with brief():
        main(sys.argv[1:])
