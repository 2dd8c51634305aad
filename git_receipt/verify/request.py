"""Turns `REV` or `A..B` into verdicts, fetching receipts once if some are lacking."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.store import files, remotes
from git_receipt.verify.verifier import Progress, Verdict, Verifier

_ASK_AGAIN_SECONDS = 600


def ends(repo: Repo, revision: str) -> tuple[str | None, str]:
    """The base and the tip of `A..B`. `REV` has no base."""
    start, dots, end = revision.partition("..")
    tip = repo.commit((end if dots else start) or "HEAD")
    return repo.commit(start or "HEAD") if dots else None, tip


def commits_of(clone: Clone, revision: str) -> list[str]:
    """Parents first. A merge by itself stands for all that it brings in."""
    if "..." in revision:
        raise ReceiptError(f"{revision} is a symmetric difference", "Use two dots: A..B.")
    base, tip = ends(clone.repo, revision)
    parents = clone.objects.commit(tip).parents
    if base is None and len(parents) < 2:
        return [tip]
    base = base or parents[0]
    if not clone.objects.has(base):
        raise clone.objects.missing(f"the parents of {tip[:7]}")
    commits = clone.history.between([tip], [base])
    if not commits:
        raise ReceiptError(
            f"{revision} holds no commits, so there is nothing to verify", "Check the order: OLD..NEW."
        )
    clone.history.require_whole(commits)
    return commits


def verify(
    clone: Clone, commits: list[str], policy: str | None = None, progress: Progress = iter
) -> tuple[Verifier, list[Verdict]]:
    store = clone.store
    unseen = [c for c in commits if not store.attached(c) and len(clone.objects.commit(c).parents) < 2]
    problem = _fetch(clone) if unseen else None
    verifier = Verifier(clone, policy)
    verdicts = verifier.commits(commits, progress)
    if problem and any(
        v.result.commit in unseen and not (v.cover.receipts and v.cover.holds) for v in verdicts
    ):
        raise ReceiptError(
            problem.cause, "Receipts may be waiting there. Try again, or judge what is here with --offline."
        )
    if not unseen and not all(verdict.result.ok for verdict in verdicts):
        before = dict(store.refs)
        _fetch(clone)
        if store.refs != before:
            verifier = Verifier(clone, policy)
            verdicts = verifier.commits(commits, progress)
    return verifier, verdicts


def history(clone: Clone, revision: str, newest: int, since: str | None = None) -> list[str]:
    """All of REV's history, or a range, parents first. `newest` is 0 for no limit."""
    base, tip = ends(clone.repo, revision)
    limits = [f"--max-count={newest}"] * bool(newest) + [f"--since={since}"] * bool(since)
    # Ordering by topology would walk all of history first.
    return clone.history.between([tip], [base], *limits, ordered=not newest)


def survey(
    clone: Clone, commits: list[str], policy: str | None = None, progress: Progress = iter
) -> tuple[Verifier, Iterator[Verdict]]:
    fetch_for(clone, commits)
    verifier = Verifier(clone, policy)
    return verifier, map(verifier.alone, progress(commits))


def fetch_for(clone: Clone, commits: Iterable[str]) -> None:
    """For views over history. If the remote cannot be reached, they show what is here."""
    lacking = canonical.digest(" ".join(sorted(c for c in commits if not clone.store.attached(c))).encode())
    stamp = files.state_dir(clone.repo) / "lacking.json"
    last, then = files.load(stamp, tuple[str, float]) or ("", 0)
    # Old history has no receipts and never will, which must not cost every `log` a connection.
    asked = last == lacking and 0 <= time.time() - then < _ASK_AGAIN_SECONDS
    if lacking != canonical.digest(b"") and not asked and not clone.repo.offline and not _fetch(clone):
        with suppress(OSError):
            files.save(stamp, (lacking, time.time()))


def _fetch(clone: Clone) -> GitError | None:
    repo = clone.repo
    if repo.offline or not (repo.remotes or "receipt.remote" in repo.config):
        return None
    from git_receipt.store.sync import Sync

    try:
        Sync(clone.store, remotes.for_receipts(repo, remotes.main_remote(repo))).fetch()
    except GitError as error:
        return error
    return None
