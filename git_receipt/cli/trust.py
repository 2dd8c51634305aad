import click

from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.policy import edit
from git_receipt.policy.model import FILE, Signer


@click.group()
def command() -> None:
    """Change the signers in the worktree's policy. An edit counts once it is on the default branch."""


@command.command()
@click.argument("name")
@click.argument("key", nargs=-1, required=True)
def add(name: str, key: tuple[str, ...]) -> None:
    """Trust a public key, given in OpenSSH form."""
    added = edit.add_signer(Repo.discover().worktree, Signer(name, " ".join(key)))
    say(f"Added {name} to {FILE}. Commit it and land it." if added else f"{FILE} lists that signer already.")
