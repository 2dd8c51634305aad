"""`git receipt doctor`."""

import click

from git_receipt.agents.health import agents
from git_receipt.cli.output import emit, json_option, say
from git_receipt.git.repo import Repo
from git_receipt.record.doctor import examine


@click.command()
@json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """Check the hooks, your key, its standing in the policy, and what is unpublished. Exits with 1 on a fault."""
    checkup = examine(Repo.discover(), agents)
    if as_json:
        emit(checkup)
    else:
        for finding in checkup.findings:
            say(f"{'ok' if finding.ok else 'FAULT':<6}{finding.check}: {finding.detail}")
            if finding.fix:
                say(f"      {finding.fix}")
    ctx.exit(0 if checkup.ok else 1)
