"""`git receipt blame`."""

import click

from git_receipt import api
from git_receipt.cli.output import emit, json_option, offline_option, paged, policy_option
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import blame as report


@click.command()
@click.argument("file")
@click.option("--rev", default="HEAD", metavar="REV", help="The file as this commit has it.")
@policy_option
@offline_option
@json_option
def command(file: str, rev: str, policy: str | None, offline: bool, as_json: bool) -> None:
    """Show who wrote each line: an agent and its model, no agent seen, pre-existing, or unknown."""
    repo = after_sealing(offline).repo
    blamed = api.blame(file, rev, policy=policy, offline=offline)
    if as_json:
        emit(blamed)
    else:
        paged(repo, report.render(blamed))
