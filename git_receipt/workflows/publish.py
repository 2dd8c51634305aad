"""Sends receipts to a remote, for commits that it has accepted and for no others."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence.receipt import Receipt
from git_receipt.git import tracking, transport
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record.git_hooks import setup
from git_receipt.record.session import note_failure
from git_receipt.store import backlog, layout, notes, offered, remotes
from git_receipt.store.sync import Sync
from git_receipt.workflows import sharing
from git_receipt.workflows.sealing import seal_pending

# How long a remote may take to answer, unless receipt.timeout says. Past it, the receipts wait for the next push.
PUSH_SECONDS = 120
_COMMAND_SECONDS = 20
_KEPT = "The receipts are kept here. The next `git push` tries again, as does `git receipt push`."
_DETAIL_KEPT = "It is kept here, and the next push tries again."


class Console(Protocol):
    """The person who is watching."""

    @property
    def attended(self) -> bool:
        """Whether they would see a prompt."""

    def sealed(self, clone: Clone, receipts: list[Receipt]) -> None:
        """Tells them of new receipts."""

    def sign(self, clone: Clone, tips: list[str]) -> None:
        """Signs what is unsigned under `tips`, which may need their login. A failure stops nothing."""

    def publishing(self, count: int, remote: str) -> None:
        """Tells them why a remote may be about to ask for a password."""

    def failed(self, error: Exception) -> None:
        """Tells them of a failure that stops nothing."""


def seal(
    clone: Clone, console: Console, tips: list[str], refs: Sequence[str], again: Sequence[str] = ()
) -> None:
    """Seals what is new under `tips`, which the local `refs` name. A failure holds back no earlier receipt."""
    try:
        sealer = seal_pending(clone, tips, refs, again)
    except (ReceiptError, BadEvidence, OSError) as error:
        console.failed(error)
        with suppress(OSError):
            note_failure(clone.repo, f"cannot seal before publishing: {error}")
    else:
        console.sealed(clone, sealer.sealed)


def tips_on(clone: Clone, server: str, last_seen: dict[str, str]) -> list[str]:
    """Asks the server, and returns commits of this clone whose whole history it has."""
    tips = []
    for ref, tip in transport.advertised(clone.repo, server).items():
        if layout.holds_receipts(ref):
            continue
        if clone.objects.is_commit(tip):
            tips.append(tip)
        elif ref in last_seen:
            # Someone has pushed on top of what this clone saw there.
            tips.append(last_seen[ref])
    return list(dict.fromkeys(tips))


def _sync_for(clone: Clone, server: str) -> Sync:
    return Sync(clone.store, remotes.for_receipts(clone.repo, server))


def with_detail(sync: Sync, console: Console, commits: list[str]) -> list[Receipt]:
    """Publishes the commits' receipts with their readers' detail, and returns the receipts that were sent.

    If it cannot be told who the readers are, the receipts go alone, and the detail waits for the next push.
    """
    problems: list[ReceiptError] = []

    def encrypted() -> dict[str, bytes]:
        try:
            return sharing.encrypted(sync, commits)
        except ReceiptError as error:
            problems.append(error)
            return {}

    sent = sync.publish(commits, encrypted=encrypted)
    if problems:
        console.failed(ReceiptError(f"no private detail was sent: {problems[0].cause}", _DETAIL_KEPT))
        backlog.UNPUBLISHED.add(sync.repo, filter(sync.store.about, commits))
    return sent


def send(clone: Clone, console: Console, server: str, commits: list[str]) -> bool:
    """Publishes the receipts of commits that `server` has. False, and they stay in the backlog, if that fails."""
    sync = _sync_for(clone, server)
    outgoing = sync.outgoing(commits)
    if outgoing.receipts:
        console.publishing(len(outgoing.receipts), transport.without_credentials(sync.remote))
    try:
        with_detail(sync, console, commits)
    except ReceiptError as error:
        console.failed(ReceiptError(error.cause, _KEPT))
        waiting = [receipt.commit for receipt in outgoing.receipts if receipt.commit]
        backlog.UNPUBLISHED.add(clone.repo, waiting)
        return False
    return True


def send_if_there(clone: Clone, console: Console, remote: str, commits: list[str]) -> list[str]:
    """Asks each of the remote's servers which of `commits` it has, and publishes for those. Returns those that went."""
    last_seen = tracking.Tracking(clone.repo, remote).tips()
    went, failed = [], False
    for server in tracking.push_targets(clone.repo, remote):
        try:
            there = set(backlog.reachable(clone.repo, commits, tips_on(clone, server, last_seen)))
        except ReceiptError as error:
            console.failed(ReceiptError(error.cause, _KEPT))
            failed = True
            continue
        # A branch that was squashed and deleted is there no longer, but its receipts still count.
        sync = _sync_for(clone, server)
        accepted = [commit for commit in commits if commit in there or sync.has_receipt_for(commit)]
        failed |= not send(clone, console, server, accepted)
        went += accepted
    if failed:
        backlog.UNPUBLISHED.add(clone.repo, [commit for commit in commits if clone.store.about(commit)])
    return [] if failed else went


