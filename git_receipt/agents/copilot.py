"""Copilot CLI, in both of its payload dialects. Its hooks give no call ids."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json, Tool
from git_receipt.evidence.events import Decider, Tokens, ToolKind

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("bash", "Bash"), "shell"),
    **dict.fromkeys(("view", "Read"), "read"),
    **dict.fromkeys(("create", "edit", "Write", "Edit"), "write"),
    **dict.fromkeys(("grep", "glob", "Grep", "Glob"), "search"),
    **dict.fromkeys(("web_fetch", "WebFetch"), "web"),
    **dict.fromkeys(("task", "Task", "Agent"), "subagent"),
}
_DECIDERS: dict[str, Decider] = {"human_response": "person", "unattended_fallback": "unattended"}
_BACKGROUND = re.compile(
    r"<command (?:started in background with shellId: (\w+)|with shellId: (\w+) is still running)[^<]*\Z"
)


def _tool(name: str, arguments: object) -> Tool:
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = msgspec.json.decode(arguments)
    return facts.tool(_KINDS, name, arguments, "path")


def envelope(payload: Json) -> facts.Envelope:
    """A subagent's hooks have a session id of their own, and name the conversation as their parent."""
    parent = payload.get("parentAgentId") or payload.get("parent_agent_id")
    conversation = parent or payload.get("sessionId") or payload["session_id"]
    log = payload.get("transcriptPath") or payload.get("transcript_path")
    subagent = payload.get("agentId") or payload.get("agent_id")
    return facts.Envelope(conversation, payload.get("cwd") or "", log, None, subagent if parent else None)


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    event = event.lower()
    subagent = payload.get("agentId") or payload.get("agent_id")
    # A subagent has prompts and stops of its own, within its parent's turn.
    if envelope(payload).subagent and "tooluse" not in event and not event.startswith("subagent"):
        return
    if "tooluse" in event:
        tool = _tool(
            payload.get("toolName") or payload["tool_name"],
            payload.get("toolArgs") or payload.get("tool_input"),
        )
        result = payload.get("toolResult") or payload.get("tool_result") or {}
        text = str(result.get("textResultForLlm") or result.get("text_result_for_llm"))[-300:]
        # Only after a command does the client end the text with words of its own.
        text = text if tool.kind == "shell" else ""
        code = facts.number(re.search(r"completed with exit code (\d{1,3})>\Z", text))
        if event == "pretooluse":
            yield facts.Proposed(None, tool, bool(subagent))
        elif _BACKGROUND.search(text):
            yield Finished(None, tool, "background", code)
        else:
            yield Finished(None, tool, "error" if code or not result else "ok", code)
    elif event in ("userpromptsubmitted", "userpromptsubmit"):
        yield facts.TurnStart(payload["prompt"])
    elif event in ("agentstop", "stop"):
        yield facts.TurnEnd()
    elif event in ("subagentstart", "subagentstop"):
        yield facts.Subagent(str(subagent or payload.get("agentName")), event == "subagentstart")
    elif event == "sessionstart":
        yield facts.Began(payload.get("source") in ("new", "startup"))
    elif event == "sessionend":
        yield facts.Ended()


def _complete(data: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    call, error = data["toolCallId"], data.get("error", {})
    denied = error.get("code") == "denied"
    if denied and "preToolUse hook" in error["message"]:
        yield facts.Decided(call, False, "hook")
    elif denied:
        yield facts.Decided(call, False, "rule" if "rules" in error["message"] else "unknown")
    elif shell := _BACKGROUND.search(str(data.get("result", {}).get("content"))[-300:]):
        memory[f"shell {shell[1] or shell[2]}"] = call
        yield Finished(call, None, "background")
    else:
        code = data.get("shellExecution", {}).get("exitCode")
        yield Finished(
            call,
            None,
            "ok" if data["success"] and not code else "error",
            code,
            data["success"] or code is not None,
        )


def _tokens(usage: Json) -> Tokens:
    cache = usage.get("cacheReadTokens", 0), usage.get("cacheWriteTokens", 0)
    return Tokens(usage["inputTokens"], usage["outputTokens"], *cache)


def _usage(record: Json) -> Iterator[Fact]:
    kind, data, subagent = record["type"], record["data"], record.get("agentId")
    if kind == "session.usage_record":
        yield facts.Usage(record["id"], data["usage"]["model"], _tokens(data["usage"]), subagent=subagent)
    elif kind == "session.shutdown" and "modelMetrics" in data:
        yield facts.Totals({model: _tokens(total["usage"]) for model, total in data["modelMetrics"].items()})
    elif kind == "subagent.completed" and subagent:
        yield facts.Delegated(subagent, True, call=data.get("toolCallId"))
    elif kind in ("session.start", "session.resume", "session.model_change") and not subagent:
        model = data.get("selectedModel") or data.get("newModel")
        if model and model != "auto":
            yield facts.Model(model)


def from_log(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one record of the log."""
    kind, data = record["type"], record["data"]
    if kind.startswith(("session.", "subagent.")):
        yield from _usage(record)
    # The client itself fetches a background command's output, with a call that no model made.
    elif kind == "tool.execution_start" and "model" in data:
        yield facts.Proposed(
            data["toolCallId"], _tool(data["toolName"], data.get("arguments")), "parentToolCallId" in data
        )
    elif kind == "tool.execution_complete":
        yield from _complete(data, memory)
    elif kind == "permission.requested":
        memory[data["requestId"]] = data["permissionRequest"].get("toolCallId")
    elif kind == "permission.completed" and (
        call := memory.pop(data["requestId"], None) or data.get("toolCallId")
    ):
        by = _DECIDERS.get(data.get("decisionSource", ""), "unknown")
        yield facts.Decided(call, data["result"]["kind"].startswith("approved"), by)
    elif kind == "system.notification" and (call := memory.pop(f"shell {data['kind'].get('shellId')}", None)):
        code = data["kind"].get("exitCode")
        yield Finished(call, None, "error" if code else "ok", code)


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if record.get("type") != "session.start":
        return None
    return facts.Header(record["data"]["sessionId"], facts.started_in(record["data"]["context"]["cwd"]))


ADAPTER = facts.Adapter(
    name="copilot",
    home_variable="COPILOT_HOME",
    home_folder=".copilot",
    settings="hooks/git-receipt.json",
    flat_hooks=True,
    events={
        "userPromptSubmitted": "start",
        "preToolUse": "call",
        **dict.fromkeys(("postToolUse", "postToolUseFailure"), "result"),
        **dict.fromkeys(("agentStop", "subagentStop"), "end"),
        "sessionEnd": "exit",
        **dict.fromkeys(("sessionStart", "subagentStart"), "note"),
    },
    trust_step="Restart Copilot CLI.",
    from_hook=from_hook,
    from_log=from_log,
    header=header,
    envelope=envelope,
    log_pattern="session-state/*/events.jsonl",
)
