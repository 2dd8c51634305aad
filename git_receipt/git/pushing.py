"""What the `git push` that started this hook was asked to do. Git tells a hook little of it."""

import os
import re
from typing import NamedTuple

import psutil

from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo


class Update(NamedTuple):
    local_ref: str
    new: str
    remote_ref: str
    old: str


class Push(NamedTuple):
    words: list[str]
    dry_run: bool
    force: bool


def current() -> Push | None:
    """None if no parent process is a `git push`."""
    first = psutil.Process(os.getppid())
    for parent in [first, *first.parents()]:
        try:
            program, *words = parent.cmdline() or [""]
        except psutil.Error:
            continue
        if os.path.basename(program) == "git-push":
            return _parse(words)
        if os.path.basename(program) == "git" and "push" in words:
            return _parse(words[words.index("push") + 1 :])
    return None


def _parse(words: list[str]) -> Push:
    dry_run = force = False
    for word in words:
        # Git takes any unique prefix of a long option, and short options in clusters.
        short = re.match(r"-([a-np-z46]+)", word)
        if (len(word) > 3 and "--dry-run".startswith(word)) or (short and "n" in short[1]):
            dry_run = True
        elif len(word) > 6 and "--no-dry-run".startswith(word):
            dry_run = False
        force |= word.startswith(("--force", "--mirror", "+")) or bool(short and "f" in short[1])
    return Push(words, dry_run, force)


def updates(repo: Repo, push: Push) -> list[Update]:
    """Every ref that the push will move, from a dry run of the same command."""
    cut = push.words.index("--") if "--" in push.words else len(push.words)
    quiet = "--dry-run --porcelain --no-verify --no-quiet --recurse-submodules=no".split()
    _, out, _ = repo.start("push", *push.words[:cut], *quiet, *push.words[cut:]).finish(timeout=repo.timeout)
    found = []
    for source, target, old in re.findall(r"(?m)^[ +*]\t(.+):(\S+)\t(?:([0-9a-f]+)\.\.)?", os.fsdecode(out)):
        found.append(
            Update(source, repo.resolve(source) or ZERO, target, (old and repo.resolve(old)) or ZERO)
        )
    return found
