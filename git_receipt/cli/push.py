"""`git receipt push`."""

import shlex
from itertools import chain

import click

from git_receipt.cli.output import paged, say
from git_receipt.cli.problems import warn
from git_receipt.cli.publishing import Terminal
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.report import outgoing
from git_receipt.report.text import plural
from git_receipt.workflows import publish, sharing


@click.command()
@click.argument("remote", required=False)
@click.argument("revs", nargs=-1, metavar="[REV]...")
@click.option(
    "-n", "--dry-run", is_flag=True, help="Show all that would leave this machine, and send nothing."
)
def command(remote: str | None, revs: tuple[str, ...], dry_run: bool) -> None:
    """Publish the receipts of commits that the remote has, or of REV's history whether it has that or not.

    With the hooks installed, `git push` does this once the remote has accepted its commits.
    """
    repo = Repo.discover()
    for sync, commits, held_back, _ in publish.plan(repo, Terminal(), remote, revs, sign=not dry_run):
        where = without_credentials(sync.remote)
        if dry_run:
            # `git push` would send the detail of the commits that wait too, and then it is too late to look.
            detail = outgoing.private(*sharing.parcels(sync, [*commits, *held_back]))
            paged(repo, chain(outgoing.render(sync, sync.outgoing(commits), where), detail))
        else:
            sent = publish.with_detail(sync, Terminal(), commits)
            say(
                f"Published {plural(len(sent), 'receipt')} to {where}." if sent else f"{where} is up to date."
            )
        if sync.notes_refused:
            say("It refused the notes. The receipts verify without them.")
        if held_back:
            preview = f"git receipt push --dry-run {shlex.quote(where)} HEAD"
            warn(
                f"the receipts of {plural(len(held_back), 'commit')} wait until you push; `{preview}` shows them"
            )
