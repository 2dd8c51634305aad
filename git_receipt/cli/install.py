"""`git receipt install`."""

import click

from git_receipt.agents import known, settings
from git_receipt.cli.approving import show_and_approve
from git_receipt.cli.init import require_identity, set_up
from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.record import always_on, enrolment
from git_receipt.record.git_hooks import on_clone
from git_receipt.workflows import session


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(known.ADAPTERS)), metavar="[AGENT]...")
def command(agents: tuple[str, ...]) -> None:
    """Switch recording on: every commit that you make in this repository gets a receipt, with or without an agent.

    It also hooks the agents named (claude, codex, gemini, copilot), or else those found on this machine.
    Your other clones of the repository follow by themselves. It is safe to repeat.
    """
    repo = Repo.discover()
    names = agents or [name for name, adapter in known.ADAPTERS.items() if known.is_present(adapter)]
    require_identity(repo)
    if not always_on.is_on(repo) and (chosen := enrolment.load(repo)):
        enrolment.adopt_settings(repo, chosen)
    # First, so that the edit to the policy is recorded work.
    session.switch_on(repo)
    set_up(repo, edit_landed_policy=False)
    enrolment.enrol(repo, names)
    on_clone.install(repo)
    for name in names:
        say(
            f"{name}: the hook is in {settings.install(repo, known.ADAPTERS[name])}, and records in this repository."
        )
        say(f"  {known.ADAPTERS[name].trust_step}")
    show_and_approve(repo)
    say(
        "Recording is on: work as usual, and each commit gets a receipt. `git receipt doctor` checks the set-up."
    )
