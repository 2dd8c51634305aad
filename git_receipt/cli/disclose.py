"""`git receipt disclose`."""

import sys

import click

from git_receipt.cli.output import say
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.report.text import plural
from git_receipt.workflows.disclose import disclose
from git_receipt.workflows.sealing import seal_pending


@click.command()
@click.argument("rev", default="HEAD")
@click.option("--only", type=click.Choice(["commands", "gate-output"]), help="By default, both.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def command(rev: str, only: str | None, yes: bool) -> None:
    """Show a commit's withheld commands and gate output, and publish them with its receipts.

    The receipt has their digests already, so no new signature is needed.
    """

    def agrees(contents: list[object]) -> bool:
        for content in contents:
            text = f"$ {content['command']}" if isinstance(content, dict) else f"gate output:\n{content}"
            for line in text.rstrip("\n").split("\n"):
                say(line)
        return yes or (sys.stdin.isatty() and click.confirm("Publish all of that?"))

    repo = Repo.discover()
    clone, commit = Clone(repo), repo.commit(rev)
    seal_pending(clone)
    say(f"Disclosed {plural(disclose(clone.store, commit, only, agrees), 'item')}.")
    publish_if_pushed(repo, [commit])
