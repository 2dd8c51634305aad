"""A detached process that waits for a push to end, asks the remote what it accepted, and publishes for that."""

import os
import subprocess
import sys
import tempfile
import time
from typing import BinaryIO, NamedTuple

import msgspec

from git_receipt import posix
from git_receipt.git.pushing import Push
from git_receipt.git.repo import Repo, outer_environment
from git_receipt.match.clone import Clone
from git_receipt.workflows import publish
from git_receipt.workflows.publish import Console

# A push that takes longer has its receipts published by the next one.
LONGEST_PUSH_SECONDS = 6 * 3600
# For a client that runs the hook without a `git push` to wait for: when to ask the remote again.
_PAUSES_SECONDS = (1, 2, 4, 8, 16, 32)


class Task(NamedTuple):
    """The push to follow, and those of its commits that have receipts."""

    push: Push | None
    remote: str
    commits: list[str]


def start(repo: Repo, task: Task) -> None:
    """Starts the follower, and returns at once."""
    start_hook(repo, "follow-push", task)


def start_hook(repo: Repo, name: str, task: object, output: BinaryIO | None = None) -> int:
    """Starts `git-receipt hook NAME` with no terminal, and returns its process id."""
    # The task is on its input, since a URL may hold a password. -P keeps the worktree's files from being imported.
    with tempfile.TemporaryFile() as file:
        file.write(msgspec.json.encode(task))
        file.seek(0)
        return posix.start(
            [sys.executable, "-P", "-m", "git_receipt", "hook", name],
            cwd=repo.top or repo.git_dir,
            env=outer_environment() | {"GIT_DIR": os.fspath(repo.git_dir)},
            stdin=file,
            stdout=output or subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            detached=True,
        ).pid


def run(repo: Repo, console: Console, encoded: bytes) -> None:
    """Does the follower's work. What it cannot publish stays in the backlog, for `status` and for the next push."""
    task = msgspec.json.decode(encoded, type=Task)
    repo.timeout = repo.number("receipt.timeout", publish.PUSH_SECONDS)
    repo.prompts = False
    if task.push:
        task.push.wait(LONGEST_PUSH_SECONDS)
    left = task.commits
    for pause in (0,) if task.push else _PAUSES_SECONDS:
        time.sleep(pause)
        went = set(publish.send_if_there(Clone(repo), console, task.remote, left))
        left = [commit for commit in left if commit not in went]
        if not left:
            return
