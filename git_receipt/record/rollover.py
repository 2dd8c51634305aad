"""Ends sessions. Where recording is always on, a new one takes over what is not settled, so that receipts stay small."""

import shutil
import time

from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.record import always_on, retention, turns
from git_receipt.record.labels import book as label_book
from git_receipt.record.labels import observe
from git_receipt.record.sealing import share
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.session import Session
from git_receipt.record.start import begin_next, capture_of

# A file that an agent left uncommitted holds a session open, but not past this many events.
_LONG_CHAIN = 10_000


def wind_up(sealer: Sealer) -> None:
    """Between turns: signs what agents did after their last commit, and rolls the session over if it can."""
    repo = sealer.repo
    session = Session.current(repo)
    if session is None or session.tally.unread or any(turn.is_live for turn in turns.running(repo).values()):
        return
    tally = session.tally
    have_all_left = tally.automatic and not tally.conversations
    owes = tally.agent_commit is not None and (tally.unclosed or have_all_left)
    if not owes and not (tally.automatic and tally.commit):
        return
    with label_book.opened(repo, session.recording) as book:
        edits = share.uncommitted(sealer.clone, book)
    if owes and tally.agent_commit:
        # A scratch file that the last turn left behind does not keep the rest of that turn from its commit.
        last = tally.turns[-1] if tally.unclosed and tally.turns else None
        waiting = {edit.turn for edit in edits if not (edit.is_new and edit.turn.sequence == last)}
        spans = share.all_but(session, waiting)
        if any(start < Session(repo, name).tally.agents_until for name in spans for start, _ in spans[name]):
            sealer.add_events(tally.agent_commit, session, share.Shares(spans, has_agent=True))
        session.update(unclosed=False, agent_commit=None if have_all_left else tally.agent_commit)
    is_settled = not edits or session.journal.head().count > _LONG_CHAIN
    if (
        tally.automatic
        and tally.commit
        and is_settled
        and not _holds_a_gate_run(sealer.clone, session, tally.commit)
    ):
        end(sealer.clone, session)


def _holds_a_gate_run(clone: Clone, session: Session, commit: str) -> bool:
    """Whether a gate is running, or the last one ran on files of which this commit is only the first part."""
    if time.time() < session.tally.busy_until:
        return True
    runs = session.runs()
    if not runs or not clone.objects.is_commit(commit):
        return False
    tested, tree = runs[-1].snapshot, clone.objects.tree_of(commit)
    is_left = any(clone.trees.file(tree, path) == old for path, (old, _) in tested.changes.items())
    return is_left and clone.trees.change(commit).keys() <= tested.changes.keys()


def end(
    clone: Clone, session: Session, keeps_files: bool = False, seen: Snapshot | None = None
) -> Session | None:
    """Closes a session, and returns the next if recording is always on. A stopped patch `keeps_files` for its commit."""
    repo, tally = clone.repo, session.tally
    following = None
    with label_book.opened(repo, session.recording) as book:
        if always_on.is_on(repo):
            observe.baseline(clone, book, session)
        else:
            book.end_recording()
        retention.sweep(repo, book)
    if always_on.is_on(repo):
        following = begin_next(session, capture_of(repo), seen)
        unsettled = (Session(repo, name) for name in (*tally.earlier, session.id))
        following.update(
            automatic=True,
            earlier=tuple(
                other.id for other in unsettled if other.journal.is_whole() and share.has_unpaid_agent(other)
            ),
            conversations=tally.conversations,
            agent_commit=tally.agent_commit if tally.conversations else None,
            agent_branch=tally.agent_branch,
            lost_track=tally.lost_track or bool(turns.running(repo)),
            marks=() if keeps_files else tally.marks,
        )
        turns.save(repo, {})
        following.open()
    else:
        session.close()
    if not keeps_files:
        session.drop_snapshots()
    if tally.automatic and not tally.agents:
        # Its receipt has all that it saw. Otherwise each commit by hand would leave a folder behind.
        shutil.rmtree(session.folder, ignore_errors=True)
    return following
