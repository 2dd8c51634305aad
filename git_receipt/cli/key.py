"""`git receipt key`."""

import click

from git_receipt.cli.output import say
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.signing.key_formats import as_pem
from git_receipt.workflows import key


@click.command()
@click.argument("action", type=click.Choice(["show", "rotate"]), default="show")
@click.option("--pem", is_flag=True, help="Print it in the form that cosign takes.")
def command(action: str, pem: bool) -> None:
    """Show the public key that you sign with, or make a new one. The newest signs, and all still verify."""
    try:
        repo = Repo.discover()
    except ReceiptError:
        repo = None
    commands = key.rotate(repo) if action == "rotate" else []
    if pem:
        click.echo(as_pem(key.current(repo)), nl=False)
    else:
        say(key.current(repo))
    if commands:
        advice = "It signs from now on. In each repository, run the first now, and the second once your open work has landed:"
        click.echo("\n  ".join([advice, *commands]), err=True)
