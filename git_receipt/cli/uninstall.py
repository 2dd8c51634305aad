import click

from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.record import git_hooks


@click.command()
def command() -> None:
    """Take out the hooks, and leave those that were there before as they were."""
    git_hooks.uninstall(Repo.discover())
    say("The hooks are out. Receipts, the policy and your key stay.")
