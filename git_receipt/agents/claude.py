"""Claude Code."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json
from git_receipt.evidence.events import Decider, Tokens, ToolKind

_KINDS: dict[str, ToolKind] = {
    "Bash": "shell",
    "Read": "read",
    **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "write"),
    **dict.fromkeys(("Grep", "Glob"), "search"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
    **dict.fromkeys(("Agent", "Task"), "subagent"),
}
_NOTICE = "<task-notification>"
# How the result of a refused call begins, in logs that have no field for it.
_REFUSALS: dict[Decider, str] = {
    "person": r"The user doesn't want to|User rejected|\[Request interrupted by user",
    "hook": r"(?:Hook )?PreToolUse:|\w+ operation blocked by hook|Blocked by hook",
    "rule": r"Permission to \w+ [\s\S]* has been denied",
    "unattended": r"Claude requested permissions to|This (?:\w+ )?command [^\n]*requires? approval",
}


def _success(call: str, tool: facts.Tool | None, response: object) -> Finished:
    details = response if isinstance(response, dict) else {}
    if "backgroundTaskId" in details:
        return Finished(call, tool, "background")
    # As when grep finds nothing: not 0, and the number is not given.
    unknown = details.get("interrupted") or "returnCodeInterpretation" in details or "exitMeaning" in details
    return Finished(call, tool, "ok", None if unknown or not details else 0)


def _failure(call: str, tool: facts.Tool | None, error: object) -> Finished:
    return Finished(call, tool, "error", facts.number(re.match(r"Exit code (\d{1,3})\b", str(error))))


def _background(notice: str) -> Iterator[Fact]:
    call = re.search(r"<tool-use-id>(.+?)</tool-use-id>", notice)
    # What follows the summary is the task's own output.
    summary = notice.partition("</summary>")[0]
    code = facts.number(re.search(r"exit code (\d{1,3})\)?\Z", summary))
    if call:
        yield Finished(call[1], None, "error" if code else "ok", code)


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    if event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        call, tool = payload["tool_use_id"], facts.tool(_KINDS, payload["tool_name"], payload["tool_input"])
        if event == "PreToolUse":
            yield facts.Proposed(call, tool, "agent_id" in payload)
        elif event == "PostToolUse":
            yield _success(call, tool, payload.get("tool_response"))
        else:
            yield _failure(call, tool, payload.get("error"))
    elif event == "PermissionRequest":
        yield facts.Asked(payload["tool_input"].get("command"), "unknown")
    elif event == "PermissionDenied":
        yield facts.Decided(payload["tool_use_id"], False, "classifier")
    elif event == "UserPromptSubmit":
        # No person wrote a notice, though one can begin a turn.
        notice = payload["prompt"].startswith(_NOTICE)
        yield facts.TurnStart(None if notice else payload["prompt"])
        if notice:
            yield from _background(payload["prompt"])
    elif event in ("Stop", "StopFailure", "Interrupt"):
        if payload.get("reason") == "permission_denied" and payload.get("source") == "user":
            yield facts.Decided(None, False, "person")
        yield facts.TurnEnd(payload.get("last_assistant_message"), interrupted=event != "Stop")
    # Compaction ends a subagent that has no type, and that never began.
    elif event in ("SubagentStart", "SubagentStop") and payload.get("agent_type"):
        yield facts.Subagent(payload["agent_id"], event == "SubagentStart")
        yield facts.Delegated(
            payload["agent_id"], event == "SubagentStop", payload.get("agent_transcript_path")
        )
    elif event == "SessionStart":
        yield facts.Began(payload.get("source") in ("startup", "clear"))
    elif event == "SessionEnd":
        yield facts.Ended(total_follows=payload.get("reason") in ("clear", "resume"))


def _decider(decision: Json, denial: str | None) -> Decider:
    source, reason = decision.get("source", ""), decision.get("reasonType")
    if source == "hook":
        return "hook"
    if reason == "classifier":
        return "classifier"
    if denial == "user-rejected":
        # The same word is used when there was nobody to ask.
        return "unattended" if source == "config" else "person"
    # A rule in the user's own settings also has the source user_permanent.
    if source == "config" or reason == "rule":
        return "rule"
    return "person" if source.startswith("user_") else "unknown"


def _error(call: str, content: object, was_allowed: bool) -> Fact:
    text = "".join(part.get("text", "") for part in content) if isinstance(content, list) else str(content)
    for by, pattern in _REFUSALS.items():
        if not was_allowed and re.match(pattern, text):
            return facts.Decided(call, False, by)
    # A hook can refuse a command in any words, so only the client's own show that it ran.
    ran = re.match(r"Exit code \d|Command timed out", text) or (
        was_allowed and not text.startswith("<tool_use_error>")
    )
    return _failure(call, None, text)._replace(surely_ran=bool(ran))


def _results(record: Json, block: Json) -> Iterator[Fact]:
    call = block["tool_use_id"]
    decision, denial = record.get("permissionDecision", {}), record.get("toolDenialKind")
    allowed = not denial and decision.get("decision") != "reject"
    if decision or denial:
        yield facts.Decided(call, allowed, _decider(decision, denial))
    if allowed and block.get("is_error"):
        yield _error(call, block.get("content"), bool(decision))
    elif allowed:
        yield _success(call, None, record.get("toolUseResult"))


def _usage(request: str, model: str, usage: Json) -> facts.Usage:
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    tokens = Tokens(usage["input_tokens"] + read + written, usage["output_tokens"], read, written, hour)
    options = (usage.get(key) for key in ("speed", "service_tier", "inference_geo"))
    tier = "+".join(
        option for option in options if option not in (None, "", "standard", "global", "not_available")
    )
    return facts.Usage(request, model, tokens, tier or None)


def _message(record: Json) -> Iterator[Fact]:
    kind = record.get("type")
    if kind == "assistant" and (message := record["message"])["model"] != "<synthetic>":
        yield _usage(message["id"], message["model"], message["usage"])
        for block in message["content"]:
            if block["type"] == "tool_use":
                yield facts.Proposed(block["id"], facts.tool(_KINDS, block["name"], block["input"]))
    elif kind == "user" and isinstance(content := record["message"]["content"], list):
        for block in content:
            if block["type"] == "tool_result":
                yield from _results(record, block)


def _progress(data: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """Older logs repeat those messages of a subagent that call a tool, or that answer such a call."""
    subagent = data.get("agentId", "")
    for fact in _message(data["message"]):
        model, calls, last_input = memory.pop(subagent, " 0 0").split(" ")
        if isinstance(fact, facts.Usage):
            model, last_input = fact.model.replace(" ", ""), fact.tokens.input
        memory[subagent] = f"{model} {int(calls) + isinstance(fact, facts.Proposed)} {last_input}"
        yield facts.of_subagent(fact, subagent)


def _subagent_result(record: Json, result: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    subagent, call = result["agentId"], record["message"]["content"][0]["tool_use_id"]
    model, calls, last_input = memory.pop(subagent, " 0 0").split(" ")
    is_whole = int(calls) >= result.get("totalToolUseCount", 0)
    yield facts.Delegated(
        subagent, "totalTokens" in result or result.get("status") == "completed", call=call, inline=is_whole
    )
    # The result has the usage of the subagent's last request, which calls no tool and so has no progress record.
    if model and "usage" in result:
        last = _usage(f"{call} end", model, result["usage"])
        if last.tokens.input != int(last_input):
            yield last._replace(subagent=subagent, stand_in=True)


def _total(total: Json) -> Tokens:
    read, written = total["cacheReadInputTokens"], total["cacheCreationInputTokens"]
    hour = total.get("cacheCreationEphemeral1hInputTokens", 0)
    return Tokens(total["inputTokens"] + read + written, total["outputTokens"], read, written, hour)


def from_log(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one record of the log."""
    kind, result = record.get("type"), record.get("toolUseResult")
    for fact in _message(record):
        yield facts.of_subagent(fact, record.get("agentId", "")) if record.get("isSidechain") else fact
    if isinstance(result, dict) and "agentId" in result:
        yield from _subagent_result(record, result, memory)
    elif kind == "progress" and record["data"].get("type") in ("agent_progress", "skill_progress"):
        yield from _progress(record["data"], memory)
    elif kind == "queue-operation" and str(record.get("content")).startswith(_NOTICE):
        yield from _background(record["content"])
    elif kind == "cost-state":
        # Titles and compaction are counted only here.
        totals = record["modelUsage"].items()
        yield facts.Totals({model: _total(total) for model, total in totals})


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if "sessionId" not in record or "cwd" not in record:
        return None
    return facts.Header(record["sessionId"], facts.started_in(record["cwd"]), bool(record.get("isSidechain")))


