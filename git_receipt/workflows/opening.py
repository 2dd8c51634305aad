"""Opens a repository for one question, whichever interface asks it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone

StrPath = str | os.PathLike[str]


@contextmanager
def opened(repo: StrPath | None, offline: bool, timeout: float | None) -> Iterator[Clone]:
    """Opens a repository for one call, and turns evidence that cannot be read into a ReceiptError."""
    if repo is not None and not os.path.isdir(repo):
        raise ReceiptError(f"{os.fspath(repo)} is not a folder", "Name a folder inside a git repository.")
    clone = Clone(Repo.discover(None if repo is None else Path(repo)))
    clone.repo.offline, clone.repo.timeout = offline, timeout
    try:
        yield clone
    except BadEvidence as error:
        raise ReceiptError(error.detail, "Run `git receipt verify` on that commit to see more.") from error
