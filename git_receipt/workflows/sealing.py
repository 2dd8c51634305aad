"""The sealing that every command and hook begins with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.record import always_on, progress, stopped
from git_receipt.record.session import Session, worktree_dir
from git_receipt.store import files

if TYPE_CHECKING:
    from git_receipt.record.sealing.sealer import Sealer


@contextmanager
def sealing(
    clone: Clone,
    tips: Sequence[str] = (),
    refs: Sequence[str] = (),
    again: Sequence[str] = (),
    rewritten: Mapping[str, Sequence[str]] | None = None,
) -> Iterator["Sealer"]:
    """Takes in what agents have done, seals what is new under HEAD and `tips`, and lends the sealer under the lock."""
    # A command that only reads gets this far only when something is waiting, so it need not load the recorder.
    from git_receipt.record import rollover
    from git_receipt.record.lock import writing
    from git_receipt.record.sealing.catch_up import Trigger, catch_up
    from git_receipt.record.sealing.sealer import Sealer

    with writing(clone.repo):
        drain(clone.repo)
        clone.refresh()
        sealer = Sealer(clone, tips)
        catch_up(sealer, Trigger(tips, refs, again, rewritten))
        rollover.wind_up(sealer)
        yield sealer
        sealer.finish()


def seal_pending(
    clone: Clone,
    tips: Sequence[str] = (),
    refs: Sequence[str] = (),
    again: Sequence[str] = (),
    rewritten: Mapping[str, Sequence[str]] | None = None,
) -> "Sealer":
    """Gives a receipt to each new commit that is due one. After `install`, that is every commit that was made here."""
    with sealing(clone, tips, refs, again, rewritten) as sealer:
        return sealer


def drain(repo: Repo) -> None:
    """Takes the agents' spooled payloads and logs into the open session. The caller holds the lock."""
    folder, session = worktree_dir(repo), Session.current(repo)
    if session and (files.names(folder / "spool") or files.names(folder / "turns") or session.tally.unread):
        from git_receipt.agents import ingest, spool

        ingest.Ingest(session).run(spool.ready(repo), read_logs=True)


def is_waiting(repo: Repo) -> bool:
    """Whether this worktree has recorded work that is not sealed yet, as after a commit that ran no hook."""
    if repo.top is None or (progress.load(repo) is None and not always_on.is_on(repo)):
        return False
    session = Session.current(repo)
    # The last turn's log may still be being read, in the background.
    is_busy = session is not None and (bool(session.tally.unread) or session.tally.unclosed)
    return is_busy or progress.is_behind(repo)


class Place(NamedTuple):
    """Where a gate run or an imported log goes."""

    session: Session
    # The stopped patch that it adds to, if any, and whether the session is the one that the worktree has open.
    stopped: stopped.Stopped | None
    is_open: bool


def place_for_events(sealer: "Sealer") -> Place:
    """The session that the user started, or else the stopped patch, or else any open session, or else a new one."""
    repo = sealer.repo
    if (patch := stopped.awaiting(repo)) and not Session.started(repo):
        return Place(Session(repo, patch.sessions[0]), patch, False)
    current = Session.current(repo)
    return Place(current or sealer.aside(), None, current is not None)
