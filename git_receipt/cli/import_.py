"""`git receipt import`."""

from pathlib import Path

import click

from git_receipt.cli.output import say
from git_receipt.cli.problems import warn
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.report.text import plural
from git_receipt.workflows.import_log import import_log


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Add an agent's own log to the open session, or else to the stopped patch, or else to HEAD.

    What has been read of that log already is not counted again.
    """
    repo = Repo.discover()
    agent, count, where, gaps, bad_line, elsewhere = import_log(Clone(repo), file)
    if bad_line:
        warn(f"{file}, line {bad_line}: not a record as {agent} writes them. Such lines are left out.")
    if elsewhere:
        warn(
            f"Left out {plural(elsewhere, 'request')} that another repository, worktree or conversation has counted."
        )
    say(
        f"Added {plural(count, 'event')} from {agent} to {where}."
        + (f" Gaps: {', '.join(gaps)}." if gaps else "")
    )
    publish_if_pushed(repo)
