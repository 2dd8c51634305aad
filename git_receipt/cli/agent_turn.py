"""What the agent hook hands over to when a turn starts or ends. It skips click: the agent is waiting."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from git_receipt import posix
from git_receipt.cli.entry import brief
from git_receipt.git import moved_by_push
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan

# How long an agent waits for the receipts to follow its push. Past it they go on in the background.
# Copilot ends a hook after 30 seconds, and Codex the last one after 3.
_TURN_END_SECONDS = 20
_EXIT_SECONDS = {"codex": 2}
_USUAL_EXIT_SECONDS = 4


class Ended(NamedTuple):
    """A worktree in which a turn has ended."""

    repo: Repo
    # The agents that are exiting, and whether any receipts may have to follow a push.
    leaving: list[str]
    has_pushed: bool


@contextmanager
def _noting_failure(repo: Repo) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from git_receipt.record.session import note_failure

        # Nothing printed here is seen, so `status` and the chain have to say it.
        with suppress(OSError):
            note_failure(repo, f"agent hook: {error!r}")


def _observe(repo: Repo) -> Ended | None:
    # Git scans the files and the refs while Python imports the rest.
    scan, listing = Scan(repo, "turn"), moved_by_push.start_listing(repo)
    from git_receipt.workflows import after_turn, turn

    was_in_turn = after_turn.is_in_turn(repo)
    tally = turn.at_boundary(repo, scan)
    if tally is None:
        return None
    notes = after_turn.notice_pushes(repo, listing.output(), was_in_turn)
    leaving = [agent for name, agent in tally.unread.items() if name not in tally.conversations]
    has_pushed = any(leaving or not note.is_followed for note in notes)
    # Another command may have read the log meanwhile.
    is_over = bool(tally.unread) or (has_pushed and not after_turn.is_busy(repo))
    return Ended(repo, leaving, has_pushed) if is_over else None


def _finish(ended: Ended) -> None:
    from git_receipt.workflows import after_turn

    with _noting_failure(ended.repo):
        after_turn.afterwards(ended.repo)
    if ended.has_pushed:
        from git_receipt.cli.publishing import Terminal
        from git_receipt.workflows import agent_push

        with _noting_failure(ended.repo):
            # An editor's askpass program would open a window, even with no terminal.
            os.environ["GIT_ASKPASS"] = ""
            agent_push.follow(Repo.discover(ended.repo.worktree), Terminal())


def main(worktrees: list[str]) -> None:
    """Observes each worktree, and leaves the rest to a process that the agent waits for only if it has pushed."""
    later = []
    for repo in (Repo.discover(Path(worktree)) for worktree in worktrees):
        with _noting_failure(repo):
            if ended := _observe(repo):
                later.append(ended)
    leaving = [agent for ended in later for agent in ended.leaving]
    if any(ended.has_pushed for ended in later):
        limits = (_EXIT_SECONDS.get(agent, _USUAL_EXIT_SECONDS) for agent in leaving)
        is_ours = posix.fork_detached(wait=min(limits, default=_TURN_END_SECONDS))
    else:
        # Any command that wants the log read before this has done it does it itself.
        is_ours = bool(later) and (bool(leaving) or posix.fork_detached())
    if is_ours:
        for ended in later:
            _finish(ended)


if __name__ == "__main__":
    with brief():
        main(sys.argv[1:])
