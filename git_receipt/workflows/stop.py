"""`stop`: runs the gates that are due, takes in agents' logs, and freezes the patch."""

from collections import Counter
from typing import NamedTuple

from git_receipt.agents import logs
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.policy.recording import own_name
from git_receipt.record.lock import writing
from git_receipt.record.session import Session
from git_receipt.record.stop import Ending, finish, gates_due
from git_receipt.store import files
from git_receipt.workflows.gates import Watcher, run_each
from git_receipt.workflows.sealing import sealing

# A gate that still changes files after this many runs is left stale.
_RUNS = 3


class Stopped(NamedTuple):
    """What became of the session."""

    session: Session
    ending: Ending
    snapshot: Snapshot
    sealed: list[Receipt]


def stop(clone: Clone, scan: Scan, policy: Policy, watcher: Watcher) -> Stopped:
    """Ends the open session, even if a gate fails. `policy` has the gates to run."""
    repo = clone.repo
    with writing(repo):
        session = Session.required(repo)
        # Or it could roll over under this command.
        session.update(automatic=False)
    clone.objects.borrow(files.private_dir(session.objects))
    snapshot = _run_gates(clone, session, policy, scan.snapshot(session.objects), watcher)
    with sealing(clone) as sealer:
        if Session.required(repo).id != session.id:
            raise ReceiptError("another session was started meanwhile", "Run `git receipt stop` again.")
        began = session.start.baseline.started_at
        for log in logs.find(repo.worktree, canonical.seconds(began)):
            from git_receipt.agents.ingest import from_log

            from_log(session, log, began)
        ending = finish(sealer, session, snapshot)
    return Stopped(session, ending, snapshot, sealer.sealed)


def _run_gates(
    clone: Clone, session: Session, policy: Policy, snapshot: Snapshot, watcher: Watcher
) -> Snapshot:
    """One gate's output can void another's pass, so this goes on until none is due. Returns the worktree then."""
    signer = own_name(clone.repo, policy)
    policy, failed, runs = policy.for_signer(signer), set[str](), Counter[str]()
    while True:
        due = gates_due(clone, session, policy, snapshot, signer)
        due = {name: gate for name, gate in due.items() if name not in failed and runs[name] < _RUNS}
        if not due:
            return snapshot
        ran = list(run_each(session, policy, due, snapshot, watcher))
        failed |= {result.name for result, _ in ran if result.exit_code != 0}
        runs.update(due.keys())
        snapshot = ran[-1][1]
