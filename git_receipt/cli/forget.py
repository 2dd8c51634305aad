"""`git receipt forget`."""

import click

from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.report.text import plural, some
from git_receipt.workflows.forget import forget


@click.command()
@click.argument("name", metavar="ID")
@click.argument("remote", required=False)
def command(name: str, remote: str | None) -> None:
    """Purge a receipt, or all of a session's, from this clone and the remote, history included.

    Its commit then has no receipt. No later push, from any clone, publishes it there again.
    With a turn's id, such as 9b1c44d2#17, only that turn's private detail goes, and its commit still verifies.
    """
    choice, purged_remote, closed = forget(Repo.discover(), name, remote)
    if closed:
        say(f"Closed session {closed[:8]}, whose events it holds. `git receipt start` begins another.")
    where = f"here and on {purged_remote}" if purged_remote else "here; it was not on a remote"
    what = plural(len(choice.receipts), "statement") if choice.receipts else f"the private detail of {name}"
    say(f"Purged {what} {where}.")
    if choice.sharing:
        say(f"Its session's events stay in {some(receipt.id[:8] for receipt in choice.sharing)}.")
        say(f"To purge those too, forget the session: {some(sorted(name[:8] for name in choice.sessions))}.")
    if purged_remote:
        say(
            "Clones that fetched it, and the server until it collects garbage, still have it. Rotate any secret in it."
        )
