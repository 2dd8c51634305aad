"""Lets CI wait for receipts, which reach the server a moment after their commits, and for a gate that is running."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from git_receipt.evidence import canonical
from git_receipt.evidence.events import GateResult, GateStart
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.result import CommitResult, Report

# Receipts that have not come this long after the push are taken not to be coming, and the verdict stands.
_AFTER_PUSH_SECONDS = 30
# Where the forge gives no time, a commit this young may have just arrived, and gets a shorter wait.
_YOUNG_COMMIT_SECONDS = 600
_GUESSED_SECONDS = 8
_PAUSE_SECONDS = 1.0
_GATE_EVENTS = (GateStart.TYPE, GateResult.TYPE)


def pushed_at(env: Mapping[str, str]) -> float | None:
    """When the forge says that the push behind this job came, if it says."""
    with suppress(KeyError, TypeError, AttributeError, ValueError, OSError):
        if env.get("GITHUB_ACTIONS"):
            event: Any = msgspec.json.decode(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
            pull = event.get("pull_request")
            if run := event.get("workflow_run"):
                stamp = run["created_at"]
            else:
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


def lacks_receipts(clone: Clone, report: Report) -> bool:
    """Whether a commit of the report has no receipt. A clean merge needs none."""
    bare = [result.commit for result in report.commits if result.commit and not result.receipts]
    return any(len(clone.objects.commit(commit).parents) < 2 for commit in bare)


def gate_deadline(verifier: Verifier, tip: CommitResult, policy: Policy) -> float:
    """If the tip's gates do not hold and a trusted signer has started one, the time by which it must have ended."""
    if tip.commit is None or tip.layers.gates.status != "fail":
        return 0
    started: dict[tuple[str, int], float] = {}
    ended = set()
    for statement in verifier.clone.store.about(tip.commit, "addendum"):
        for session in statement.manifest.sessions if verifier.trusts(statement, tip.commit) else ():
            last = [entry for entry in statement.events(session) if entry.event.type in _GATE_EVENTS][-1:]
            if last and last[0].event.type == GateStart.TYPE:
                started[session.id, last[0].event.sequence] = canonical.seconds(last[0].event.captured_at)
            elif last:
                ended.add((session.id, last[0].event.sequence))
    pending = [
        at
        for (name, start), at in started.items()
        if not any(name == other and start < end for other, end in ended)
    ]
    longest = sum(gate.timeout_seconds for gate in policy.gates.values() if gate.required)
    return min(max(pending), time.time()) + longest if pending else 0


def more_came(clone: Clone, until: float, fetch: Callable[[], None]) -> bool:
    """Fetches until new receipts come or `until`. True if they came."""
    before, began = dict(clone.store.roots), time.time()
    while (left := until - time.time()) > 0:
        # A long wait asks less and less often.
        time.sleep(min(left, max(_PAUSE_SECONDS, (time.time() - began) / 20)))
        fetch()
        if clone.store.roots != before:
            return True
    return False
