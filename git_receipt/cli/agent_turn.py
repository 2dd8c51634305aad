"""What the agent hook hands over to when a turn starts or ends. It skips click: the agent is waiting."""

import sys
from contextlib import suppress
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan


def handle(repo: Repo) -> None:
    # Git scans the files while Python imports the rest.
    scan = Scan(repo)
    from git_receipt.agents.automatic import on_turn

    if on_turn(repo, scan):
        from git_receipt.cli.sealing import sealing
        from git_receipt.match.clone import Clone

        with sealing(Clone(repo)):
            pass


def main(worktrees: list[str]) -> None:
    for worktree in worktrees:
        repo = Repo.discover(Path(worktree))
        try:
            handle(repo)
        except Exception as error:
            from git_receipt.record.session import note_failure

            # Nothing printed here is seen, so `status` and the chain have to say it.
            with suppress(OSError):
                note_failure(repo, f"agent hook: {error!r}")


if __name__ == "__main__":
    main(sys.argv[1:])