def _waiting_for(clone: Clone, remote: str, offered_tips: list[str]) -> list[str]:
    """Commits with unpublished statements that the remote probably has. It contacts nobody."""
    tips = [*tracking.Tracking(clone.repo, remote).tips().values(), *offered_tips]
    return backlog.UNPUBLISHED.under(clone.repo, filter(clone.objects.is_commit, tips)) if tips else []


def send_waiting(clone: Clone, console: Console, among: Sequence[str]) -> None:
    """Publishes the statements made about commits since those remotes got them."""
    known = offered.load(clone.repo)
    # Listed first, since publishing to one remote clears the backlog.
    waiting = {remote: _waiting_for(clone, remote, known.get(remote, [])) for remote in among}
    for remote, commits in waiting.items():
        if commits:
            console.sign(clone, commits)
            send_if_there(clone, console, remote, commits)


def after_command(repo: Repo, console: Console) -> None:
    """Where the hooks are installed, publishes what a command has said about commits that are pushed already.

    It never raises, waits for a bounded time, and prompts only where that would be seen.
    """
    try:
        if not backlog.UNPUBLISHED.all(repo) or not setup.installed(repo):
            return
        repo.timeout = repo.number("receipt.timeout", _COMMAND_SECONDS)
        repo.prompts = console.attended
        among = [remotes.code_remote(repo, repo.branch), *offered.load(repo)]
        send_waiting(Clone(repo), console, [remote for remote in dict.fromkeys(among) if remote])
    except Exception as error:
        console.failed(error)


class Plan(NamedTuple):
    """What `git receipt push` would send."""

    sync: Sync
    commits: list[str]
    # Commits of the current branch whose receipts stay, since the remote lacks the commits.
    held_back: list[str]
    # The revisions, or else commits whose whole history the remote has.
    tips: list[str]


def plan(
    repo: Repo, console: Console, remote: str | None, revisions: Sequence[str], sign: bool
) -> list[Plan]:
    """For each server of the remote: the receipts of the revisions' history, or else of the commits that it has."""
    clone, branch = Clone(repo), repo.branch
    if remote is None or remote == repo.config.get("receipt.remote"):
        remote = remotes.code_remote(repo, branch)
    remote = remote or remotes.for_receipts(repo, None)
    named = [repo.commit(revision) for revision in revisions]
    seal(clone, console, named, [f"refs/heads/{branch}"] if branch else [])
    head = repo.resolve("HEAD")
    unpublished = backlog.UNPUBLISHED.under(repo, [head]) if head and not named else []
    last_seen = tracking.Tracking(repo, remote).tips()
    plans = []
    for server in tracking.push_targets(repo, remote):
        tips = named or tips_on(clone, server, last_seen)
        sync = _sync_for(clone, server)
        sync.fetch()
        if sign:
            console.sign(clone, tips)
        store = clone.store
        # Whoever signed them: this is also how a fork's receipts are copied, and deleted ones put back.
        noted = notes.changed(store.trees, store.tree(sync.notes), store.tree(layout.NOTES))
        waiting = backlog.UNPUBLISHED.all(repo)
        commits = dict.fromkeys(backlog.reachable(repo, [*waiting, *noted], tips))
        if not named:
            commits |= dict.fromkeys(filter(sync.has_receipt_for, waiting))
        held_back = [commit for commit in unpublished if commit not in commits]
        plans.append(Plan(sync, list(commits), held_back, tips))
    return plans
