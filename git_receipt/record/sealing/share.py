"""Which events a receipt pays for. Each is in one receipt's share, and a turn goes with the commit that has its work."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple

from git_receipt.evidence import cost
from git_receipt.evidence.cost import Spans
from git_receipt.evidence.patch import Author, TurnId
from git_receipt.git import stashes
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record import damage
from git_receipt.record.labels.book import AgentEdit, Book
from git_receipt.record.session import Session
from git_receipt.record.turns import Turn


class Shares(NamedTuple):
    """The events to pay for, by session id, and whether the work has an agent's turn in it."""

    spans: dict[str, Spans]
    has_agent: bool


def unpaid(session: Session) -> Spans:
    """The events that are in no receipt's share yet."""
    tally = session.tally
    return cost.without([(tally.shared, session.journal.head().count)], tally.paid)


def has_unpaid_agent(session: Session) -> bool:
    """Whether any of those may be an agent's."""
    return any(start < session.tally.agents_until for start, _ in unpaid(session))


def pay(session: Session, spans: Spans) -> None:
    """Notes that a stored receipt has these events."""
    if spans:
        session.update(paid=cost.joined([*session.tally.paid, *spans]))


def of_work(
    clone: Clone,
    book: Book,
    session: Session,
    target: Target,
    authors: Iterable[Author],
    running: Iterable[Turn],
) -> Shares:
    """For a commit, or for the worktree at `stop`. The book forgets the agents' edits that the target takes."""
    by_agents = [author for author in authors if author.by == "agent"]
    live = [turn for turn in running if turn.is_live]
    turns = {author.turn for author in by_agents if isinstance(author.turn, TurnId)}
    turns |= {turn.id for turn in live if turn.id}
    # A deletion, or a file that is not text, has no line to say whose it is.
    in_target = book.edits(target.diff)
    turns |= {edit.turn for edit in in_target if _is_taken(book, edit, target)}
    book.drop_edits(edit for edit in in_target if edit.turn in turns)

    tally = session.tally
    has_agent = bool(turns or by_agents or live)
    if tally.automatic and not has_agent and "no-hooks" not in tally.gaps:
        gate_runs = [(run.result.start, run.sequence + 1) for run in session.runs()]
        return Shares({session.id: cost.within(unpaid(session), gate_runs)}, False)
    is_newest = target.commit in (None, clone.repo.resolve("HEAD"))
    elsewhere = {
        edit.turn for edit in (uncommitted(clone, book) if is_newest else book.edit_of_each_turn())
    } - turns
    spans = all_but(session, elsewhere)
    # A stash can bring a turn's lines from a session of another worktree.
    for session_id in {turn.session for turn in turns} - spans.keys():
        if damage.is_whole(other := Session(clone.repo, session_id)):
            spans[session_id] = cost.within(unpaid(other), _events_of(other, turns))
    return Shares(spans, has_agent or has_unpaid_agent(session))


def all_but(session: Session, turns: Collection[TurnId]) -> dict[str, Spans]:
    """All that is unpaid in this session and in those that it rolled over from, less these turns."""
    earlier = filter(damage.is_whole, (Session(session.repo, name) for name in session.tally.earlier))
    spans = {other.id: cost.without(unpaid(other), _events_of(other, turns)) for other in (session, *earlier)}
    return {name: found for name, found in spans.items() if found or name == session.id}


def uncommitted(clone: Clone, book: Book) -> list[AgentEdit]:
    """Edits that are still in the worktree or in a stash, with at least one of each turn that has any."""
    samples = book.edit_of_each_turn()
    # One turn can write thousands of files, so the rest are looked at only once a sample has gone.
    if clone.repo.top is None or _still_there(clone, book, samples) == samples:
        return samples
    return _still_there(clone, book, book.edits())


def _still_there(clone: Clone, book: Book, edits: list[AgentEdit]) -> list[AgentEdit]:
    """The book forgets the others, which were thrown away."""
    paths = {edit.path for edit in edits}
    kept = stashes.dirty_paths(clone.repo, paths)
    if kept != paths:
        kept |= stashes.stashed_paths(clone.trees)
    book.drop_edits(edit for edit in edits if edit.path not in kept)
    return [edit for edit in edits if edit.path in kept]


def _is_taken(book: Book, edit: AgentEdit, target: Target) -> bool:
    landed = target.diff[edit.path][1]
    last_seen = book.last_seen(edit.path)
    return edit.blob == (landed.id if landed else None) or (last_seen is not None and last_seen[0] == landed)


def _events_of(session: Session, turns: Collection[TurnId]) -> Spans:
    """A turn's events run to the next turn's start, since its log is read only after it ends."""
    bounds = [*session.tally.turns, session.journal.head().count]
    return tuple((start, stop) for start, stop in pairwise(bounds) if TurnId(session.id, start) in turns)
