from collections.abc import Sequence
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.record import stopped
from git_receipt.record.session import Session


def run(repo: Repo, args: Sequence[str]) -> bool:
    """Adds the Receipt-Session trailer. It helps to join logs; no verdict reads it."""
    session, patch, message = Session.current(repo), stopped.awaiting(repo), Path(args[0]).absolute()
    session_id = session.id if session else patch.sessions[0] if patch else None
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
