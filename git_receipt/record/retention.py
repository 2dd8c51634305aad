"""Deletes withheld detail and labels once they are old. Receipts, and the digests in them, stay."""

import time
from contextlib import suppress

from git_receipt.git.repo import Repo
from git_receipt.record.labels.book import Book
from git_receipt.store import files

DAYS = 30
_DAY = 86400


def sweep(repo: Repo, book: Book) -> None:
    """At most once a day, so that old sessions cost a commit nothing."""
    stamp, now = files.state_dir(repo) / "swept", time.time()
    if stamp.exists() and 0 <= now - stamp.stat().st_mtime < _DAY:
        return
    cutoff = now - repo.number("receipt.retentiondays", DAYS) * _DAY
    for path in (files.state_dir(repo) / "withheld").glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff:
                path.unlink()
    for path in (files.state_dir(repo) / "awaited").glob("*/*"):
        # The copy of a call that was to add a worktree, in which nothing has been recorded since.
        if path.stat().st_mtime < now - _DAY:
            path.unlink()
    # Stashed lines need their labels when they come back, however long that takes.
    stash_times = map(int, (repo.ask("log", "-g", "--format=%ct", "refs/stash", "--") or "").split())
    book.sweep(min([cutoff, *(made - DAYS * _DAY for made in stash_times)]))
    stamp.touch(mode=0o600)
