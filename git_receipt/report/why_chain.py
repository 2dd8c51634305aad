"""Finds a turn's events in trusted statements. A turn can go on after the commit that has its line."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence import events, turns
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.manifest import COVERING, Session
from git_receipt.evidence.patch import TurnId
from git_receipt.evidence.receipt import Receipt
from git_receipt.evidence.turns import Turn
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.cover import Cover

# A turn's end is looked for in this many commits after the line's. Past that, the turn is shown as unfinished.
LATER_COMMITS = 30


class Found(NamedTuple):
    """A turn, as far as trusted statements have it."""

    turn: Turn
    # The commit whose statements reach furthest into it.
    commit: str
    # The same agent's turns before it that its receipt pays for, oldest first.
    earlier: list[Turn]
    # Whether the requests among its events are all of its own, and no other turn's.
    is_counted: bool


def _session(statement: Receipt, name: str) -> Session | None:
    return next((session for session in statement.manifest.sessions if session.id == name), None)


def _end(turn: Turn) -> Entry | None:
    return next((entry for entry in turn.entries if isinstance(entry.payload, events.TurnEnd)), None)


def _began(turn: Turn) -> str:
    return turn.entries[0].event.captured_at


def _overlap(one: Turn, other: Turn) -> bool:
    first, second = sorted((one, other), key=lambda turn: turn.id.sequence)
    end = _end(first)
    return end is not None and end.event.sequence > second.id.sequence


class Chains:
    """Reads each session's chain once."""

    def __init__(self, verifier: Verifier, tips: Sequence[str]) -> None:
        """Later commits are looked for under `tips`."""
        self._verifier, self._tips = verifier, tips
        self._read: dict[str, tuple[list[Entry], list[Turn]]] = {}

    def find(self, cover: Cover, receipt: Receipt, wanted: TurnId) -> Found | None:
        """The turn that one of a proved cover's receipts names. None if that receipt lacks its start."""
        commit, session = cover.target.commit, _session(receipt, wanted.session)
        if commit is None or session is None or not (turn := self._turn(receipt, session, wanted)):
            return None
        furthest, signer = receipt, self._signer(receipt, commit)
        for later, statements in self._statements(cover, commit, wanted.session):
            for statement in statements:
                longer = _session(statement, wanted.session)
                # Only the person who signed a turn's start can say how it went on.
                if (
                    longer
                    and self._extends(statement, longer, session)
                    and self._signer(statement, later) == signer
                ):
                    furthest, session, commit = statement, longer, later
            turn = self._turn(furthest, session, wanted) or turn
            if _end(turn):
                break
        source = turn.entries[0].event.source
        overlapping = {
            other.id
            for other in self._chain(furthest, session)[1]
            if other is not turn and other.entries[0].event.source == source and _overlap(turn, other)
        }
        earlier = [
            other
            for other in self._paid_for(receipt)
            if other.entries[0].event.source == source
            and _began(other) < _began(turn)
            and other.id not in overlapping
        ]
        is_counted = furthest.manifest.cost.input_tokens is not None and not overlapping
        return Found(turn, commit, sorted(earlier, key=_began), is_counted)

    def _signer(self, statement: Receipt, commit: str) -> str | None:
        return self._verifier.audit([statement], commit).signature.signer

    def _chain(self, statement: Receipt, session: Session) -> tuple[list[Entry], list[Turn]]:
        if session.head not in self._read:
            entries = list(statement.events(session))
            self._read[session.head] = (entries, turns.of(entries))
        return self._read[session.head]

    def _turn(self, statement: Receipt, session: Session, wanted: TurnId) -> Turn | None:
        return next((turn for turn in self._chain(statement, session)[1] if turn.id == wanted), None)

    def _extends(self, statement: Receipt, longer: Session, known: Session) -> bool:
        return (
            longer.count > known.count
            and self._chain(statement, longer)[0][known.count - 1].sha256 == known.head
        )

    def _paid_for(self, receipt: Receipt) -> Iterator[Turn]:
        for session in receipt.manifest.sessions:
            if session.share:
                yield from (
                    turn for turn in self._chain(receipt, session)[1] if session.bears(turn.id.sequence)
                )

    def _statements(self, cover: Cover, commit: str, session: str) -> Iterator[tuple[str, list[Receipt]]]:
        """The trusted statements of the commit and then of those after it, newest first within a commit."""
        verifier, clone = self._verifier, self._verifier.clone
        yield commit, verifier.statements(cover)[::-1]
        for later in clone.history.between(self._tips, [commit], "--ancestry-path")[:LATER_COMMITS]:
            own = clone.store.about(later)
            is_recorded = any(statement.manifest.kind in COVERING for statement in own)
            if is_recorded and not any(_session(statement, session) for statement in own):
                continue
            with suppress(MissingObject):
                if (found := verifier.cover(later)).is_proved:
                    yield later, verifier.statements(found)[::-1]
