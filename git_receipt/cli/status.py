"""`git receipt status`."""

import click

from git_receipt.cli.consenting import reminder
from git_receipt.cli.output import emit, json_option, say
from git_receipt.git.repo import Repo
from git_receipt.record import status
from git_receipt.report.text import plural, some


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Show the open session, a stopped patch that is not committed, unpublished receipts and waiting readers."""
    state = status.of(Repo.discover())
    if as_json:
        emit(state)
        return
    if session := state.session:
        say(
            f"Recording session {session.id[:8]} since {session.started_at[:19]}Z: {plural(session.events, 'event')}."
        )
        if session.agents:
            say(f"  with {some(session.agents)}")
        for run in session.gates:
            say(f"  gate {run.name}: {'last run passed' if run.exit_code == 0 else 'last run failed'}")
        for gap in session.gaps:
            say(f"  gap: {gap}")
    else:
        say("No session is open.")
    if state.stopped:
        say(
            f"Session {state.stopped.session[:8]} is stopped; still to commit: {some(state.stopped.uncommitted)}"
        )
    if state.unpublished:
        say(
            f"Unpublished receipts on {plural(len(state.unpublished), 'commit')}; `git receipt push` sends them."
        )
    if state.unsigned:
        say(f"Unsigned receipts on {plural(len(state.unsigned), 'commit')}; `git receipt sign` signs them.")
    if state.waiting_readers:
        say(reminder(state.waiting_readers))
    for failure in state.failures[-3:]:
        say(f"The recorder failed at {failure}")
