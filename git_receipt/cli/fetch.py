"""`git receipt fetch`."""

import click

from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.workflows import fetch

_FOUND = {"none": "has no receipts", "old": "has nothing new", "new": "had new receipts; they are here now"}


@click.command()
@click.argument("remote", required=False, metavar="[REMOTE | URL]")
def command(remote: str | None) -> None:
    """Get a remote's receipts and notes. Your own are never overwritten."""
    fetched = fetch.receipts(Clone(Repo.discover()), remote)
    say(f"{without_credentials(fetched.remote)} {_FOUND[fetched.found]}.")
