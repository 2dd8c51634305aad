"""Deletes withheld detail once it is old. Receipts, and the digests in them, stay."""

import time
from contextlib import suppress

from git_receipt.git.repo import Repo
from git_receipt.store import files

DAYS = 30
_DAY = 86400


def sweep(repo: Repo) -> None:
    """At most once a day, so that old sessions cost a start nothing."""
    stamp, now = files.state_dir(repo) / "swept", time.time()
    if stamp.exists() and 0 <= now - stamp.stat().st_mtime < _DAY:
        return
    cutoff = now - repo.number("receipt.retentiondays", DAYS) * _DAY
    for path in (files.state_dir(repo) / "withheld").glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff:
                path.unlink()
    stamp.touch(mode=0o600)
