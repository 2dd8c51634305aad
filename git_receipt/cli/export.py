"""`git receipt export`."""

from pathlib import Path

import click

from git_receipt.cli.output import offline_option, policy_option, say, with_progress
from git_receipt.cli.problems import warn
from git_receipt.cli.verifying import after_sealing
from git_receipt.report.text import plural
from git_receipt.workflows import evidence, verify


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path),
    required=True,
    metavar="PATH",
    help="A new folder.",
)
@click.option(
    "--withheld", is_flag=True, help="Add the commands and gate output that this machine has kept back."
)
@policy_option
@offline_option
def command(rev: str, folder: Path, withheld: bool, policy: str | None, offline: bool) -> None:
    """Write the receipts and a readable final.patch to a folder, which `verify --from` can check."""
    verified = verify.revision(after_sealing(offline), rev, policy, progress=with_progress)
    count = evidence.write_export(verified, rev, folder, withheld)
    say(f"Exported {plural(count, 'statement')} for {plural(len(verified.verdicts), 'commit')} to {folder}.")
    if not verified.report.ok:
        warn("they do not verify here, so they will not there")
