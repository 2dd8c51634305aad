"""Talks to remotes through the git program, which has the user's credentials."""

import os
import re
from collections.abc import Sequence

from git_receipt.errors import GitError
from git_receipt.git.repo import Repo

_FETCH = "fetch --quiet --no-tags --no-write-fetch-head --no-auto-gc --no-recurse-submodules --refmap="
# Without --no-verify a push from the pre-push hook would recurse; the rest keep the user's defaults out.
_PUSH = "push --porcelain --no-verify --no-follow-tags --recurse-submodules=no"
_RACES = (
    "fetch first",
    "non-fast-forward",
    "stale info",
    "failed to update ref",
    "cannot lock ref",
    "failed to lock",
    "incorrect old value",
    "reference already exists",
)


def without_credentials(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _failure(verb: str, remote: str, err: str) -> GitError:
    lines = [line for line in err.splitlines() if line.strip() and not line.startswith("hint:")]
    cause = without_credentials(f"cannot {verb} {remote}: {lines[0] if lines else 'no reason given'}")
    return GitError(cause, "Check the remote and your access to it.")


def fetch(repo: Repo, remote: str, refspecs: Sequence[str], *options: str, filtered: bool = False) -> None:
    # A partial clone's filter would leave out the very blobs that are the evidence.
    unfiltered = () if filtered else ("--no-filter",)
    code, _, err = repo.start(
        *_FETCH.split(), "--no-prune", "--no-prune-tags", *unfiltered, *options, "--", remote, *refspecs
    ).finish(timeout=repo.timeout)
    if code:
        raise _failure("fetch from", remote, err)


def push(repo: Repo, remote: str, refspecs: Sequence[str], *options: str) -> dict[str, str]:
    """Returns the reason for each ref that the remote did not take."""
    args = ("-c", f"remote.{remote}.mirror=false") if remote in repo.remotes else ()
    code, out, err = repo.start(*args, *_PUSH.split(), *options, "--", remote, *refspecs).finish(
        timeout=repo.timeout
    )
    rows = [line.split("\t") for line in os.fsdecode(out).splitlines() if line.startswith("!\t")]
    if code and not rows:
        raise _failure("push to", remote, err)
    return {row[1].partition(":")[2]: row[2] for row in rows}


def lost_race(reason: str) -> bool:
    return any(sign in reason for sign in _RACES)


def default_branch(repo: Repo, remote: str) -> tuple[str | None, list[str]]:
    """The branch that the remote's HEAD names, and all of its branches."""
    code, out, err = repo.start("ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*").finish(
        timeout=repo.timeout
    )
    if code:
        raise _failure("reach", remote, err)
    text = os.fsdecode(out)
    named = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", text, re.MULTILINE)
    return named[1] if named else None, re.findall(r"^\w+\trefs/heads/(\S+)$", text, re.MULTILINE)
