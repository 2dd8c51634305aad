"""`git receipt attach`."""

import click

from git_receipt.cli.output import say
from git_receipt.cli.sealing import announce
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import damage
from git_receipt.record.session import clear_failures
from git_receipt.report.text import plural, some
from git_receipt.workflows import evidence, verify
from git_receipt.workflows.sealing import seal_pending


@click.command()
@click.argument("revs", nargs=-1, metavar="[REV | A..B]...")
@click.pass_context
def command(ctx: click.Context, revs: tuple[str, ...]) -> None:
    """Seal commits that lack a receipt, and write the notes of those that one covers by content.

    Exits with 1 if a commit is left with no receipt.
    """
    clone = Clone(Repo.discover())
    damage.find(clone.repo)
    commits = list(dict.fromkeys(c for rev in revs or ["HEAD"] for c in verify.commits_of(clone, rev)))
    local = set(clone.history.between(commits, [], "--not", "--remotes"))
    sealer = seal_pending(clone, commits[-1:], again=[commit for commit in commits if commit in local])
    announce(clone, sealer.sealed, say)
    clear_failures(clone.repo)
    noted, uncovered = evidence.write_notes(verify.commits(clone, commits))
    if noted:
        say(f"Wrote notes on {plural(len(noted), 'commit')}; `git receipt push` publishes them.")
    elif not (sealer.sealed or uncovered):
        say("Nothing to attach.")
    if uncovered:
        say(f"No receipt covers {some(commit[:7] for commit in uncovered)}; `git receipt verify` says why.")
        ctx.exit(1)
