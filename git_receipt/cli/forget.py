import click

from git_receipt.cli.output import say
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.record.lock import writing
from git_receipt.record.session import Session
from git_receipt.report.text import plural, some
from git_receipt.store import forget, remotes
from git_receipt.store.sync import Sync


@click.command()
@click.argument("name", metavar="ID")
@click.argument("remote", required=False)
def command(name: str, remote: str | None) -> None:
    """Purge a receipt, or all of a session's, from this clone and the remote, history included.

    Its commit then has no receipt. No later push, from any clone, publishes it there again.
    """
    repo = Repo.discover()
    store = Clone(repo).store
    connected = remote or repo.remotes or "receipt.remote" in repo.config
    sync = Sync(store, remote or remotes.for_receipts(repo, remotes.main_remote(repo))) if connected else None
    with writing(repo):
        if sync:
            sync.fetch()
        choice = forget.choose(store, name.lower())
        purge = forget.Purge(store, choice)
        published = sync is not None and purge.on_remote(sync)
        purge.here()
        session = Session.current(repo)
        if session and any(
            session.id == s.id for receipt in choice.receipts for s in receipt.manifest.sessions
        ):
            # Its next receipt would publish the same events again.
            session.close()
            say(
                f"Closed session {session.id[:8]}, whose events it holds. `git receipt start` begins another."
            )
    where = (
        f"here and on {without_credentials(sync.remote)}"
        if sync and published
        else "here; it was not on a remote"
    )
    say(f"Purged {plural(len(choice.receipts), 'statement')} {where}.")
    if choice.sharing:
        sessions = {session.id[:8] for receipt in choice.receipts for session in receipt.manifest.sessions}
        say(f"Its session's events stay in {some(receipt.id[:8] for receipt in choice.sharing)}.")
        say(f"To purge those too, forget the session: {some(sorted(sessions))}.")
    if published:
        say(
            "Clones that fetched it, and the server until it collects garbage, still have it. Rotate any secret in it."
        )
