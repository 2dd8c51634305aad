"""What `stop` prints. It is imported while git is scanning."""

from git_receipt.cli.gate import GateWatcher
from git_receipt.cli.output import say
from git_receipt.cli.problems import complain, warn
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import announce
from git_receipt.cli.signing import sign_waiting
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.policy.recording import for_recording
from git_receipt.report import sealed
from git_receipt.report.text import some
from git_receipt.workflows import stop as workflow


def stop(repo: Repo, scan: Scan, run_gates: bool) -> None:
    """Ends the session, and says what is left to do."""
    clone, policy = Clone(repo), Policy()
    try:
        policy = for_recording(repo) if run_gates else policy
    except ReceiptError as error:
        complain(error)
        warn("no gate was run; mend the policy and run `git receipt gate`")
    session, ending, snapshot, made = workflow.stop(clone, scan, policy, GateWatcher())
    announce(clone, [receipt for receipt in made if receipt.manifest.kind == "change"], say)
    sign_waiting(clone.store, [snapshot.head] if snapshot.head else [])
    if ending.unrecorded:
        warn(f"not recorded, since they carry work from commits with no receipt: {some(ending.unrecorded)}")
    if ending.stopped and ending.receipt:
        verb = "signed" if ending.receipt.signed else "recorded, as yet unsigned,"
        say(f"Stopped session {session.id[:8]} and {verb} {sealed.files(ending.receipt.patch)}.")
        if unread := [item.path or "." for item in ending.stopped.skipped]:
            say(f"Too large to read, and covered if you commit them as they are: {some(unread)}.")
        new = sorted(ending.stopped.unsettled & snapshot.untracked)
        say(f"Next: `git add` the new files ({some(new)}), and commit." if new else "Next: commit.")
    else:
        outcome = "Its work is committed." if session.tally.commit else "It changed nothing."
        say(f"Stopped session {session.id[:8]}. {outcome}")
    publish_if_pushed(repo)
