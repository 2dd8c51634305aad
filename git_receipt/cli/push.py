import click

from git_receipt.cli.output import paged, say
from git_receipt.cli.sealing import announce, sealing
from git_receipt.cli.signing import sign_waiting
from git_receipt.git import refs
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.record import publish
from git_receipt.report.text import plural
from git_receipt.store import remotes
from git_receipt.store.sync import Sync


@click.command()
@click.argument("remote", required=False)
@click.argument("revs", nargs=-1, metavar="[REV]...")
@click.option(
    "-n", "--dry-run", is_flag=True, help="Show all that would leave this machine, and send nothing."
)
def command(remote: str | None, revs: tuple[str, ...], dry_run: bool) -> None:
    """Publish the receipts of the current branch and of commits that the remote has, or of REV's history.

    With the hooks installed, `git push` does this for the commits that it pushes.
    """
    repo = Repo.discover()
    clone, branch = Clone(repo), repo.branch
    code = remote or remotes.code_remote(repo, branch)
    sync = Sync(clone.store, remotes.for_receipts(repo, code))
    tips = [repo.commit(rev) for rev in revs]
    with sealing(clone, tips, [f"refs/heads/{branch}"] if branch else []) as sealer:
        pass
    announce(clone, sealer.sealed, say)
    pushed = refs.read(repo, f"refs/remotes/{code}/").values() if code in repo.remotes else []
    if not dry_run:
        sign_waiting(clone.store, tips or [*sealer.tips, *pushed])
    sync.fetch()
    commits = publish.all_commits_for(sync, tips or [*sealer.tips, *pushed])
    where = without_credentials(sync.remote)
    if dry_run:
        from git_receipt.report import outgoing

        paged(repo, outgoing.render(sync, sync.outgoing(commits), where))
        return
    sent = sync.publish(commits)
    say(f"Published {plural(len(sent), 'receipt')} to {where}." if sent else f"{where} is up to date.")
    if sync.notes_refused:
        say("It refused the notes. The receipts verify without them.")
