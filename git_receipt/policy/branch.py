"""Finds the default branch, which holds the policy."""

from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from git_receipt.errors import GitError, ReceiptError
from git_receipt.git import refs, transport
from git_receipt.git.repo import Repo
from git_receipt.store.remotes import key, main_remote

# The verifier's own copy of a remote's default branch, so that it need not move the user's refs.
_COPIES = "refs/receipt-policy/"


class Branch(NamedTuple):
    """A branch's name and its tip."""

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


def local(repo: Repo) -> Branch | None:
    """The default branch of a repository with no remote, or None if nothing says which it is.

    What is checked out takes no part, since that may be the work under test.
    """
    tips = {ref.removeprefix("refs/heads/"): tip for ref, tip in refs.read(repo, "refs/heads").items()}
    # In a bare repository nothing is checked out, and HEAD is what a clone takes as the default.
    head = repo.branch if _is_bare(repo) else None
    for name in (head, repo.config.get("init.defaultbranch"), "main", "master"):
        if name in tips:
            return Branch(name, tips[name])
    if not tips:
        return Branch("this repository", None)
    names = set(tips) if len(tips) == 1 else _first_branches(repo)
    return next(Branch(name, tips[name]) for name in names) if len(names) == 1 else None


def _is_bare(repo: Repo) -> bool:
    return repo.top is None and repo.flag("core.bare")


def _is_mirror(repo: Repo, remote: str) -> bool:
    """Whether the remote's branches are this repository's own, as after `git clone --mirror` or `--bare`."""
    return _is_bare(repo) and ":refs/remotes/" not in repo.config.get(f"remote.{remote}.fetch", "")


def _first_branches(repo: Repo) -> set[str]:
    """The branches that, by their reflogs, began with a clone or with a first commit."""
    beginnings = ("--grep-reflog=^commit (initial)", "--grep-reflog=^clone: ", "--basic-regexp")
    entries = repo.lines("log", "-g", "--branches", "--no-show-signature", "--format=%gD", *beginnings)
    return {entry.partition("@{")[0].removeprefix("refs/heads/") for entry in entries}


def _copy_refs(remote: str) -> tuple[str, str]:
    """The ref of the copy, and the ref that notes where the user's tracking branch was when it was fetched."""
    return f"{_COPIES}{key(remote)}/fetched", f"{_COPIES}{key(remote)}/tracked"


def copies(repo: Repo) -> dict[str, str]:
    """The refs that `refresh` writes, with their tips."""
    return refs.read(repo, _COPIES)


def default(repo: Repo) -> Branch:
    """The default branch, at the newest tip that either the user or `refresh` has fetched."""
    remote = main_remote(repo)
    if remote is None:
        if found := local(repo):
            return found
        raise ReceiptError(
            "this repository has no remote, and its default branch is unknown",
            "Run `git config init.defaultBranch BRANCH`, or name the policy with --policy.",
        )
    fetched, tracked = _copy_refs(remote)
    tips = copies(repo)
    if repo.offline and _is_mirror(repo, remote) and (found := local(repo)):
        return _newer(repo, found, tips.get(fetched))
    branch = _tracked(repo, remote)
    # Once the user's own ref has moved, it is the newer of the two.
    if fetched in tips and tips.get(tracked) == branch.tip:
        return Branch(branch.name, tips[fetched])
    return branch


def _newer(repo: Repo, mirrored: Branch, copy: str | None) -> Branch:
    """Receipts that were fetched since the mirror's last update came with a copy, which has their revocations."""
    if copy and mirrored.tip and repo.ask("merge-base", "--is-ancestor", mirrored.tip, copy) is not None:
        return Branch(mirrored.name, copy)
    return mirrored


def refresh(repo: Repo) -> None:
    """Fetches the remote's default branch for `default`, and moves none of the user's refs.

    Raises GitError if the remote cannot be reached.
    """
    remote = main_remote(repo)
    if remote is None:
        return
    try:
        branch = _tracked(repo, remote)
    except ReceiptError:
        # Whoever needs the default branch gets this error from `default`.
        return
    if branch.tip is None:
        return
    fetched, tracked = _copy_refs(remote)
    name = branch.name.removeprefix(f"{remote}/")
    # The branch may have been renamed since this clone was made.
    for source in (f"refs/heads/{name}", "HEAD"):
        try:
            transport.fetch(repo, remote, [f"+{source}:{fetched}"], filtered=True)
        except GitError as error:
            if "couldn't find remote ref" not in error.cause:
                raise
        else:
            refs.swap(repo, {tracked: (copies(repo).get(tracked), branch.tip)})
            return


def _tracked(repo: Repo, remote: str) -> Branch:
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