def sublogs(log: Path, conversation: str, sought: set[str]) -> dict[str, Path]:
    """Subagents' logs are in a folder named like the log, a workflow's further down. Older ones lie beside it."""
    below = (log.with_suffix("") / "subagents").rglob("*.jsonl")
    beside = (
        path
        for path in log.parent.glob("agent-*.jsonl")
        if path != log and facts.first_record(path).get("sessionId") == conversation
    )
    return {path.stem.removeprefix("agent-"): path for path in (*beside, *below)}


ADAPTER = facts.Adapter(
    name="claude",
    home_variable="CLAUDE_CONFIG_DIR",
    home_folder=".claude",
    settings="settings.json",
    events={
        "UserPromptSubmit": "start",
        "PreToolUse": "call",
        **dict.fromkeys(
            ("PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied"), "result"
        ),
        **dict.fromkeys(("Stop", "StopFailure", "Interrupt", "SubagentStop"), "end"),
        "SessionEnd": "exit",
        **dict.fromkeys(("SessionStart", "SubagentStart"), "note"),
    },
    trust_step="Restart Claude Code. It runs hooks once you have trusted the folder.",
    from_hook=from_hook,
    from_log=from_log,
    header=header,
    log_pattern="projects/*/*.jsonl",
    sublogs=sublogs,
)
