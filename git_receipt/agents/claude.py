"""Claude Code."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from git_receipt.agents import claude_results, facts
from git_receipt.agents.claude_results import NOTICE
from git_receipt.agents.facts import Fact, Json
from git_receipt.evidence.events import Tokens, ToolKind

_KINDS: dict[str, ToolKind] = {
    "Bash": "shell",
    "Read": "read",
    **dict.fromkeys(("Write", "Edit", "MultiEdit", "NotebookEdit"), "write"),
    **dict.fromkeys(("Grep", "Glob"), "search"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "web"),
    **dict.fromkeys(("Agent", "Task"), "subagent"),
}
# How the client's own words begin, where it writes them as the user's.
_NOT_A_PROMPT = (NOTICE, "<command-", "<local-command-", "[Request interrupted by user", "Stop hook feedback")
_SUMMARY = "This session is being continued from a previous conversation"


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    if event in ("PreToolUse", "PostToolUse", "PostToolUseFailure"):
        call, tool = payload["tool_use_id"], facts.tool(_KINDS, payload["tool_name"], payload["tool_input"])
        if event == "PreToolUse":
            yield facts.Proposed(call, tool, "agent_id" in payload)
        elif event == "PostToolUse":
            yield claude_results.success(call, tool, payload.get("tool_response"))
        else:
            yield claude_results.failure(call, tool, str(payload.get("error")))
    elif event == "PermissionRequest":
        yield facts.Asked(payload["tool_input"].get("command"), "unknown")
    elif event == "PermissionDenied":
        yield facts.Decided(payload["tool_use_id"], False, "classifier")
    elif event == "UserPromptSubmit":
        # No person wrote a notice, though one can begin a turn.
        notice = payload["prompt"].startswith(NOTICE)
        yield facts.TurnStart(None if notice else payload["prompt"])
        if notice:
            yield from claude_results.from_notice(payload["prompt"])
    elif event in ("Stop", "StopFailure", "Interrupt"):
        if payload.get("reason") == "permission_denied" and payload.get("source") == "user":
            yield facts.Decided(None, False, "person")
        is_idle = event != "Stop" or payload.get("background_tasks") == []
        yield facts.TurnEnd(payload.get("last_assistant_message"), ends_subagents=is_idle)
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


def _request(message: Json) -> Iterator[Fact]:
    yield _usage(message["id"], message["model"], message["usage"])


def _assistant(message: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    yield from facts.or_gap(_request(message))
    content = message["content"]
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            tool = facts.tool(_KINDS, block["name"], block["input"])
            claude_results.note_poll(block.get("id"), tool, memory)
            yield facts.Proposed(block.get("id"), tool)
        elif block["type"] == "text":
            # Each block of a message has a record of its own.
            name = str(message.get("id"))
            yield facts.Spoke(facts.text_of(block["text"]), continues=memory.get("spoke in") == name)
            memory["spoke in"] = name


def _user(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    content = record["message"]["content"]
    results = [] if isinstance(content, str) else [part for part in content if part["type"] == "tool_result"]
    for block in results:
        yield from claude_results.from_block(record, block, memory)
    if results:
        return
    text = facts.text_of(content)
    if record.get("isCompactSummary") or text.startswith(_SUMMARY):
        yield facts.Began(fresh=False)
    elif text.startswith(_NOT_A_PROMPT):
        yield facts.Prompted()
        if text.startswith(NOTICE):
            yield from claude_results.from_notice(text)
    elif not record.get("isMeta") and not _is_reminder(text):
        yield facts.Prompted(text)


def _is_reminder(text: str) -> bool:
    return text.startswith("<system-reminder>") and not text.partition("</system-reminder>")[2].strip()


def _message(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    kind = record.get("type")
    if kind == "assistant" and record["message"].get("model") != "<synthetic>":
        yield from _assistant(record["message"], memory)
    elif kind == "user":
        yield from _user(record, memory)


def _progress(data: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """Older logs repeat those messages of a subagent that call a tool, or that answer such a call."""
    subagent = data.get("agentId", "")
    for fact in facts.of_subagent(_message(data["message"], memory), subagent):
        model, calls, last_input = memory.pop(subagent, " 0 0").split(" ")
        if isinstance(fact, facts.Usage):
            model, last_input = fact.model.replace(" ", ""), fact.tokens.input
        memory[subagent] = f"{model} {int(calls) + isinstance(fact, facts.Proposed)} {last_input}"
        yield fact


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
    found = _message(record, memory)
    yield from facts.of_subagent(found, record.get("agentId", "")) if record.get("isSidechain") else found
    if isinstance(result, dict) and "agentId" in result:
        yield from _subagent_result(record, result, memory)
    elif kind == "progress" and record["data"].get("type") in ("agent_progress", "skill_progress"):
        yield from _progress(record["data"], memory)
    elif kind == "queue-operation" and str(record.get("content")).startswith(NOTICE):
        yield from claude_results.from_notice(record["content"])
    elif kind == "system" and record.get("subtype") in ("stop_hook_summary", "turn_duration"):
        yield facts.Prompted()
    elif kind == "cost-state":
        # Titles and compaction are counted only here.
        totals = record["modelUsage"].items()
        yield facts.Totals({model: _total(total) for model, total in totals})


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if "sessionId" not in record or "cwd" not in record:
        return None
    return facts.Header(
        record["sessionId"], facts.started_in(record["cwd"]), bool(record.get("isSidechain")), record["cwd"]
    )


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
