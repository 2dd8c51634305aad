"""Keeps one comment of ours current on a pull request."""

import queue
import threading
from collections.abc import Callable, Mapping

from git_receipt.errors import ReceiptError
from git_receipt.forges import pulls
from git_receipt.forges.client import Absent, Denied
from git_receipt.forges.pulls import Comment, Pull
from git_receipt.workflows.ci_job import Job

MARKER = "<!-- git-receipt -->"
# A server that sends a byte now and then never times out. Past this, the job goes on without the comment.
_SECONDS = 150


class Outdated(ReceiptError):
    """The pull request is no longer what the job verified."""


def _own(comments: list[Comment], author: str) -> list[Comment]:
    # Other workflows share the job's account, and may quote us, so the marker counts only at the start.
    return [comment for comment in comments if comment.author == author and comment.body.startswith(MARKER)]


def _keep(pull: Pull, job: Job, body: str) -> None:
    def still_current() -> None:
        if pull.tip() != (job.head, job.branch):
            raise Outdated("the pull request has a newer head or another base, whose own job comments")

    own = _own(pull.comments(), pull.account())
    if not own:
        added = pull.add(body, still_current)
        # Another job may have added one meanwhile. Every job keeps the oldest, so exactly one is left.
        own = _own(pull.comments(), added.author) or [added]
    try:
        if own[0].body.replace("\r\n", "\n").strip() != body:
            pull.edit(own[0], body, still_current)
    except Outdated:
        # A newer job may have yet to copy its text to the oldest, so only this job's own copies go.
        for comment in own[1:]:
            if comment.body.strip() == body:
                pull.delete(comment)
        raise
    for comment in own[1:]:
        pull.delete(comment)


def _attempt(env: Mapping[str, str], job: Job, number: int, render: Callable[[str], str]) -> None:
    pull = pulls.of(env, number)
    body = pull.client.without_token(f"{MARKER}\n{render(pull.files).strip()}")
    try:
        _keep(pull, job, body)
    except (Denied, Absent) as error:
        raise ReceiptError(error.cause, pull.permission) from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        # The error's own text could quote the answer, and the answer could quote the token.
        raise ReceiptError("the forge's answer is not what its API describes") from error


def keep_current(env: Mapping[str, str], job: Job, render: Callable[[str], str]) -> None:
    """Makes our one comment say what `render` returns, given the address of the forge's pages for files.

    It does nothing if the job is for no pull request. It raises, within a bounded time, if it cannot comment.
    """
    if job.number is None:
        return
    outcome = queue.SimpleQueue[Exception | None]()

    def work(number: int) -> None:
        try:
            _attempt(env, job, number, render)
        except Exception as error:
            outcome.put(error)
        else:
            outcome.put(None)

    threading.Thread(target=work, args=[job.number], daemon=True).start()
    try:
        error = outcome.get(timeout=_SECONDS)
    except queue.Empty:
        raise ReceiptError(f"the forge took more than {_SECONDS}s") from None
    if error:
        raise error
