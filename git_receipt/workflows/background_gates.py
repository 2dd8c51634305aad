"""Runs a push's gates in a process of their own, so that neither a slow gate nor Ctrl-C costs the push or the result."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from git_receipt import posix
from git_receipt.git.pushing import Push
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Gate
from git_receipt.policy.recording import for_recording
from git_receipt.record import gates
from git_receipt.record.lock import writing
from git_receipt.record.session import Session, worktree_dir
from git_receipt.store import backlog, files
from git_receipt.workflows import follower, publish
from git_receipt.workflows.gates import Watcher, run_each
from git_receipt.workflows.publish import Console
from git_receipt.workflows.sealing import sealing

_POLL_SECONDS = 0.02
# How long a run for another commit gets to end its gate and sign that.
_ENDING_SECONDS = 15


class Task(NamedTuple):
    """The gates to run on a commit, and the push that takes it."""

    commit: str
    gates: dict[str, Gate]
    push: Push | None
    remote: str


class Run(NamedTuple):
    """The worktree's latest such process. `events` is the length of its session's chain before it began."""

    commit: str
    session: str
    events: int
    pid: int


def _log(repo: Repo) -> Path:
    """The process holds a lock on this file until it has signed the results."""
    return worktree_dir(repo) / "gates.log"


def _latest(repo: Repo) -> Run | None:
    return files.load(worktree_dir(repo) / "gates.json", Run)


def running(repo: Repo) -> Run | None:
    """The run that is under way in this worktree, if any."""
    with suppress(FileNotFoundError), _log(repo).open("rb") as log:
        return None if posix.try_lock(log) else _latest(repo)
    return None


def start(repo: Repo, task: Task) -> None:
    """Starts the process, and returns at once. A run for another commit is ended: its files have changed under it."""
    if other := running(repo):
        with suppress(ProcessLookupError):
            os.kill(other.pid, signal.SIGTERM)
        follow(repo, _ENDING_SECONDS, lambda _: None)
    with writing(repo):
        session = Session.required(repo)
        gates.hold_open(session, task.gates.values())
        _log(repo).unlink(missing_ok=True)
        with files.open_private(_log(repo)) as log:
            posix.try_lock(log)
            pid = follower.start_hook(repo, "run-gates", task, log)
        files.save(
            worktree_dir(repo) / "gates.json", Run(task.commit, session.id, session.journal.head().count, pid)
        )


def follow(repo: Repo, seconds: float, relay: Callable[[bytes], None]) -> bool:
    """Relays the gates' output for at most that long. False if they are still running."""
    deadline = time.monotonic() + seconds
    with _log(repo).open("rb") as log:
        while True:
            run = running(repo)
            relay(log.read())
            if run is None:
                return True
            has_begun = Session(repo, run.session).journal.head().count > run.events
            if has_begun and time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)


def sign_start(clone: Clone) -> None:
    """Signs the chain that holds the gate's start, which tells CI that a result is coming."""
    with sealing(clone) as sealer:
        if run := running(clone.repo):
            sealer.add_chain(run.commit, Session(clone.repo, run.session))


def work(repo: Repo, console: Console, watcher: Watcher, encoded: bytes) -> None:
    """What the process does. If the push has gone on without the results, it publishes them too."""
    task, clone = msgspec.json.decode(encoded, type=Task), Clone(repo)
    with writing(repo):
        run = _latest(repo)
        session = Session(repo, run.session) if run else Session.required(repo)
    try:
        with suppress(KeyboardInterrupt):
            snapshot = Scan(repo).snapshot(session.objects)
            list(run_each(session, for_recording(repo), task.gates, snapshot, watcher))
    finally:
        with sealing(clone) as sealer:
            sealer.add_chain(task.commit, session)
            session.update(busy_until=0)
    with open(os.devnull, "wb") as nowhere:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(nowhere.fileno(), stream.fileno())
    if task.push:
        task.push.wait(follower.LONGEST_PUSH_SECONDS)
    if task.commit in backlog.UNPUBLISHED.all(repo):
        repo.timeout, repo.prompts = repo.number("receipt.timeout", publish.PUSH_SECONDS), False
        console.sign(clone, [task.commit])
        publish.send_if_there(Clone(repo), console, task.remote, [task.commit])
