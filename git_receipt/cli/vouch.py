"""`git receipt vouch`."""

import click

from git_receipt.cli.output import say
from git_receipt.cli.publishing import publish_if_pushed
from git_receipt.cli.signing import sign_waiting
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record.sealing.amend import vouch
from git_receipt.workflows.sealing import sealing
from git_receipt.workflows.verify import commits_of


@click.command()
@click.argument("rev", default="HEAD", metavar="[REV | A..B]")
def command(rev: str) -> None:
    """Countersign a commit's change, or each one of a range. It follows a squash, and not an edit.

    For a commit with no trusted receipt, your signature then covers it, as `outside`.
    """
    clone = Clone(Repo.discover())
    commits = commits_of(clone, rev)
    with sealing(clone) as sealer:
        for commit in commits:
            vouch(sealer, commit)
            say(f"Vouched for {commit[:7]} {clone.objects.commit(commit).title[:64]}")
    sign_waiting(clone.store, commits[-1:])
    publish_if_pushed(clone.repo, commits)
