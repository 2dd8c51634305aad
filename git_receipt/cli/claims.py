"""`git receipt claims`."""

import os
from pathlib import Path

import click

from git_receipt.cli.output import (
    emit,
    export_option,
    json_option,
    offline_option,
    policy_option,
    with_progress,
)
from git_receipt.report import claims


@click.command()
@click.argument("rev", required=False, metavar="[REV | A..B]")
@click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
    help="Read an agent's own log instead. This needs no repository, and records nothing.",
)
@export_option
@policy_option
@offline_option
@json_option
def command(
    rev: str | None, log: Path | None, export: Path | None, policy: str | None, offline: bool, as_json: bool
) -> None:
    """List an agent's claims that tests, lint, types or the build pass, each with the run that it rests on.

    Only English is read. Only `verify` exits with the verdict.
    """
    if log and (rev or export or policy):
        raise click.UsageError("--log takes no revision, --from or --policy.")
    # Each way loads only its own half of the program.
    if log:
        from git_receipt.workflows import log_claims

        found = claims.Claims(
            tuple(log_claims.of(log, lambda text: click.echo(f"git-receipt: {text}", err=True)))
        )
    else:
        from git_receipt import api
        from git_receipt.cli.verifying import after_sealing

        after_sealing(offline, seal=not export)
        found = api.claims(rev, policy=policy, export=export, offline=offline, progress=with_progress)
    if as_json:
        emit(found)
    else:
        click.echo("\n".join(claims.render(found)), color=False if os.environ.get("NO_COLOR") else None)
