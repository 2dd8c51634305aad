"""Errors with an HTTP status, in words that name no folder of this machine."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

from git_receipt.errors import BadEvidence, GitError, MissingObject, ReceiptError
from git_receipt.report.text import safe

_ABSOLUTE_PATH = re.compile(r"""(?<![^\s'"`(=])/[^\s'"`]+""")
# A message can quote the request. Past this it is cut.
_MESSAGE_CHARACTERS = 500


class HttpError(ReceiptError):
    """A request that gets no verdict and no page."""

    def __init__(self, status: int, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.status = status


@contextmanager
def blamed_on_request(status: int) -> Iterator[None]:
    """Gives this status to a ReceiptError, unless the clone or git is at fault."""
    try:
        yield
    except (HttpError, MissingObject, GitError):
        raise
    except ReceiptError as error:
        raise HttpError(status, error.cause, error.remedy) from error


def for_client(error: Exception, folders: Iterable[Path]) -> HttpError:
    """What a client is told of an error. One that is not the request's fault means that the clone cannot tell."""
    status: int = HTTPStatus.SERVICE_UNAVAILABLE
    cause, remedy = "the server could not read the repository", "Ask whoever runs it to look at its output."
    if isinstance(error, HttpError):
        status = error.status
    if isinstance(error, ReceiptError):
        cause, remedy = error.cause, error.remedy or remedy
    elif isinstance(error, BadEvidence):
        cause, remedy = error.detail, "Run `git receipt verify` on that commit to see more."
    elif not isinstance(error, OSError):
        status, cause = HTTPStatus.INTERNAL_SERVER_ERROR, "internal error"
    # Known folders go first, since their names may hold spaces.
    names = sorted((str(folder) for folder in folders if folder.name), key=len, reverse=True)
    return HttpError(status, _without_paths(cause, names), _without_paths(remedy, names))


def _without_paths(text: str, folders: Iterable[str]) -> str:
    for folder in folders:
        text = re.sub(rf"(?<!\w){re.escape(folder)}\b", "/folder", text)
    return safe(_ABSOLUTE_PATH.sub("(a path)", text))[:_MESSAGE_CHARACTERS]
