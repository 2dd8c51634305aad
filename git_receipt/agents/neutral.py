"""The adapter of any agent that reports in the documented events of `git receipt event`."""

from collections.abc import Iterator
from typing import get_args

import msgspec
from msgspec.structs import astuple

from git_receipt.agents import facts, neutral_events
from git_receipt.agents.facts import Adapter, Envelope, Fact, Json, Role
from git_receipt.agents.neutral_events import Event
from git_receipt.evidence.events import Tokens

# Stands where an agent's name does in the hook's arguments and in the spool. The payload names the agent.
HOOK = "event"
TYPES: dict[str, type[Event]] = {kind.__struct_config__.tag: kind for kind in get_args(Event)}
ROLES: dict[str, Role] = {name: kind.ROLE for name, kind in TYPES.items()}


def parse(payload: object) -> Event:
    """The event that this JSON value is. Raises ValueError, naming the field, if it is none."""
    event: Event = msgspec.convert(payload, Event)
    return event


def _envelope(payload: Json) -> Envelope:
    event = parse(payload)
    # A conversation that is resumed starts and ends again in the very same words.
    may_recur = isinstance(event, neutral_events.ConversationStart | neutral_events.ConversationEnd)
    # A request may be to a side model, as for a title, which is not the one that writes.
    is_usage = isinstance(event, neutral_events.UsageEvent)
    return Envelope(
        event.session_id,
        event.cwd,
        model=None if is_usage else event.model,
        subagent=event.agent_id,
        identity=None if may_recur else msgspec.json.encode(event),
    )


def _tokens(counts: neutral_events.TokenCounts) -> Tokens:
    return Tokens(*astuple(counts))


def _tool_facts(event: neutral_events.ToolEvent) -> Iterator[Fact]:
    paths = tuple(filter(None, (event.path, *event.other_paths)))
    name = event.name or event.kind
    files = paths if event.kind in ("read", "write") else ()
    tool = facts.Tool(name, event.kind, [name, *paths], event.command, files)
    if isinstance(event, neutral_events.ToolDecided):
        yield facts.Decided(event.id, event.allow, event.by)
    elif isinstance(event, neutral_events.ToolFinished):
        yield facts.Finished(
            event.id, tool, event.outcome, event.exit_code, output=event.output, is_cut=event.is_cut
        )
    else:
        yield facts.Proposed(event.id, tool, by_subagent=event.agent_id is not None)


def _from_hook(_: str, payload: Json) -> Iterator[Fact]:
    match event := parse(payload):
        case neutral_events.ConversationStart():
            yield facts.Began(fresh=not event.resumed)
        case neutral_events.ConversationEnd() if not event.agent_id:
            yield facts.Ended()
        case neutral_events.TurnStart() if not event.agent_id:
            yield facts.TurnStart(event.prompt)
        case neutral_events.TurnEnd() if not event.agent_id:
            yield facts.TurnEnd(event.answer)
        case neutral_events.ToolEvent():
            yield from _tool_facts(event)
        case neutral_events.Usage():
            yield facts.Usage(event.id, event.model, _tokens(event.tokens), event.tier, event.agent_id)
        case neutral_events.UsageTotal():
            yield facts.Totals({model: _tokens(counts) for model, counts in event.models.items()})
        case neutral_events.UsageMissing():
            yield facts.Missing("no-usage")
        case neutral_events.SubagentStart() | neutral_events.SubagentStop():
            yield facts.Subagent(event.agent_id, started=isinstance(event, neutral_events.SubagentStart))


def from_file(record: Json, _memory: Json) -> Iterator[Fact]:
    """The facts in one of a file of events, which need not say whose they are or where."""
    if "model" in record and "agent_id" not in record and record["type"] != "usage":
        yield facts.Model(record["model"])
    yield from _from_hook("", {"version": 1, "session_id": "-", "cwd": "/"} | record)


def adapter(name: str) -> Adapter:
    """The adapter for the agent of this name, which has no settings and no log."""
    return Adapter(
        name=name,
        home_variable="",
        home_folder="",
        settings="",
        events=ROLES,
        trust_step="",
        from_hook=_from_hook,
        from_log=lambda _record, _memory: (),
        header=lambda _record: None,
        log_pattern="",
        envelope=_envelope,
    )
