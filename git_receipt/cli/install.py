"""`git receipt install`."""

import click

from git_receipt.agents import known, settings
from git_receipt.agents.facts import Adapter
from git_receipt.cli.approving import show_and_approve
from git_receipt.cli.consenting import ask_once, reminder
from git_receipt.cli.init import require_identity, set_up
from git_receipt.cli.output import say
from git_receipt.cli.problems import complain
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.record import always_on, enrolment, readers
from git_receipt.record.git_hooks import on_clone
from git_receipt.workflows import session


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(known.ADAPTERS)), metavar="[AGENT]...")
def command(agents: tuple[str, ...]) -> None:
    """Switch recording on: every commit that you make in this repository gets a receipt, with or without an agent.

    It also hooks the agents named (claude, codex, gemini, copilot, cursor, vscode, opencode), or else those
    found on this machine. Your other clones of the repository follow by themselves. It is safe to repeat.
    """
    repo = Repo.discover()
    adapters = known.to_hook(agents or known.present())
    require_identity(repo)
    if not always_on.is_on(repo) and (chosen := enrolment.load(repo)):
        enrolment.adopt_settings(repo, chosen)
    # First, so that the edit to the policy is recorded work.
    session.switch_on(repo)
    set_up(repo, edit_landed_policy=False)
    enrolment.enrol(repo, [adapter.name for adapter in adapters])
    on_clone.install(repo)
    failed = [adapter.name for adapter in adapters if not _hook(repo, adapter, agents)]
    show_and_approve(repo)
    ask_once(repo)
    if waiting := readers.waiting(repo):
        say(reminder(waiting))
    if failed:
        raise ReceiptError(
            f"recording is on, but these agents are not hooked: {', '.join(failed)}",
            f"Mend their settings, then run `git receipt install {' '.join(failed)}`.",
        )
    say(
        "Recording is on: work as usual, and each commit gets a receipt. `git receipt doctor` checks the set-up."
    )


def _hook(repo: Repo, adapter: Adapter, asked_for: tuple[str, ...]) -> bool:
    """Hooks one agent and says how it went. False if its settings could not be edited."""
    try:
        file = settings.install(repo, adapter)
    except ReceiptError as error:
        complain(error)
        return False
    say(f"{adapter.name}: the hook is in {file}, and records in this repository.")
    say(f"  {adapter.trust_step}")
    for other in known.sharing(adapter, asked_for):
        say(f"{other.name}: it runs the same hook.")
        say(f"  {other.trust_step}")
    return True
