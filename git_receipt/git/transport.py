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
# Tells the reference-transaction hook that these refs are not the user's push.
_SYNCING = {"GIT_RECEIPT_SYNCING": "1"}
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}


def run(repo: Repo, *args: str) -> tuple[int, bytes, str]:
    """The status, output and errors of a git command that contacts a remote, within the repository's timeout."""
    env = _SYNCING if repo.prompts else _SYNCING | _NO_PROMPTS
    # In a session of its own, ssh finds no terminal to ask on.
    return repo.start(*args, env=env, detached=not repo.prompts).finish(timeout=repo.timeout)


def without_credentials(text: str) -> str:
    """The text with no user name or password in its URLs."""
    return re.sub(r"://[^/\s]*@", "://", text)


def is_url(word: str) -> bool:
    """Whether the word is a path or a URL as it stands, with nothing for a shell or a remote helper to work out."""
    return (
        bool(re.fullmatch(r"[\w./][\w.@:/%+~=, -]*", word) and re.search("[:/.]", word)) and "::" not in word
    )


def _failure(verb: str, remote: str, err: str) -> GitError:
    lines = [line for line in err.splitlines() if line.strip() and not line.startswith("hint:")]
    cause = without_credentials(f"cannot {verb} {remote}: {lines[0] if lines else 'no reason given'}")
    return GitError(cause, "Check the remote and your access to it.")


def fetch(repo: Repo, remote: str, refspecs: Sequence[str], *options: str, filtered: bool = False) -> None:
    """Fetches just these refspecs, whatever the user's defaults are."""
    # A partial clone's filter would leave out the very blobs that are the evidence.
    unfiltered = () if filtered else ("--no-filter",)
    code, _, err = run(
        repo, *_FETCH.split(), "--no-prune", "--no-prune-tags", *unfiltered, *options, "--", remote, *refspecs
    )
    if code:
        raise _failure("fetch from", remote, err)


def push(repo: Repo, remote: str, refspecs: Sequence[str], *options: str) -> dict[str, str]:
    """Returns the reason for each ref that the remote did not take."""
    args = ("-c", f"remote.{remote}.mirror=false") if remote in repo.remotes else ()
    code, out, err = run(repo, *args, *_PUSH.split(), *options, "--", remote, *refspecs)
    rows = [line.split("\t") for line in os.fsdecode(out).splitlines() if line.startswith("!\t")]
    if code and not rows:
        raise _failure("push to", remote, err)
    return {row[1].partition(":")[2]: row[2] for row in rows}


def _ls_remote(repo: Repo, remote: str, *patterns: str) -> str:
    code, out, err = run(repo, "ls-remote", "--symref", "--", remote, *patterns)
    if code:
        raise _failure("reach", remote, err)
    return os.fsdecode(out)


def advertised(repo: Repo, remote: str) -> dict[str, str]:
    """Every ref that the remote shows, with its object. A tag also comes peeled, as `NAME^{}`."""
    return {ref: tip for tip, ref in re.findall(r"(?m)^(\w+)\t(.+)$", _ls_remote(repo, remote))}


def lost_race(reason: str) -> bool:
    """Whether a push was refused only because another came first."""
    return any(sign in reason for sign in _RACES)


def default_branch(repo: Repo, remote: str) -> tuple[str | None, list[str]]:
    """The branch that the remote's HEAD names, and all of its branches."""
    text = _ls_remote(repo, remote, "HEAD", "refs/heads/*")
    named = re.search(r"^ref: refs/heads/(\S+)\tHEAD$", text, re.MULTILINE)
    return named[1] if named else None, re.findall(r"^\w+\trefs/heads/(\S+)$", text, re.MULTILINE)
