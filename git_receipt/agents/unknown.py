"""A client that we cannot name, which has run the hooks of one that we can.

Only its turns and the fact of each call are taken: what its tools do, and how it says that they failed, is not known.
"""

from collections.abc import Iterator

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Json


def _field(payload: Json, *spellings: str) -> str | None:
    return next((payload[key] for key in spellings if payload.get(key)), None)


def envelope(payload: Json) -> facts.Envelope:
    """Without an id, all its payloads are taken for one conversation."""
    conversation = _field(payload, "session_id", "sessionId", "conversation_id")
    if conversation is None and not _field(payload, "hook_event_name", "hookEventName"):
        raise ValueError("this is not a hook's payload")
    return facts.Envelope(conversation or "unknown", payload.get("cwd") or "")


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    event = event.lower()
    if event == "pretooluse":
        name = _field(payload, "tool_name", "toolName") or ""
        tool = facts.Tool(str(name), "other", _field(payload, "tool_input", "toolInput"))
        yield facts.Proposed(_field(payload, "tool_use_id", "toolUseId"), tool)
    elif event in ("userpromptsubmit", "beforesubmitprompt"):
        yield facts.TurnStart(_field(payload, "prompt"))
    elif event in ("stop", "stopfailure", "interrupt"):
        yield facts.TurnEnd()
    elif event == "sessionend":
        yield facts.Ended()


ADAPTER = facts.Adapter(
    name="unknown",
    home_variable="",
    home_folder="",
    settings="",
    events={},
    trust_step="",
    from_hook=from_hook,
    envelope=envelope,
)
