"""`git receipt uninstall`."""

import shutil
from contextlib import suppress

import click

from git_receipt.agents import known, settings
from git_receipt.cli.output import say
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.record import enrolment
from git_receipt.record.git_hooks import on_clone, setup
from git_receipt.record.session import worktree_dir
from git_receipt.workflows import session


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(list(known.ADAPTERS)), metavar="[AGENT]...")
def command(agents: tuple[str, ...]) -> None:
    """Switch recording off and take out the git hooks and the agents' hooks, or take out just one agent's.

    Your own hooks are left as they were. Receipts, the policy and your key stay.
    """
    repo = Repo.discover()
    if not agents:
        session.switch_off(repo)
        enrolment.end(repo)
    enrolment.drop_agents(repo, agents)
    for name in agents or known.ADAPTERS:
        if settings.uninstall(repo, known.ADAPTERS[name]):
            say(f"{name} is no longer recorded here.")
    if not agents:
        setup.uninstall(repo)
        shutil.rmtree(worktree_dir(repo) / "spool", ignore_errors=True)
        if not enrolment.every():
            on_clone.uninstall(repo)
        say("The hooks are out, and new clones will not record. Receipts, the policy and your key stay.")
        _name_other_clones(repo)


def _name_other_clones(repo: Repo) -> None:
    address = enrolment.address(repo)
    for git_dir in settings.clones():
        with suppress(ReceiptError):
            if address and enrolment.address(Repo.discover(git_dir)) == address:
                say(f"Your clone at {git_dir.parent} records until you run `git receipt uninstall` there.")
