"""Claude Code."""

import re
from collections.abc import Iterator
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
    code = facts.number(re.search(r"exit code (\d{1,3})\)?</summary>", notice))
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
        yield facts.TurnEnd(payload.get("last_assistant_message"))
    # Compaction ends a subagent that has no type, and that never began.
    elif event in ("SubagentStart", "SubagentStop") and payload.get("agent_type"):
        yield facts.Subagent(payload["agent_id"], event == "SubagentStart")
    elif event == "SessionStart":
        yield facts.Began(payload.get("source") in ("startup", "clear"))
    elif event == "SessionEnd":
        yield facts.Ended()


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


def _results(record: Json, block: Json) -> Iterator[Fact]:
    call = block["tool_use_id"]
    decision, denial = record.get("permissionDecision", {}), record.get("toolDenialKind")
    allowed = not denial and decision.get("decision") != "reject"
    if decision or denial:
        yield facts.Decided(call, allowed, _decider(decision, denial))
    if allowed and block.get("is_error"):
        yield _failure(call, None, block.get("content"))
    elif allowed:
        yield _success(call, None, record.get("toolUseResult"))


def from_log(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one record of the log."""
    kind = record.get("type")
    if kind == "assistant" and (message := record["message"])["model"] != "<synthetic>":
        usage = message["usage"]
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        tokens = Tokens(usage["input_tokens"] + read + written, usage["output_tokens"], read, written, hour)
        yield facts.Usage(message["id"], message["model"], tokens)
        for block in message["content"]:
            if block["type"] == "tool_use":
                tool = facts.tool(_KINDS, block["name"], block["input"])
                yield facts.Proposed(block["id"], tool, bool(record.get("isSidechain")))
    elif kind == "user" and isinstance(content := record["message"]["content"], list):
        for block in content:
            if block["type"] == "tool_result":
                yield from _results(record, block)
    elif kind == "queue-operation" and str(record.get("content")).startswith(_NOTICE):
        yield from _background(record["content"])
    elif kind == "cost-state":
        # Titles and compaction are counted only here.
        for model, total in record["modelUsage"].items():
            read, written = total["cacheReadInputTokens"], total["cacheCreationInputTokens"]
            hour = total.get("cacheCreationEphemeral1hInputTokens", 0)
            tokens = Tokens(total["inputTokens"] + read + written, total["outputTokens"], read, written, hour)
            yield facts.Usage(None, model.partition("[")[0], tokens)


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if "sessionId" not in record or "cwd" not in record:
        return None
    return facts.Header(record["sessionId"], facts.started_in(record["cwd"]))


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
        **dict.fromkeys(("Stop", "StopFailure", "Interrupt", "SessionEnd"), "end"),
        **dict.fromkeys(("SessionStart", "SubagentStart", "SubagentStop"), "note"),
    },
    trust_step="Restart Claude Code. It runs hooks once you have trusted the folder.",
    from_hook=from_hook,
    from_log=from_log,
    header=header,
    log_pattern="projects/*/*.jsonl",
    sublogs=lambda log: log.with_suffix("").glob("subagents/*.jsonl"),
)
