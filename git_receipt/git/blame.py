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
    return _lines(out)


def of_lines(repo: Repo, commit: str | None, name: str, numbers: range) -> list[Line | None]:
    """Those lines alone, as `commit` or else the worktree has them. None for one that is not committed."""
    version = [commit] if commit else []
    options = ["--porcelain", f"-L{numbers[0]},{numbers[-1]}", *_AS_COMMITTED, *version]
    env = {"GIT_NO_LAZY_FETCH": "1"} if repo.offline else {}
    try:
        found = _lines(repo.run("blame", *options, "--", name, env=env))
    except GitError:
        # Git refuses a file that is not tracked, and a branch with no commit yet.
        if commit or repo.ask("rev-parse", "--quiet", "--verify", f"HEAD:{name}"):
            raise
        return [None for _ in numbers]
    return [line if line.commit.strip("0") else None for line in found]


def _lines(out: bytes) -> list[Line]:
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
    out = repo.run("blame", *options, "--", os.fsdecode(paths.to_bytes(path)), env=env)
    for origin, start, length, name in _RUN.findall(out):
        source = _unquoted(name)
        for number in range(int(start), int(start) + int(length)):
            yield origin.decode(), source, number


def _unquoted(name: bytes) -> str:
    return paths.from_bytes(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)
