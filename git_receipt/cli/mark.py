"""`git receipt mark`."""

import click

from git_receipt.cli.output import say
from git_receipt.evidence.events import Mark
from git_receipt.evidence.redact import public_text
from git_receipt.git.repo import Repo
from git_receipt.record.mark import add


@click.command()
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Add a remark to the session. It is published with the next commit on this branch, with credentials redacted."""
    mark = Mark(public_text(" ".join(text), "the mark"))
    say(f"Event {add(Repo.discover(), mark)}: {mark.text}")
