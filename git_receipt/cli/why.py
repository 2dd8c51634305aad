"""`git receipt why`."""

from pathlib import Path

import click

from git_receipt.cli.output import emit, identity_option, json_option, offline_option, paged, policy_option
from git_receipt.cli.verifying import after_sealing
from git_receipt.report import why, why_text
from git_receipt.report.why_place import Place


@click.command()
@click.argument("place", metavar="FILE:LINE[-LINE]")
@click.argument("rev", required=False)
@identity_option
@policy_option
@offline_option
@json_option
def command(
    place: str,
    rev: str | None,
    identities: tuple[Path, ...],
    policy: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Show the turn behind a line: its agent, commands, checks and claims, and for a reader its prompt and answer.

    Line numbers are the worktree's, or REV's if it is given.
    """
    lines = Place.parse(place)
    clone = after_sealing(offline)
    found = why.of(clone, lines, rev, policy, with_text=True, identities=identities, may_prompt=True)
    if as_json:
        emit(found)
    else:
        paged(clone.repo, why_text.render(found))
