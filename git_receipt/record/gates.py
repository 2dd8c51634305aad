"""Runs gates and binds each result to its command and to the snapshot it ran on."""

import time
from collections.abc import Callable, Iterable

from msgspec import UNSET
from msgspec.structs import replace

from git_receipt.checks import junit
from git_receipt.evidence.canonical import well_formed
from git_receipt.evidence.events import WITHHELD, GateResult, GateStart
from git_receipt.evidence.patch import Diff
from git_receipt.evidence.redact import public_text, redact
from git_receipt.git.repo import outer_environment
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.policy.model import Gate, Policy
from git_receipt.record import gate_checks
from git_receipt.record import run as runner
from git_receipt.record.labels import book as label_book
from git_receipt.record.lock import writing
from git_receipt.record.session import LocalRun, Session, later_time, staged_dir
from git_receipt.store import files


def _public_command(policy: Policy, name: str, gate: Gate) -> str:
    if name in policy.gates and policy.gates[name].run == gate.run:
        # It is in the repository already, and must match to the letter.
        return gate.run
    redacted = public_text(gate.run, "the command")
    return redacted if policy.capture.commands == "publish" else WITHHELD


def hold_open(session: Session, gates: Iterable[Gate]) -> None:
    """Keeps the session from rolling over for as long as these gates may take. The caller holds the lock."""
    session.update(busy_until=time.time() + sum(gate.timeout_seconds for gate in gates))


def run(
    session: Session, policy: Policy, name: str, gate: Gate, before: Snapshot, note: Callable[[str], None]
) -> tuple[LocalRun, Snapshot]:
    """Returns the run, and the worktree as it left it. The lock is not held meanwhile."""
    repo = session.repo
    command = _public_command(policy, name, gate)
    name = name if name in policy.gates else public_text(name, "the name")
    with writing(repo):
        changes = [[path, new] for path, (_, new) in (before.changes | before.hidden).items()]
        state = {"head": before.head, "changes": changes, "command": redact(well_formed(gate.run))}
        snapshot = session.withheld.keep("snapshot", state).sha256
        start = session.journal.add(GateStart(name, command, snapshot))
        dirty = from_before_the_recording(session, before)
    reports = gate_checks.old_reports(repo.worktree, policy.gates.values())
    unwritten = junit.matching(repo.worktree, gate.junit) if gate.junit else {}
    ran = runner.run(
        gate.run,
        repo.worktree,
        outer_environment() | {"GIT_RECEIPT_SESSION": session.id},
        gate.timeout_seconds,
    )
    scan = Scan(repo)
    text = redact(ran.output)
    checks = gate_checks.of(name, gate.run, repo.worktree, ran)
    written: set[str] = set()
    if gate.junit:
        written = {path for path, _ in junit.matching(repo.worktree, gate.junit).items() - unwritten.items()}
        try:
            report = junit.read(repo.worktree, gate.junit, written)
        except junit.Unreadable as problem:
            report = None
            note(
                f"no test counts: the report {gate.junit!r} {problem}. Check `junit` and `run` in the policy."
            )
        checks = gate_checks.with_report(checks, report, ran.exit_code)
    left = scan.snapshot(session.objects)
    before, after = (gate_checks.without(snapshot, reports | written) for snapshot in (before, left))
    moved = {
        path for path, _ in (before.changes | before.hidden).items() ^ (after.changes | after.hidden).items()
    }
    products = {path: after.changes[path] for path in moved & after.untracked if path not in before.changes}
    # A new file of the session's is as much under test as a tracked one. A cache or an older file is not.
    not_ours = {
        *dirty,
        *session.start.snapshot.untracked,
        *(path for other in session.runs() for path in other.products),
    }
    is_aside = session.start.baseline.dirty_count is None
    products |= {
        path: after.changes[path] for path in moved & after.untracked if path in not_ours or is_aside
    }
    # With no baseline of its own a session cannot tell which is which. If such a file is committed, the run is stale.
    ignorable = before.untracked if is_aside or session.tally.automatic else before.untracked & not_ours
    changed = bool(moved - products.keys() - ignorable) or before.head != after.head
    products |= {path: left.changes[path] for path in written & left.changes.keys()}
    with writing(repo):
        output = session.withheld.keep("gate-output", text)
        if policy.capture.gate_output == "publish":
            files.write(staged_dir(repo) / output.sha256, session.withheld.documents()[output.sha256])
            output = replace(output, redaction="public")
        result = GateResult(
            name,
            command,
            snapshot,
            start,
            ran.exit_code,
            ran.duration_ms,
            changed,
            output.sha256,
            tuple(dict.fromkeys(checks)) or UNSET,
        )
        at = later_time(repo)
        local = LocalRun(session.journal.add(result, at=at), at, result, output, before, products, dirty)
        session.add_run(local)
    if ran.interrupted:
        raise KeyboardInterrupt
    return local, left


def from_before_the_recording(session: Session, snapshot: Snapshot) -> Diff:
    """A session that has rolled over has no baseline snapshot of its own, so the label book says."""
    if session.recording == session.id:
        return {}
    with label_book.opened(session.repo, session.recording) as book:
        found = book.earlier([*snapshot.changes, *snapshot.hidden])
    return {path: pair for path, pair in found.items() if pair[0] != pair[1]}
