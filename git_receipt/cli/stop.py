"""`git receipt stop`."""

import click

from git_receipt.cli.entry import scanning
from git_receipt.git.repo import Repo


@click.command()
@click.option("--no-gates", is_flag=True, help="Do not run the required gates.")
@click.option(
    "--discard", is_flag=True, help="Drop the open session, or else the stopped patch. Your files stay."
)
def command(no_gates: bool, discard: bool) -> None:
    """Run the required gates that are not fresh, sign the patch, and end the session.

    The session ends even if a gate fails: the receipt then says so. After `install`, a new session follows.
    """
    if discard:
        from git_receipt.cli.output import say
        from git_receipt.workflows import session

        say(f"Discarded {session.discard(Repo.discover())}. Your files, and receipts that are sealed, stay.")
        return
    repo, scan = scanning("stop")
    from git_receipt.cli import stopping

    stopping.stop(repo, scan, run_gates=not no_gates)
