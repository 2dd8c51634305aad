"""`git receipt install`."""

import shutil

import click

from git_receipt.agents import known, settings
from git_receipt.cli.init import require_identity, set_up
from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.workflows import session


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(known.ADAPTERS)), metavar="[AGENT]...")
def command(agents: tuple[str, ...]) -> None:
    """Switch recording on: every commit made in this clone gets a receipt, with or without an agent.

    It also hooks the agents named (claude, codex, gemini, copilot), or else those found on this machine.
    It implies `init`, and is safe to repeat.
    """
    repo = Repo.discover()
    found = [
        name for name, adapter in known.ADAPTERS.items() if shutil.which(name) or known.home(adapter).is_dir()
    ]
    require_identity(repo)
    # First, so that the edit to the policy is recorded work.
    session.switch_on(repo)
    set_up(repo)
    for name in agents or found:
        say(
            f"{name}: the hook is in {settings.install(repo, known.ADAPTERS[name])}, and records in this repository."
        )
        say(f"  {known.ADAPTERS[name].trust_step}")
    say(
        "Recording is on: work as usual, and each commit gets a receipt. `git receipt doctor` checks the set-up."
    )
