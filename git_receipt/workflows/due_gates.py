"""Which gates a push should run, and whether it may run them."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.policy import branch
from git_receipt.policy.model import Gate, Policy
from git_receipt.policy.recording import own_name
from git_receipt.record import gates as gate_runs
from git_receipt.record.labels import book as label_book
from git_receipt.record.lock import writing
from git_receipt.record.sealing import find, tested
from git_receipt.record.sealing.records import Records
from git_receipt.record.session import Session
from git_receipt.verifier.commit import Verdict, Verifier
from git_receipt.verifier.layers import BLOCKED, gates
from git_receipt.workflows import fetch

# Of a longer branch, the older commits are not verified, and count as a stranger's.
_EXAMINED = 1_000


class Due(NamedTuple):
    """The required gates that have not passed on a tip, and the commits from the default branch up to it."""

    gates: dict[str, Gate]
    commits: list[str]


def on(clone: Clone, policy: Policy, tip: str, moved_from: Mapping[str, str]) -> Due:
    """Gates that are someone else's to sign are never due. `moved_from` undoes a push that has happened already."""
    signer, default = own_name(clone.repo, policy), branch.guess(clone.repo)
    policy = policy.for_signer(signer)
    required = {name: gate for name, gate in policy.gates.items() if gate.required}
    base = moved_from.get(default.tip, default.tip) if default and default.tip else None
    commits = clone.history.between([tip], [base]) if required else []
    if not commits:
        return Due({}, [])
    layer = _verdicts(clone, signer, commits)[-1].result.layers.gates
    if layer.reason == BLOCKED:
        # A newcomer's key is not trusted yet, and their runs will count once it is.
        own = filter(clone.store.sealed_here, clone.store.about(tip))
        runs = [gates.SignedRun(run, signer, r.id) for r in own for run in r.manifest.gates]
        layer = gates.layer(policy, runs, time.time())
    failing = (gate.name for gate in layer.gates if gate.status == "fail" and gate.name in required)
    return Due({name: required[name] for name in failing}, commits)


def _verdicts(clone: Clone, signer: str, commits: list[str]) -> list[Verdict]:
    return Verifier(clone, signer=signer).commits(commits[-_EXAMINED:])


def strangers(clone: Clone, policy: Policy, commits: list[str]) -> list[str]:
    """Those of these commits whose code neither this person nor a trusted signer answers for."""
    found = _unanswered(clone, policy, commits)
    if found and fetch.attempt(clone) is None:
        found = _unanswered(clone, policy, commits)
    return found


def _unanswered(clone: Clone, policy: Policy, commits: list[str]) -> list[str]:
    records, verdicts = Records(clone), _verdicts(clone, own_name(clone.repo, policy), commits)
    answered = {v.result.commit for v in verdicts if v.cover.holds and not v.cover.has_unrecorded}
    found = [commit for commit in commits if commit not in answered and not records.is_covered(commit)]
    if not found:
        return []
    # Their own work from before `install` has no receipt. Nor has their squash of a stranger's.
    own = find.own_commits(clone, commits[-1:], clone.objects.commit(commits[0]).parents)
    with writing(clone.repo), label_book.opened(clone.repo, "") as book:
        reports = {commit: book.uncovered(commit) for commit in own}
    own = [commit for commit, made in reports.items() if not (made and (made.sources or made.left_behind))]
    return [commit for commit in found if commit not in own]


def would_count(clone: Clone, session: Session, tip: str) -> bool:
    """Whether a run on the worktree, as it is now, would be a run on that commit."""
    snapshot, start = Scan(clone.repo).snapshot(session.objects), session.start.snapshot
    clone.objects.borrow(session.objects)
    with writing(clone.repo):
        earlier = start.changes | start.hidden | gate_runs.from_before_the_recording(session, snapshot)
    relation, _ = tested.of_snapshot(clone, snapshot, time.time(), earlier, {}, Target.of(clone.trees, tip))
    return relation != "stale"
