"""What the `git push` that started this hook was asked to do. Git tells a hook little of it."""

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from git_receipt.errors import GitError
from git_receipt.git import transport
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo

# Git's own options whose value is the next word.
_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")
_POLL_SECONDS = 0.02


class Update(NamedTuple):
    """A ref that a push moves, as pre-push is told of it. `new` is ZERO for a deletion."""

    local_ref: str
    new: str
    remote_ref: str
    old: str


class Push(NamedTuple):
    """A running `git push`, and the words after `push`."""

    pid: int
    started: float
    words: list[str]

    def has_option(self, name: str) -> bool:
        """Whether that long option is given. Git takes any unique prefix of one."""
        return any(len(word) > 3 and name.startswith(word) for word in self.words)

    def _has_letter(self, letter: str, word: str) -> bool:
        cluster = re.match(r"-([a-np-z46]+)", word)
        return cluster is not None and letter in cluster[1]

    @property
    def dry_run(self) -> bool:
        """Whether it only pretends. The last word on that counts."""
        for word in reversed(self.words):
            if (len(word) > 3 and "--dry-run".startswith(word)) or self._has_letter("n", word):
                return True
            if len(word) > 6 and "--no-dry-run".startswith(word):
                return False
        return False

    @property
    def force(self) -> bool:
        """Whether the command line lets it overwrite a ref."""
        return any(w.startswith(("--force", "--mirror", "+")) or self._has_letter("f", w) for w in self.words)

    def wait(self, seconds: float) -> None:
        """Returns when that process has ended, or after `seconds`."""
        deadline = time.monotonic() + seconds
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            while process.create_time() == self.started and time.monotonic() < deadline:
                if not process.is_running() or process.status() == psutil.STATUS_ZOMBIE:
                    return
                time.sleep(_POLL_SECONDS)


def current() -> Push | None:
    """The nearest git among this process's ancestors, if it is a `git push`."""
    parent = psutil.Process(os.getppid())
    for process in [parent, *parent.parents()]:
        try:
            program, *words = process.cmdline() or [""]
            started = process.create_time()
        except psutil.Error:
            continue
        if os.path.basename(program) == "git-push":
            return Push(process.pid, started, words)
        if os.path.basename(program) == "git":
            while words and words[0].startswith("-"):
                words = words[2:] if words[0] in _WITH_VALUE else words[1:]
            if words[:1] == ["push"]:
                return Push(process.pid, started, words[1:])
            # A hook manager may start the hook as `git receipt hook`.
            if words[:1] != ["receipt"]:
                return None
    return None


def updates(repo: Repo, push: Push) -> list[Update]:
    """Every ref that the push will move or delete, from a dry run of the same command."""
    cut = push.words.index("--") if "--" in push.words else len(push.words)
    quiet = "--dry-run --porcelain --no-verify --no-quiet --recurse-submodules=no".split()
    code, out, err = transport.run(repo, "push", *push.words[:cut], *quiet, *push.words[cut:])
    if code and not out:
        raise GitError(transport.without_credentials(f"cannot tell what this push would do: {err}"))
    found = []
    for source, target, old in re.findall(r"(?m)^[ +*-]\t(.*):(\S+)\t(?:([0-9a-f]+)\.\.)?", os.fsdecode(out)):
        # A ref that holds no commit still is no deletion.
        new = source and repo.ask("rev-parse", "--quiet", "--verify", "--end-of-options", source)
        found.append(Update(source, new or ZERO, target, (old and repo.resolve(old)) or ZERO))
    return found
