"""`git receipt claims`."""

from pathlib import Path

import click

from git_receipt.cli.output import emit, json_option, say
from git_receipt.report import claims
from git_receipt.workflows import log_claims


@click.command()
@click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    required=True,
    help="Read an agent's own log instead. This needs no repository, and records nothing.",
)
@json_option
def command(log: Path, as_json: bool) -> None:
    """List an agent's claims that tests, lint, types or the build pass, each with the run that it rests on."""
    found = claims.Claims(tuple(log_claims.of(log)))
    if as_json:
        emit(found)
    else:
        say("\n".join(claims.render(found)))
