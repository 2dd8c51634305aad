"""What `git receipt ci` does: run the gates, sign their results, and verify the work of a CI job."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from git_receipt.errors import GitError, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.policy.source import Policies
from git_receipt.record import ci_gates, resign
from git_receipt.record.lock import writing
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.store import remotes
from git_receipt.store.sync import Sync
from git_receipt.verifier.commit import Verdict, Verifier
from git_receipt.verifier.result import Report
from git_receipt.workflows import arrival, ci_job, ci_lookup
from git_receipt.workflows.ci_job import Job, Work
from git_receipt.workflows.gates import Watcher, run_each
from git_receipt.workflows.verify import commits_of


class Checkout(NamedTuple):
    """A job's clone, once it has the work under test and the policy."""

    clone: Clone
    job: Job
    work: Work
    policy: Policy
    origin: Sync
    # Until when receipts may still be on their way.
    wait_until: float
    env: Mapping[str, str]


class Outcome(NamedTuple):
    """The verdict on a job's work."""

    report: Report
    # The receipts that were copied to this repository, or None if no copying was tried.
    copied: list[Receipt] | None
    verifier: Verifier
    verdicts: list[Verdict]


def prepare(repo: Repo, env: Mapping[str, str], warn: Callable[[str], None]) -> Checkout:
    """Reads the job's variables, and fetches the commits and the policy that they name."""
    return _checkout(repo, ci_job.with_current_base(ci_job.detect(env), env, warn), env)


def _checkout(repo: Repo, job: Job, env: Mapping[str, str]) -> Checkout:
    work = ci_job.fetch(repo, job)
    clone = Clone(repo)
    policy = Policies(clone.trees, clone.history, work.policy).current.policy
    origin = Sync(clone.store, remotes.for_receipts(repo, "origin"))
    return Checkout(clone, job, work, policy, origin, arrival.deadline(clone, job.head, env), env)


def verify(checkout: Checkout, publish: bool, warn: Callable[[str], None]) -> Outcome:
    """Verifies the job's work. With `publish`, a pass also copies its trusted receipts to this repository."""
    clone, work, job = checkout.clone, checkout.work, checkout.job
    for branch in job.other_branches:
        other = _checkout(clone.repo, job._replace(branch=branch, other_branches=()), checkout.env)
        outcome = verify(other, False, warn)
        if not outcome.report.ok:
            warn(f"another pull request offers this commit to {branch}, whose policy refuses it")
            return outcome
    _fetch_receipts(checkout, warn)
    commits = commits_of(clone, work.revision)
    if job.landed and publish and not all(map(clone.store.attached, commits)):
        _fetch_merged_forks(checkout, warn)
    while True:
        verifier = Verifier(clone, work.policy, default=work.default)
        verdicts = verifier.commits(commits)
        report = verifier.report(verdicts)
        until = arrival.gate_deadline(verifier, report.commits[-1], checkout.policy)
        if until > time.time():
            warn("a gate is running on its author's machine; waiting for its result")
        elif arrival.lacks_receipts(clone, report):
            until = checkout.wait_until
        if not arrival.more_came(clone, until, lambda: _fetch_receipts(checkout, warn)):
            break
    if not (publish and report.ok):
        return Outcome(report, None, verifier, verdicts)
    subjects = [*commits, *(r.commit for verdict in verdicts for r in verdict.cover.receipts if r.commit)]
    copied = checkout.origin.publish(subjects, accept=verifier.trusts)
    return Outcome(report, copied, verifier, verdicts)


def _fetch_receipts(checkout: Checkout, warn: Callable[[str], None]) -> None:
    checkout.origin.fetch()
    _fetch_others(checkout, (checkout.job.fork, checkout.job.upstream), warn)


def _fetch_merged_forks(checkout: Checkout, warn: Callable[[str], None]) -> None:
    """A fork's own job may have had no right to copy its receipts here, so the job after the merge looks for them."""
    if not ci_lookup.is_available(checkout.env):
        return
    try:
        forks = ci_lookup.merged_forks(checkout.env, checkout.job.head)
    except ci_lookup.Unanswered as error:
        warn(error.cause)
        return
    _fetch_others(checkout, forks, warn)


def _fetch_others(checkout: Checkout, others: Iterable[str | None], warn: Callable[[str], None]) -> None:
    for remote in others:
        if remote is None or remote == "origin":
            continue
        try:
            Sync(checkout.clone.store, remote).fetch()
        except GitError as error:
            # Verifying fails closed without them, unless the policy would call that work exempt.
            if checkout.policy.unrecorded == "allow":
                raise
            warn(error.cause)


def run_gates(checkout: Checkout, path: Path, watcher: Watcher) -> bool:
    """Runs the policy's gates and writes their results to `path`. True if every required gate passed."""
    clone, head, policy = checkout.clone, checkout.job.head, checkout.policy
    with writing(clone.repo):
        session = Sealer(clone).aside()
    snapshot = Scan(clone.repo).snapshot(session.objects)
    if snapshot.head != head or snapshot.changes.keys() - snapshot.untracked:
        raise ReceiptError(
            f"the checkout is not exactly commit {head[:7]}", "Check out that commit, not a merge of it."
        )
    results = tuple(result for result, _ in run_each(session, policy, policy.gates, snapshot, watcher))
    extras = bool(snapshot.untracked or snapshot.skipped)
    path.write_bytes(canonical.encode_plain(ci_gates.Results(head, extras, results)))
    return all(result.exit_code == 0 for result in results if policy.gates[result.name].required)


def sign_gates(checkout: Checkout, path: Path, sign: Callable[[list[Receipt]], object]) -> int:
    """Signs and publishes the results that `run_gates` wrote. Returns how many runs they hold."""
    clone, head = checkout.clone, checkout.job.head
    with path.open("rb") as file:
        results = ci_gates.read(file.read(ci_gates.MAX_BYTES), head, checkout.policy)
    with writing(clone.repo):
        ci_gates.sign(Sealer(clone), results)
    if waiting := resign.lacking(clone.store, [head]):
        sign(waiting)
    checkout.origin.publish([head], accept=clone.store.sealed_here)
    return len(results.runs)
