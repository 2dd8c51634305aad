"""Which commit last changed each line of a file."""

import codecs
import os
import re
from typing import NamedTuple

from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import paths
from git_receipt.git.repo import Repo

_START = re.compile(rb"([0-9a-f]{40}) (\d+) \d+(?: \d+)?")


class Line(NamedTuple):
    """A line of a file, and the commit that last changed it."""

    commit: str
    # Its path and number in that commit.
    path: str
    number: int
    text: bytes


def blame(repo: Repo, commit: str, file: str) -> list[Line]:
    """Each line of the file as `commit` has it."""
    options = "--porcelain --no-textconv --no-ignore-revs-file".split()
    try:
        out = repo.run("blame", *options, commit, "--", os.path.realpath(file))
    except GitError as error:
        raise ReceiptError(error.cause, "Name a file that is committed.") from error
    found, names, current, number = [], dict[str, str](), "", 0
    for row in out.split(b"\n"):
        if row.startswith(b"\t"):
            found.append(Line(current, names[current], number, row[1:]))
        elif row.startswith(b'filename "'):
            names[current] = paths.from_bytes(codecs.escape_decode(row[10:-1])[0])
        elif row.startswith(b"filename "):
            names[current] = paths.from_bytes(row[9:])
        elif start := _START.fullmatch(row):
            current, number = start[1].decode(), int(start[2])
    return found
