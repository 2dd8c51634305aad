import click

from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.store import remotes
from git_receipt.store.sync import Sync


@click.command()
@click.argument("remote", required=False, metavar="[REMOTE | URL]")
def command(remote: str | None) -> None:
    """Get a remote's receipts and notes. Your own are never overwritten."""
    repo = Repo.discover()
    store = Clone(repo).store
    sync = Sync(store, remote or remotes.for_receipts(repo, remotes.main_remote(repo)))
    before = store.roots_under(sync.logs)
    sync.fetch()
    after = store.roots_under(sync.logs)
    state = (
        "has no receipts"
        if not after
        else "has nothing new"
        if after == before
        else "had new receipts; they are here now"
    )
    say(f"{without_credentials(sync.remote)} {state}.")
