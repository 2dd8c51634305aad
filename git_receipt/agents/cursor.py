"""Cursor, through its own hooks or Claude's. Its documented payloads and its transcript give no usage."""

from collections.abc import Iterator

import msgspec

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json, Tool
from git_receipt.evidence.events import ToolKind

_KINDS: dict[str, ToolKind] = {
    "Shell": "shell",
    "Read": "read",
    **dict.fromkeys(("Write", "Edit", "StrReplace", "Delete"), "write"),
    **dict.fromkeys(("Grep", "Glob"), "search"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
    "Task": "subagent",
}
# What stands in for a model's name when Cursor chooses one for each request.
_NO_MODEL = ("", "default", "auto", "unknown")


def envelope(payload: Json) -> facts.Envelope:
    """The user's hooks run in Cursor's own folder, and `cwd` can be empty, so the workspace stands in for it."""
    roots = payload.get("workspace_roots") or [""]
    model = payload.get("model_id") or payload.get("model")
    conversation = payload.get("conversation_id") or payload["session_id"]
    return facts.Envelope(
        conversation, payload.get("cwd") or roots[0], None, None if model in _NO_MODEL else model
    )


def _tool(payload: Json) -> Tool:
    name, arguments = payload["tool_name"], payload["tool_input"]
    if name.startswith("MCP:"):
        return Tool(name, "mcp", arguments)
    return facts.tool(_KINDS, name, arguments, "file_path" if "file_path" in arguments else "path")


def _shell_result(call: str | None, tool: Tool, result: object) -> Finished:
    """The result is JSON in a string, which holds the command's own output as a further string."""
    try:
        fields = msgspec.json.decode(str(result), type=dict)
    except (ValueError, RecursionError):
        return Finished(call, tool, "ok")
    code = fields["exitCode"] if isinstance(fields.get("exitCode"), int) else None
    streams = [fields[name] for name in ("output", "stdout", "stderr") if isinstance(fields.get(name), str)]
    return Finished(
        call, tool, "error" if code else "ok", code, output="\n".join(streams) if streams else None
    )


def _call(event: str, payload: Json) -> Iterator[Fact]:
    call, tool = payload.get("tool_use_id"), _tool(payload)
    if event == "pretooluse":
        yield facts.Proposed(call, tool)
    elif event == "posttooluse" and tool.kind == "shell":
        yield _shell_result(call, tool, payload.get("tool_output"))
    elif event == "posttooluse":
        yield Finished(call, tool, "ok")
    elif payload.get("failure_type") == "permission_denied":
        yield facts.Decided(call, False, "unknown")
    else:
        # Nothing says that the message has all that a command printed.
        yield Finished(call, tool, "error", output=facts.text_of(payload.get("error_message")), is_cut=True)


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    event = event.lower()
    if event in ("pretooluse", "posttooluse", "posttoolusefailure"):
        yield from _call(event, payload)
    elif event in ("beforesubmitprompt", "userpromptsubmit"):
        yield facts.TurnStart(payload["prompt"])
    elif event == "afteragentresponse":
        yield facts.Spoke(facts.text_of(payload.get("text")))
    elif event == "stop":
        yield facts.TurnEnd()
    elif event == "sessionend":
        yield facts.Ended()


ADAPTER = facts.Adapter(
    name="cursor",
    home_variable="",
    home_folder=".cursor",
    settings="hooks.json",
    flat_hooks=True,
    events={
        "beforeSubmitPrompt": "start",
        "preToolUse": "call",
        **dict.fromkeys(("postToolUse", "postToolUseFailure"), "result"),
        "afterAgentResponse": "note",
        "stop": "end",
        "sessionEnd": "exit",
    },
    trust_step="Restart Cursor.",
    from_hook=from_hook,
    envelope=envelope,
)
