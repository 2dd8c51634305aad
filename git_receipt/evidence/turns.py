"""Sorts a session's events into turns, and says which withheld document each event names."""

from collections.abc import Iterable
from typing import NamedTuple

from git_receipt.evidence import events
from git_receipt.evidence.chain import Entry
from git_receipt.evidence.patch import TurnId


class Turn(NamedTuple):
    """The events of one turn, from its start."""

    id: TurnId
    entries: list[Entry]


def of(entries: Iterable[Entry]) -> list[Turn]:
    """The turns in these events, which are in the order of their chains.

    Conversations can overlap, so an event goes by the turn that it or its call names. One that names none, as in
    format 1, goes with its agent's newest turn.
    """
    turns: list[Turn] = []
    by_name: dict[tuple[str, object], Turn] = {}
    for entry in entries:
        event, payload = entry.event, entry.payload
        tag, call = getattr(payload, "turn", None), getattr(payload, "call", None)
        if isinstance(payload, events.TurnStart):
            turns.append(Turn(TurnId(event.session_id, event.sequence), [entry]))
            by_name[event.session_id, ("turn", tag)] = by_name[event.session_id, event.source] = turns[-1]
            continue
        if tag:
            turn = by_name.get((event.session_id, ("turn", tag)))
        elif call and not isinstance(payload, events.ToolProposed | events.Claim):
            turn = by_name.get((event.session_id, ("call", call)))
        else:
            turn = by_name.get((event.session_id, event.source))
        if turn:
            turn.entries.append(entry)
            if isinstance(payload, events.ToolProposed):
                by_name[event.session_id, ("call", call)] = turn
    return turns


def private_digest(payload: events.Payload) -> str | None:
    """The digest of the event's prompt, answer, command text or gate output, if it has one."""
    match payload:
        case events.TurnStart():
            return payload.prompt
        case events.TurnEnd():
            return payload.answer
        case events.ToolProposed(tool="shell") | events.CommandStart():
            return payload.detail
        case events.GateResult():
            return payload.output
    return None
