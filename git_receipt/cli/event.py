"""`git receipt event`."""

import json

import click

from git_receipt.agents import event_input
from git_receipt.cli import event_stdin


@click.command()
@click.option(
    "--quiet", is_flag=True, help="For a hook: print nothing, exit 0, and record a malformed event as a gap."
)
@click.option("--hooks", is_flag=True, help="Print, as JSON, a faster command for each type of event.")
def command(quiet: bool, hooks: bool) -> None:
    """Record what any coding agent does, from JSON events on standard input: one, or one on each line.

    They are recorded in repositories where `install` was run, and nowhere else.
    If one is malformed, none is recorded. `git receipt schema agent-event` prints their schema.
    """
    if hooks:
        click.echo(json.dumps(event_input.hook_commands()))
    else:
        event_stdin.run(quiet)
