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

    The session ends even if a gate fails: the receipt then says so.
    """
    repo, scan = (Repo.discover(), None) if discard else scanning()
    from git_receipt.cli import stopping

    if scan:
        stopping.stop(repo, scan, run_gates=not no_gates)
    else:
        stopping.discard(repo)
