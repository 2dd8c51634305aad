import shutil

import click

from git_receipt.agents import known, settings
from git_receipt.cli.init import set_up
from git_receipt.cli.output import say
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(known.ADAPTERS)), metavar="[AGENT]...")
def command(agents: tuple[str, ...]) -> None:
    """Record an agent in this repository, with no start or stop: claude, codex, gemini or copilot.

    With no name, those found on this machine. It implies `init`, and is safe to repeat.
    """
    repo = Repo.discover()
    found = [
        name for name, adapter in known.ADAPTERS.items() if shutil.which(name) or known.home(adapter).is_dir()
    ]
    if not agents and not found:
        raise ReceiptError("no agent was found on this machine", f"Name one: {', '.join(known.ADAPTERS)}.")
    set_up(repo)
    for name in agents or found:
        say(
            f"{name}: the hook is in {settings.install(repo, known.ADAPTERS[name])}, and records in this repository."
        )
        say(f"  {known.ADAPTERS[name].trust_step}")
    say("Then work as usual. `git receipt doctor` shows when each agent was last heard from.")
