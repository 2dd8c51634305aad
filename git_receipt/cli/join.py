"""What a hook runs in a clone that is not recording, to learn whether it should. It skips click, for speed."""

import sys
from pathlib import Path

from git_receipt.cli.entry import brief
from git_receipt.git.repo import Repo
from git_receipt.record import enrolment


def main(worktree: str) -> None:
    """Switches recording on if this person has enrolled the repository, and otherwise writes nothing in it."""
    repo = Repo.discover(Path(worktree))
    if chosen := enrolment.to_follow(repo):
        # Other repositories do not pay for loading the recorder.
        from git_receipt.workflows.join import join

        join(repo, chosen)


if __name__ == "__main__":
    with brief():
        main(sys.argv[1])
