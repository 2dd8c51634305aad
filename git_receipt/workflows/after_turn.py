"""What is left to do once an agent's turn has ended."""

from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import enrolment
from git_receipt.workflows.sealing import seal_pending


def afterwards(repo: Repo) -> None:
    """Reads and prices the agent's log, and seals what the turn has left."""
    seal_pending(Clone(repo))
    enrolment.notice_new_remotes()
