"""`git receipt log`."""

import click

from git_receipt.cli.output import emit, json_option, offline_option, paged, policy_option, with_progress
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import log
from git_receipt.workflows import verify


@click.command()
@click.argument("rev", required=False, metavar="[REV | A..B]")
@click.option(
    "-n",
    "--max-count",
    "count",
    type=click.IntRange(0),
    default=30,
    help="How many commits; 0 for all. By default 30.",
)
@click.option(
    "--sessions", type=click.IntRange(0), default=5, help="How many of this machine's sessions. By default 5."
)
@policy_option
@offline_option
@json_option
def command(
    rev: str | None, count: int, sessions: int, policy: str | None, offline: bool, as_json: bool
) -> None:
    """Show history with the grade that each commit gets by itself, and the sessions on this machine."""
    clone = after_sealing(offline)
    commits = verify.history(clone, rev or "HEAD", count) if rev or clone.repo.resolve("HEAD") else []
    _, verdicts = verify.survey(clone, commits, policy, with_progress)
    found = log.Log(log.commits(verdicts)[::-1], log.sessions(clone.repo, sessions))
    if as_json:
        emit(found)
    else:
        paged(clone.repo, log.render(found))
