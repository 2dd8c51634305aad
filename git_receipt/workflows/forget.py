"""Purges a receipt, a session's, or a turn's private detail, from this clone and from the remote."""

from typing import NamedTuple

from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.match.clone import Clone
from git_receipt.record.lock import writing
from git_receipt.record.session import Session
from git_receipt.store import remotes
from git_receipt.store.forget import Choice, Purge, choose, choose_turn
from git_receipt.store.reader import Store
from git_receipt.store.sync import Sync
from git_receipt.store.withheld import Withheld
from git_receipt.workflows.session import close


class Forgotten(NamedTuple):
    """What was purged, the remote that had it, and the open session that had to be closed."""

    choice: Choice
    remote: str | None
    closed_session: str | None


def _purge_here(store: Store, choice: Choice) -> None:
    Purge(store, choice).here()
    for session in {turn.session for turn in choice.private}:
        digests = (found for turn, found in choice.private.items() if turn.session == session)
        Withheld(store.repo, session).drop(set[str]().union(*digests))


def forget(repo: Repo, prefix: str, remote: str | None) -> Forgotten:
    """Purges what this id names. The remote goes first, so that its refusal leaves this clone as it was."""
    store, sync = Clone(repo).store, None
    if remote or repo.remotes or "receipt.remote" in repo.config:
        sync = Sync(store, remote or remotes.for_receipts(repo, remotes.main_remote(repo)))
    with writing(repo):
        if "#" in prefix:
            # First, so that a turn is left out of the next push even if the remote cannot be reached now.
            _purge_here(store, choose_turn(store, prefix.lower()))
        if sync:
            sync.fetch()
        choice = (choose_turn if "#" in prefix else choose)(store, prefix.lower())
        published_at = (
            without_credentials(sync.remote) if sync and Purge(store, choice).on_remote(sync) else None
        )
        _purge_here(store, choice)
        session = Session.current(repo)
        if session is None or session.id not in choice.sessions:
            return Forgotten(choice, published_at, None)
        # Its next receipt would publish the same events again.
        close(session)
        return Forgotten(choice, published_at, session.id)
