import sys

import click

from git_receipt.cli.output import say
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.sealing import sealing
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record.disclose import documents
from git_receipt.report.text import plural
from git_receipt.store.withheld import content_of
from git_receipt.store.writer import Writer


@click.command()
@click.argument("rev", default="HEAD")
@click.option("--only", type=click.Choice(["commands", "gate-output"]), help="By default, both.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def command(rev: str, only: str | None, yes: bool) -> None:
    """Show a commit's withheld commands and gate output, and publish them with its receipts.

    The receipt has their digests already, so no new signature is needed.
    """
    repo = Repo.discover()
    clone, commit = Clone(repo), repo.commit(rev)
    with sealing(clone):
        own = [receipt for receipt in clone.store.about(commit) if clone.store.sealed_here(receipt)]
    found = documents(repo, own, commands=only != "gate-output", output=only != "commands")
    if not found:
        raise ReceiptError(
            f"this clone has no withheld detail for {commit[:7]}",
            "Only the recording clone has it, for a limited time.",
        )
    for content in map(content_of, found.values()):
        text = f"$ {content['command']}" if isinstance(content, dict) else f"gate output:\n{content}"
        for line in text.rstrip("\n").split("\n"):
            say(line)
    if not yes and not (sys.stdin.isatty() and click.confirm("Publish all of that?")):
        raise ReceiptError("nothing was disclosed", "Answer yes, or pass --yes.")
    Writer(clone.store).add([], disclosed={commit: found})
    say(f"Disclosed {plural(len(found), 'item')}.")
    publish_if_pushed(repo, [commit])
