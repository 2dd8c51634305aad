"""Which commit last changed each line of a file."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import paths
from git_receipt.git.repo import Repo

_START = re.compile(rb"([0-9a-f]{40}) (\d+) \d+(?: \d+)?")
# One run of lines in `git blame --incremental`: its commit, its first line and length there, and its path there.
_RUN = re.compile(rb"^([0-9a-f]{40}) (\d+) \d+ (\d+)\n(?:.*\n)*?filename (.*)\n", re.MULTILINE)
_AS_COMMITTED = ("--no-textconv", "--no-ignore-revs-file")


class Line(NamedTuple):
    """A line of a file, and the commit that last changed it."""

    commit: str
    # Its path and number in that commit.
    path: str
    number: int
    text: bytes


def blame(repo: Repo, commit: str, file: str) -> list[Line]:
    """Each line of the file as `commit` has it."""
    try:
        out = repo.run("blame", "--porcelain", *_AS_COMMITTED, commit, "--", os.path.realpath(file))
    except GitError as error:
        raise ReceiptError(error.cause, "Name a file that is committed.") from error
    found, names, current, number = [], dict[str, str](), "", 0
    for row in out.split(b"\n"):
        if row.startswith(b"\t"):
            found.append(Line(current, names[current], number, row[1:]))
        elif row.startswith(b"filename "):
            names[current] = _unquoted(row[9:])
        elif start := _START.fullmatch(row):
            current, number = start[1].decode(), int(start[2])
    return found


def origins(
    repo: Repo, commit: str, path: str, base: str | None, since: str | None
) -> Iterator[tuple[str, str, int]]:
    """For each line of the file, the commit above `base` that added it, and its path and number there."""
    options = ["--incremental", *_AS_COMMITTED, commit]
    if base:
        options.append(f"^{base}")
    if since:
        options.append(f"--since={since}")
    env = {"GIT_NO_LAZY_FETCH": "1"} if repo.offline else {}
    for origin, start, length, name in _RUN.findall(repo.run("blame", *options, "--", path, env=env)):
        source = _unquoted(name)
        for number in range(int(start), int(start) + int(length)):
            yield origin.decode(), source, number


def _unquoted(name: bytes) -> str:
    return paths.from_bytes(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)
