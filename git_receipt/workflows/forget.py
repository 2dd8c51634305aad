"""Purges a receipt, or a session's, from this clone and from the remote."""

from typing import NamedTuple

from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.record.lock import writing
from git_receipt.record.session import Session
from git_receipt.store import remotes
from git_receipt.store.forget import Choice, Purge, choose
from git_receipt.store.sync import Sync
from git_receipt.workflows.session import close


class Forgotten(NamedTuple):
    """What was purged, the remote that had it, and the open session that had to be closed."""

    choice: Choice
    remote: str | None
    closed_session: str | None


def forget(repo: Repo, prefix: str, remote: str | None) -> Forgotten:
    """Purges what this id names. The remote goes first, so that its refusal leaves this clone as it was."""
    store, sync = Clone(repo).store, None
    if remote or repo.remotes or "receipt.remote" in repo.config:
        sync = Sync(store, remote or remotes.for_receipts(repo, remotes.main_remote(repo)))
    with writing(repo):
        if sync:
            sync.fetch()
        choice = choose(store, prefix.lower())
        purge = Purge(store, choice)
        published_at = without_credentials(sync.remote) if sync and purge.on_remote(sync) else None
        purge.here()
        session = Session.current(repo)
        if session is None or session.id not in choice.sessions:
            return Forgotten(choice, published_at, None)
        # Its next receipt would publish the same events again.
        close(session)
        return Forgotten(choice, published_at, session.id)
