"""Marks. They are public text, so each is kept apart until a commit on the branch where it was made takes it."""

from git_receipt.errors import ReceiptError
from git_receipt.evidence.events import Mark
from git_receipt.git.repo import Repo
from git_receipt.record.lock import writing
from git_receipt.record.session import MarkChain, Session
from git_receipt.record.start import begin_aside


def add(repo: Repo, mark: Mark) -> int:
    """Returns the mark's sequence number in its chain."""
    with writing(repo):
        session = Session.required(repo)
        if not session.journal.room():
            raise ReceiptError(
                "the session has all the events that it can hold",
                "Run `git receipt stop`, and start another.",
            )
        branch, head = repo.branch, repo.resolve("HEAD")
        for chain in session.tally.marks:
            if (chain.branch, chain.head) == (branch, head):
                return Session(repo, chain.session).journal.add(mark, "user")
        own = begin_aside(repo, session.start.baseline.capture)
        session.update(marks=(*session.tally.marks, MarkChain(own.id, branch, head)))
        return own.journal.add(mark, "user")


def count(session: Session) -> int:
    """How many of the session's marks no receipt has yet."""
    return sum(Session(session.repo, chain.session).journal.head().count - 1 for chain in session.tally.marks)
