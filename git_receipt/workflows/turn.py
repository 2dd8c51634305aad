"""What happens when an agent's turn starts or ends. The agent waits for it."""

from collections.abc import Iterable

from git_receipt.agents import ingest, itinerary, spool
from git_receipt.evidence.patch import UNKNOWN, Diff
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.match.clone import Clone
from git_receipt.record import progress, rollover, write_times
from git_receipt.record.labels import book as label_book
from git_receipt.record.labels import observe
from git_receipt.record.labels.book import AgentEdit, Book
from git_receipt.record.labels.versions import AuthorOf
from git_receipt.record.lock import writing
from git_receipt.record.sealing.catch_up import Trigger, news
from git_receipt.record.session import Session, Tally
from git_receipt.record.turns import Turn


def at_boundary(repo: Repo, scan: Scan) -> Tally | None:
    """Labels what has changed since the last boundary, and returns the session's tally if there is a session."""
    with writing(repo):
        entries, session = spool.ready(repo), Session.current(repo)
        if session is None:
            # Recording has been switched off, so there is nothing that they could be evidence of.
            for entry in entries:
                entry.path.unlink()
            return None
        clone = Clone(repo)
        with label_book.opened(repo, session.recording) as book:
            observe.baseline(clone, book, session)
            dirty = book.dirty()
            snapshot, stamps = scan.versions(session.objects, dirty)
        tally = session.tally
        is_unused = not (tally.agents or tally.gaps or session.runs() or tally.busy_until)
        if tally.automatic and is_unused and any(entry.role in ("start", "call") for entry in entries):
            # The baseline should say what instructions the agent had, not what there were after the last commit.
            session = rollover.end(clone, session, seen=snapshot) or session
        taken_in = ingest.Ingest(session)
        author_of = taken_in.run(entries, read_logs=False, is_observed=True)
        with label_book.opened(repo, session.recording) as book:
            _label_commits(clone, book, session, snapshot.head, author_of)
            observe.new_stashes(clone, book, repo.stashes(), author_of)
            changed = observe.worktree(clone, book, snapshot, stamps, author_of)
            _charge_silent_turns(book, changed, taken_in.earlier_turns.values())
            edited = {edit.turn for edit in book.edit_of_each_turn()}
        write_times.note(clone, snapshot.head, [*changed, *(dirty.keys() - snapshot.changes.keys())])
        for name, turn in taken_in.earlier_turns.items():
            if turn.id in edited:
                itinerary.note_change(name, session)
        if snapshot.edited_submodules and "submodule-edited" not in session.tally.gaps:
            session.note_blind_spots(snapshot)
        return session.tally


def _charge_silent_turns(book: Book, changed: Diff, turns: Iterable[Turn]) -> None:
    """A turn with no tool call gets no line. But its hooks may have failed, so what changed meanwhile pays for it."""
    for turn in turns:
        if turn.id and not turn.has_calls:
            book.add_edits(
                [
                    AgentEdit(path, turn.id, new.id if new else None, old is None)
                    for path, (old, new) in changed.items()
                ]
            )


def _label_commits(clone: Clone, book: Book, session: Session, head: str | None, author_of: AuthorOf) -> None:
    """A client that turns git's hooks off can commit work that no observation ever sees in the worktree."""
    known = progress.load(clone.repo)
    if head is None or (known and head in known.examined):
        return
    for made in news(clone, session, [head], Trigger()).made:
        is_plain = len(clone.objects.commit(made.commit).parents) < 2
        if made.is_watched and is_plain and book.meet(made.commit) and not made.by_git_alone:
            # The lines of a pick or a squash are not the work of whoever ran the command.
            writer: AuthorOf = (lambda _: UNKNOWN) if made.is_copy else author_of
            observe.committed(clone, book, clone.trees.change(made.commit), writer)
