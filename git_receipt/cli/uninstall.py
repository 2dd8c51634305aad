"""`git receipt uninstall`."""

import shutil
from contextlib import suppress

import click

from git_receipt.agents import known, settings
from git_receipt.agents.facts import Adapter
from git_receipt.cli.output import say
from git_receipt.cli.problems import complain
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.record import consent, enrolment
from git_receipt.record.git_hooks import on_clone, setup
from git_receipt.record.session import worktree_dir
from git_receipt.workflows import session


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(known.ADAPTERS)), metavar="[AGENT]...")
def command(agents: tuple[str, ...]) -> None:
    """Switch recording off and take out the git hooks and the agents' hooks, or take out just one agent's.

    Your own hooks are left as they were. Receipts, the policy and your key stay.
    Your consent to the policy's readers is withdrawn.
    """
    repo = Repo.discover()
    if not agents:
        session.switch_off(repo)
        enrolment.end(repo)
        if consent.withdraw(repo):
            say("Your consent to this repository's readers is withdrawn, in all your clones of it.")
    adapters = list(known.ADAPTERS.values())
    if agents:
        adapters = known.to_hook(agents)
        enrolment.drop_agents(repo, [adapter.name for adapter in adapters])
    failed = [adapter.name for adapter in adapters if not _unhook(repo, adapter, agents)]
    if not agents:
        setup.uninstall(repo)
        shutil.rmtree(worktree_dir(repo) / "spool", ignore_errors=True)
        if not enrolment.every():
            on_clone.uninstall(repo)
        done = "Recording is off" if failed else "The hooks are out"
        say(f"{done}, and new clones will not record. Receipts, the policy and your key stay.")
        _name_other_clones(repo)
    if failed:
        raise ReceiptError(
            f"the hook records nothing here, but is still in the settings of {', '.join(failed)}",
            f"Mend them, then run `git receipt uninstall {' '.join(failed)}`.",
        )


def _unhook(repo: Repo, adapter: Adapter, asked_for: tuple[str, ...]) -> bool:
    """Stops recording one agent and says so. False if its settings could not be edited."""
    try:
        was_recorded = settings.uninstall(repo, adapter)
    except ReceiptError as error:
        complain(error)
        return False
    if was_recorded:
        for stopped in (adapter, *known.sharing(adapter, asked_for)):
            say(f"{stopped.name} is no longer recorded here.")
    return True


def _name_other_clones(repo: Repo) -> None:
    address = enrolment.address(repo)
    for git_dir in settings.clones():
        with suppress(ReceiptError):
            if address and enrolment.address(Repo.discover(git_dir)) == address:
                say(f"Your clone at {git_dir.parent} records until you run `git receipt uninstall` there.")
