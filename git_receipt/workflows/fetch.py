"""Fetches receipts for the verifier, always together with the revocations that go with them."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.match.clone import Clone
from git_receipt.policy import branch
from git_receipt.store import files, layout, remotes

# Old history has no receipts and never will, which must not cost every `log` a connection.
_ASK_AGAIN_SECONDS = 600


class Fetched(NamedTuple):
    """What a remote had."""

    remote: str
    found: Literal["none", "old", "new"]


def receipts(clone: Clone, remote: str | None = None) -> Fetched:
    """Fetches the default branch's policy, and then a remote's receipts. Raises GitError if either fails."""
    from git_receipt.store.sync import Sync

    repo, store = clone.repo, clone.store
    sync = Sync(store, remote or remotes.for_receipts(repo, remotes.main_remote(repo)))
    before = store.roots_under(sync.logs)
    branch.refresh(repo)
    sync.fetch()
    _remember(clone, "revocations", _fetched_logs(clone))
    after = store.roots_under(sync.logs)
    if not after:
        return Fetched(sync.remote, "none")
    return Fetched(sync.remote, "old" if after == before else "new")


def attempt(clone: Clone) -> GitError | None:
    """Fetches, unless offline or without a remote. Returns the error if the remote cannot be reached."""
    repo = clone.repo
    try:
        if not repo.offline and (repo.remotes or "receipt.remote" in repo.config):
            receipts(clone)
    except GitError as error:
        return error
    return None


def for_commits(clone: Clone, commits: Iterable[str]) -> GitError | None:
    """Like `attempt`, but only if a commit lacks a receipt and was not asked for lately, or the policy lags."""
    lacking = [commit for commit in commits if not clone.store.attached(commit)]
    is_due = bool(lacking) and _seconds_since(clone, "lacking", lacking) > _ASK_AGAIN_SECONDS
    if clone.repo.offline or not (is_due or policy_lags(clone)):
        return None
    problem = attempt(clone)
    if problem is None:
        _remember(clone, "lacking", lacking)
    return problem


def policy_lags(clone: Clone) -> bool:
    """Whether receipts have come without the policy, as they do during a push or by a plain `git fetch`."""
    logs = _fetched_logs(clone)
    return bool(logs) and _seconds_since(clone, "revocations", logs) == float("inf")


def _fetched_logs(clone: Clone) -> list[str]:
    return [tip for ref, tip in clone.store.refs.items() if ref.startswith((layout.FETCHED, layout.LOGS))]


def _remember(clone: Clone, name: str, commits: list[str]) -> None:
    # A read-only clone just asks again.
    with suppress(OSError):
        files.save(files.state_dir(clone.repo) / f"{name}.json", (_digest(commits), time.time()))


def _seconds_since(clone: Clone, name: str, commits: list[str]) -> float:
    """How long ago these commits were remembered under this name. Infinite if they were not."""
    with suppress(ReceiptError, OSError):
        stamp = files.load(files.state_dir(clone.repo) / f"{name}.json", tuple[str, float])
        if stamp and stamp[0] == _digest(commits):
            return abs(time.time() - stamp[1])
    return float("inf")


def _digest(commits: list[str]) -> str:
    return canonical.digest(" ".join(sorted(commits)).encode())
