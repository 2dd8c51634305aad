"""`git receipt log`."""

from pathlib import Path

import click

from git_receipt.cli.output import (
    emit,
    identity_option,
    json_option,
    offline_option,
    paged,
    policy_option,
    with_progress,
)
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import log, prompts
from git_receipt.report.private import Private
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
@click.option(
    "--grep", metavar="TEXT", help="Only commits with this text in a prompt that you can read, in any case."
)
@identity_option
@policy_option
@offline_option
@json_option
def command(
    rev: str | None,
    count: int,
    sessions: int,
    grep: str | None,
    identities: tuple[Path, ...],
    policy: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Show history with the grade that each commit gets by itself, and the sessions on this machine."""
    if grep == "":
        raise click.UsageError("--grep needs some text.")
    if identities and not grep:
        raise click.UsageError("--identity is only used with --grep.")
    clone = after_sealing(offline)
    # As in `git log`, the count is of the commits that match.
    newest = 0 if grep else count
    commits = verify.history(clone, rev or "HEAD", newest) if rev or clone.repo.resolve("HEAD") else []
    if grep:
        private = Private(clone.store, identities, may_prompt=True)
        found = prompts.search(*verify.survey(clone, commits[::-1], policy), private, grep, count)
    else:
        _, verdicts = verify.survey(clone, commits, policy, with_progress)
        found = log.Log(log.commits(verdicts)[::-1], log.sessions(clone.repo, sessions))
    if as_json:
        emit(found)
    else:
        paged(clone.repo, log.render(found))
