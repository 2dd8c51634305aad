"""The work of `stop`, imported while git is scanning."""

from collections import Counter

from git_receipt.agents import logs
from git_receipt.cli.output import complain, say, warn
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import announce, sealing
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.policy.recording import for_recording, own_name
from git_receipt.record import stopped
from git_receipt.record.lock import writing
from git_receipt.record.session import Session
from git_receipt.record.stop import finish, gates_due
from git_receipt.report import sealed
from git_receipt.report.text import some
from git_receipt.store import backlog, files

# A gate that still changes files after this many runs is left stale.
_RUNS = 3


def stop(repo: Repo, scan: Scan, run_gates: bool) -> None:
    clone = Clone(repo)
    with writing(repo):
        session = Session.required(repo)
        if session.tally.automatic:
            # Or it could end by itself under this command.
            session.update(automatic=False)
    clone.objects.borrow(files.private_dir(session.objects))
    snapshot = scan.snapshot(session.objects)
    if run_gates:
        snapshot = _gates(clone, session, snapshot)
    with sealing(clone) as sealer:
        current = Session.required(repo)
        if current.id != session.id:
            raise ReceiptError("another session was started meanwhile", "Run `git receipt stop` again.")
        began = session.start.baseline.started_at
        for log in logs.find(repo.worktree, canonical.seconds(began)):
            from git_receipt.agents.ingest import from_log

            from_log(session, log, began)
        ending = finish(sealer, session, snapshot)
    announce(clone, [receipt for receipt in sealer.sealed if receipt.manifest.kind == "change"], say)
    if sealer.head and backlog.UNSIGNED.under(repo, [sealer.head]):
        from git_receipt.cli.signing import sign_waiting

        sign_waiting(clone.store, [sealer.head])
    if ending.unrecorded:
        warn(f"not recorded, since they carry work from commits with no receipt: {some(ending.unrecorded)}")
    if ending.stopped and ending.receipt:
        verb = "signed" if ending.receipt.signed else "recorded, as yet unsigned,"
        say(f"Stopped session {session.id[:8]} and {verb} {sealed.files(ending.receipt.patch)}.")
        new = sorted(ending.stopped.unsettled & snapshot.untracked)
        say(f"Next: `git add` the new files ({some(new)}), and commit." if new else "Next: commit.")
    else:
        outcome = "Its work is committed." if session.tally.commit else "It changed nothing."
        say(f"Stopped session {session.id[:8]}. {outcome}")
    publish_if_pushed(repo)


def _gates(clone: Clone, session: Session, snapshot: Snapshot) -> Snapshot:
    try:
        policy = for_recording(clone.repo)
    except ReceiptError as error:
        complain(error)
        warn("no gate was run; mend the policy and run `git receipt gate`")
        return snapshot
    signer = own_name(clone.repo, policy)
    policy, failed, runs = policy.for_signer(signer), set[str](), Counter[str]()
    # One gate's output can void another's pass, so this goes on until none is due.
    while due := {
        name: gate
        for name, gate in gates_due(clone, session, policy, snapshot, signer).items()
        if name not in failed and runs[name] < _RUNS
    }:
        from git_receipt.cli.gate import run_all

        ran = list(run_all(session, policy, due, snapshot))
        failed |= {result.name for result, _ in ran if result.exit_code != 0}
        runs.update(due.keys())
        snapshot = ran[-1][1]
    return snapshot


def discard(repo: Repo) -> None:
    import shutil

    with files.locked(repo):
        if session := Session.current(repo):
            session.close()
            shutil.rmtree(session.folder, ignore_errors=True)
            say(f"Discarded session {session.id[:8]}. Your files, and receipts that it has sealed, stay.")
        elif patch := stopped.awaiting(repo):
            stopped.retire(repo, patch)
            say(f"Discarded the stopped patch of session {patch.sessions[0][:8]}. Your files stay.")
        else:
            raise ReceiptError("there is no open session or stopped patch to discard")
