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
_ENDED = re.compile(r"\n?<(?:shellId: \w+ completed|exited) with exit code (\d{1,3})>\Z")


def _with_output(result: Finished, text: str) -> Finished:
    """Takes the client's wrapping off a command's text."""
    start = max(0, len(text) - 300)
    ended = _ENDED.search(text, start)
    ending = ended or _BACKGROUND.search(text, start)
    output = text[: ending.start()] if ending else text
    is_saved = text.startswith("Output too large")
    if is_saved:
        output = output.partition("\nPreview")[2].partition("\n")[2]
    is_cut = is_saved or result.outcome == "background"
    return result._replace(output=output, is_cut=is_cut, implied_code=facts.number(ended))


def _tool(name: str, arguments: object) -> Tool:
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = msgspec.json.decode(arguments)
    if name == "apply_patch":
        patch = arguments.get("input") if isinstance(arguments, dict) else arguments
        return Tool(name, "write", arguments, paths=facts.patched(str(patch)))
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
        text = str(result.get("textResultForLlm") or result.get("text_result_for_llm"))
        # Only after a command does the client end the text with words of its own.
        text = text if tool.kind == "shell" else ""
        code = facts.number(re.search(r"completed with exit code (\d{1,3})>\Z", text[-300:]))
        if event == "pretooluse":
            yield facts.Proposed(None, tool, bool(subagent))
        elif _BACKGROUND.search(text[-300:]):
            yield Finished(None, tool, "background", code)
        else:
            ended = Finished(None, tool, "error" if code or not result else "ok", code)
            yield _with_output(ended, text) if text and result else ended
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


def _start(data: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    call, tool = data["toolCallId"], _tool(data["toolName"], data.get("arguments"))
    is_poll = tool.name == "read_bash"
    if is_poll and (started_by := memory.get(f"shell {data.get('arguments', {}).get('shellId')}")):
        facts.remember(memory, "poll", call, started_by)
    # The client itself fetches a background command's output, with a call that no model made.
    if "model" in data or not is_poll:
        yield facts.Proposed(call, tool, "parentToolCallId" in data)


def _polled(call: str, text: str) -> Finished:
    code = facts.number(_ENDED.search(text[-300:]))
    if code is None:
        return _with_output(Finished(call, None, "background"), text)
    return _with_output(Finished(call, None, "error" if code else "ok", code), text)


def _complete(data: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    call, error = data["toolCallId"], data.get("error", {})
    text = facts.text_of(data.get("result", {}).get("content"))
    denied = error.get("code") == "denied"
    if denied and "preToolUse hook" in error["message"]:
        yield facts.Decided(call, False, "hook")
    elif denied:
        yield facts.Decided(call, False, "rule" if "rules" in error["message"] else "unknown")
    elif polled := memory.pop(f"poll {call}", None):
        yield Finished(call, None, "ok" if data["success"] else "error")
        yield _polled(polled, text)
    elif shell := _BACKGROUND.search(text[-300:]):
        facts.remember(memory, "shell", shell[1] or shell[2], call)
        yield _with_output(Finished(call, None, "background"), text)
    else:
        code, is_ok = data.get("shellExecution", {}).get("exitCode"), data.get("success", True)
        result = Finished(
            call, None, "ok" if is_ok and not code else "error", code, is_ok or code is not None
        )
        yield _with_output(result, text) if text else result


def _words(kind: str, data: Json) -> Iterator[Fact]:
    text = facts.text_of(data.get("content"))
    if kind == "assistant.message" and text:
        yield facts.Spoke("" if data.get("toolRequests") else text)
    elif kind == "user.message" and data.get("source") in (None, "user"):
        yield facts.Prompted(text)
    elif kind in ("abort", "system.notification"):
        yield facts.Prompted()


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
    if not record.get("agentId") and "parentToolCallId" not in data:
        yield from _words(kind, data)
    if kind.startswith(("session.", "subagent.")):
        yield from facts.or_gap(_usage(record))
    elif kind == "tool.execution_start":
        yield from _start(data, memory)
    elif kind == "tool.execution_complete":
        yield from _complete(data, memory)
    elif kind == "permission.requested":
        memory[data["requestId"]] = data["permissionRequest"].get("toolCallId")
    elif kind == "permission.completed" and (
        call := memory.pop(data["requestId"], None) or data.get("toolCallId")
    ):
        by = _DECIDERS.get(data.get("decisionSource", ""), "unknown")
        yield facts.Decided(call, data["result"]["kind"].startswith("approved"), by)
    elif kind == "system.notification" and (call := memory.get(f"shell {data['kind'].get('shellId')}")):
        code = data["kind"].get("exitCode")
        yield Finished(call, None, "error" if code else "ok", code)


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if record.get("type") != "session.start":
        return None
    cwd = record["data"]["context"]["cwd"]
    return facts.Header(record["data"]["sessionId"], facts.started_in(cwd), folder=cwd)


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
