"""Turns `REV` or `A..B` into verdicts, fetching receipts once if some are lacking."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy import branch
from git_receipt.store import files, remotes
from git_receipt.verify.cover import Cover
from git_receipt.verify.result import Unchecked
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
    """The verdict on each commit. Raises ReceiptError if there can be none."""
    unseen = any(_is_unseen(clone, commit) for commit in commits)
    problem = _fetch(clone) if unseen else None
    verifier = Verifier(clone, policy)
    verdicts = verifier.commits(commits, progress)
    if problem and any(needs_remote(clone, verdict.cover) for verdict in verdicts):
        raise ReceiptError(
            problem.cause, "Receipts may be waiting there. Try again, or judge what is here with --offline."
        )
    if not unseen and not all(verdict.result.ok for verdict in verdicts):
        before = _fetched_state(clone)
        _fetch(clone)
        if _fetched_state(clone) != before:
            verifier = Verifier(clone, policy)
            verdicts = verifier.commits(commits, progress)
    return verifier, verdicts


def _is_unseen(clone: Clone, commit: str) -> bool:
    return not clone.store.attached(commit) and len(clone.objects.commit(commit).parents) < 2


def needs_remote(clone: Clone, cover: Cover) -> bool:
    """Whether the verdict rests on the absence of a receipt, which only the remote can confirm."""
    commit = cover.target.commit
    if commit is None or cover.kind == "merge" or clone.store.attached(commit):
        return False
    return not (cover.receipts and cover.holds)


def _fetched_state(clone: Clone) -> dict[str, str]:
    return clone.store.refs | branch.copies(clone.repo)


def history(clone: Clone, revision: str, newest: int, since: str | None = None) -> list[str]:
    """All of REV's history, or a range, parents first. `newest` is 0 for no limit."""
    base, tip = ends(clone.repo, revision)
    limits = [f"--max-count={newest}"] * bool(newest) + [f"--since={since}"] * bool(since)
    # Ordering by topology would walk all of history first.
    return clone.history.between([tip], [base], *limits, ordered=not newest)


def survey(
    clone: Clone, commits: list[str], policy: str | None = None, progress: Progress = iter
) -> tuple[Verifier, Iterator[Verdict | Unchecked]]:
    """For views over history: the verdict on each commit by itself, or why it can have none."""
    problem = fetch_for(clone, commits)
    verifier = Verifier(clone, policy)

    def judged(commit: str) -> Verdict | Unchecked:
        verdict = verifier.alone(commit)
        if problem and isinstance(verdict, Verdict) and needs_remote(clone, verdict.cover):
            return Unchecked(commit, verdict.result.title, f"{problem.cause}. Its receipt may be there.")
        return verdict

    return verifier, map(judged, progress(commits))


def fetch_for(clone: Clone, commits: Iterable[str]) -> GitError | None:
    """Fetches if one of the commits lacks a receipt. Returns the error if the remote cannot be reached."""
    lacking = canonical.digest(" ".join(sorted(c for c in commits if not clone.store.attached(c))).encode())
    stamp = files.state_dir(clone.repo) / "lacking.json"
    last, then = "", 0.0
    with suppress(ReceiptError, OSError):
        last, then = files.load(stamp, tuple[str, float]) or (last, then)
    # Old history has no receipts and never will, which must not cost every `log` a connection.
    asked = last == lacking and 0 <= time.time() - then < _ASK_AGAIN_SECONDS
    if lacking == canonical.digest(b"") or asked or clone.repo.offline:
        return None
    problem = _fetch(clone)
    if problem is None:
        with suppress(OSError):
            files.save(stamp, (lacking, time.time()))
    return problem


def _fetch(clone: Clone) -> GitError | None:
    repo = clone.repo
    if repo.offline or not (repo.remotes or "receipt.remote" in repo.config):
        return None
    from git_receipt.store.sync import Sync

    try:
        # First, so that new receipts never arrive without the revocations that go with them.
        branch.refresh(repo)
        Sync(clone.store, remotes.for_receipts(repo, remotes.main_remote(repo))).fetch()
    except GitError as error:
        return error
    return None
