"""Git's commit-msg hook."""

from collections.abc import Sequence
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.record import stopped
from git_receipt.record.session import Session


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Adds the Receipt-Session trailer. It helps to join logs; no verdict reads it."""
    message, session_id = Path(args[0]).absolute(), _session_of_next_commit(repo)
    # An empty message is how a person calls the commit off.
    written = repo.run("stripspace", "--strip-comments", stdin=message.read_bytes().partition(b" >8 ")[0])
    if session_id and written and repo.flag("receipt.trailer", default=True):
        trailer = f"--trailer=Receipt-Session: {session_id}"
        repo.run(
            "interpret-trailers",
            "--in-place",
            "--no-divider",
            "--if-exists=addIfDifferent",
            trailer,
            str(message),
        )
    return True


def _session_of_next_commit(repo: Repo) -> str | None:
    if (patch := stopped.awaiting(repo)) and not Session.started(repo):
        return patch.sessions[0]
    session = Session.current(repo)
    return session.id if session else None
