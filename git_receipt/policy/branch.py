"""Finds the default branch, which holds the policy."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from git_receipt.errors import GitError, ReceiptError
from git_receipt.git import refs, transport
from git_receipt.git.repo import Repo
from git_receipt.store.remotes import main_remote


class Branch(NamedTuple):
    name: str
    # None while it has no commit.
    tip: str | None


def _known(repo: Repo, remote: str, guesses: tuple[str, ...] = ()) -> Branch | None:
    names = [f"refs/remotes/{remote}/{name}" for name in ("HEAD", *guesses)]
    rows = repo.lines("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *names)
    found = {ref: (symbolic or ref, tip) for ref, tip, symbolic in (row.split(" ") for row in rows)}
    target, tip = next((found[name] for name in names if name in found), (None, None))
    return Branch(target.removeprefix("refs/remotes/"), tip) if target else None


@lru_cache(maxsize=1)
def guess(repo: Repo) -> Branch | None:
    """For the recorder, which never waits for the network. No verdict rests on it."""
    remote = main_remote(repo)
    return _known(repo, remote, ("main", "master")) if remote else None


def default(repo: Repo) -> Branch:
    remote = main_remote(repo)
    if remote is None:
        return Branch("HEAD", repo.resolve("HEAD"))
    if known := _known(repo, remote):
        return known
    remedy = f"Run `git remote set-head {remote} BRANCH`, or name the policy with --policy."
    if repo.offline:
        raise ReceiptError(f"the default branch of {remote} is unknown", remedy)
    try:
        name, branches = transport.default_branch(repo, remote)
    except GitError as error:
        raise ReceiptError(f"the default branch is unknown: {error.cause}", remedy) from error
    if not branches:
        return Branch(remote, None)
    if name is None and len(branches) > 1:
        raise ReceiptError(f"{remote} names no default branch", remedy)
    name = name or branches[0]
    tracking = f"refs/remotes/{remote}/{name}"
    if tracking not in refs.read(repo, tracking):
        transport.fetch(repo, remote, [f"+refs/heads/{name}:{tracking}"])
    # So that the remote is asked once. A read-only clone just asks again.
    with suppress(GitError):
        repo.run("symbolic-ref", f"refs/remotes/{remote}/HEAD", tracking)
    return Branch(f"{remote}/{name}", repo.commit(tracking))
