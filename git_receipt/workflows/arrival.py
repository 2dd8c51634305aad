"""Lets CI wait for receipts, which reach the server a moment after the commits that start its job."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from git_receipt.match.clone import Clone
from git_receipt.verifier.result import Report

# Receipts that have not come this long after the push are taken not to be coming, and the verdict stands.
_AFTER_PUSH_SECONDS = 30
# Where the forge gives no time, a commit this young may have just arrived, and gets a shorter wait.
_YOUNG_COMMIT_SECONDS = 600
_GUESSED_SECONDS = 8
_PAUSE_SECONDS = 1.0


def pushed_at(env: Mapping[str, str]) -> float | None:
    """When the forge says that the push behind this job came, if it says."""
    with suppress(KeyError, TypeError, AttributeError, ValueError, OSError):
        if env.get("GITHUB_ACTIONS"):
            event: Any = msgspec.json.decode(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
            pull = event.get("pull_request")
            stamp = pull["updated_at"] if pull else event["repository"]["pushed_at"]
        else:
            stamp = env["CI_PIPELINE_CREATED_AT"]
        return stamp if isinstance(stamp, int) else datetime.fromisoformat(stamp).timestamp()
    return None


def deadline(clone: Clone, head: str, env: Mapping[str, str]) -> float:
    """The time until which receipts for the job's push are worth waiting for. It may be past."""
    now = time.time()
    longest = clone.repo.number("receipt.ciwait", _AFTER_PUSH_SECONDS)
    if (pushed := pushed_at(env)) is not None:
        return min(pushed, now) + longest
    committed = int(clone.repo.lines("log", "-1", "--no-show-signature", "--format=%ct", head)[0] or 0)
    return now + min(longest, _GUESSED_SECONDS) if now - committed < _YOUNG_COMMIT_SECONDS else now


def more_came(clone: Clone, report: Report, until: float, fetch: Callable[[], None]) -> bool:
    """If a commit of the report has no receipt, fetches until new receipts come or `until`. True if they came."""
    bare = [result.commit for result in report.commits if result.commit and not result.receipts]
    # A clean merge needs none.
    if all(len(clone.objects.commit(commit).parents) > 1 for commit in bare):
        return False
    before = dict(clone.store.roots)
    while (left := until - time.time()) > 0:
        time.sleep(min(left, _PAUSE_SECONDS))
        fetch()
        if clone.store.roots != before:
            return True
    return False
