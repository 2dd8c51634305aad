"""Refs, through the git program: libgit2 cannot read reftable."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from git_receipt.errors import GitError
from git_receipt.git.repo import Repo

ZERO = "0" * 40
# Git holds a ref's lock for milliseconds. One that is older than this was left by a crash, and is removed.
_STALE_LOCK_SECONDS = 2


def read(repo: Repo, *patterns: str) -> dict[str, str]:
    """The object id of each ref that matches."""
    lines = repo.lines("for-each-ref", "--format=%(objectname) %(refname)", *patterns)
    return {line[41:]: line[:40] for line in lines}


def swap(repo: Repo, updates: Mapping[str, tuple[str | None, str | None]]) -> bool:
    """Moves each ref from its old value to its new one, all or none. False if another writer came first."""
    script = "".join(f"update {ref} {new or ZERO} {old or ZERO}\n" for ref, (old, new) in updates.items())
    args = ("-c", f"core.hooksPath={os.devnull}", "update-ref", "--stdin")
    # In its own session, git outlives a signal that kills us, and so leaves no lock file behind.
    code, _, err = repo.start(*args, detached=True).finish(os.fsencode(script))
    if code and not any(
        sign in err for sign in ("but expected", "already exists", "File exists", "is missing")
    ):
        raise GitError(
            f"cannot update {', '.join(updates)}: {err}", "Check that the git directory is writable."
        )
    if locked := re.search(r"Unable to create '(.+\.lock)': File exists", err):
        _remove_if_stale(locked[1], updates)
    return not code


def _remove_if_stale(lock: str, refs: Iterable[str]) -> None:
    """Only the lock of one of these refs, which are ours. A lock that git shares is never touched."""
    with suppress(FileNotFoundError):
        is_ours = lock.removesuffix(".lock").endswith(tuple(refs))
        if is_ours and abs(time.time() - os.stat(lock).st_mtime) > _STALE_LOCK_SECONDS:
            os.unlink(lock)


def attempts(what: str, tries: int = 40) -> Iterator[int]:
    """Paces a compare-and-swap loop, and ends it with an error when the tries are used up."""
    for attempt in range(tries):
        yield attempt
        time.sleep(os.urandom(1)[0] / 255 * min(0.02 * 2**attempt, 1.0))
    raise GitError(f"{what} stayed busy", "Try again. If no git is running, delete that ref's .lock file.")
