import click

from git_receipt.cli.output import say
from git_receipt.errors import ReceiptError
from git_receipt.evidence.events import Mark
from git_receipt.evidence.redact import public_text
from git_receipt.git.repo import Repo
from git_receipt.record.session import Session, writing


@click.command()
@click.argument("text", nargs=-1, required=True)
def command(text: tuple[str, ...]) -> None:
    """Add a remark to the session. It is published, with credentials redacted."""
    repo = Repo.discover()
    mark = Mark(public_text(" ".join(text), "the mark"))
    with writing(repo):
        journal = Session.required(repo).journal
        if not journal.room():
            raise ReceiptError(
                "the session has all the events that it can hold",
                "Run `git receipt stop`, and start another.",
            )
        sequence = journal.add(mark, "user")
    say(f"Event {sequence}: {mark.text}")
