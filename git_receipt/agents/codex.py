"""Codex CLI. Its hooks give no exit codes; its log does."""

import glob
import operator
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from git_receipt.agents import codex_calls, facts
from git_receipt.agents.facts import Fact, Finished, Json, Tool
from git_receipt.evidence.events import Tokens

# How the client's own words begin, where it writes them as the user's.
_NOT_A_PROMPT = ("<", "# AGENTS.md")


def _tool(payload: Json) -> Tool:
    name, arguments = payload["tool_name"], payload["tool_input"]
    if name == "apply_patch":
        return Tool(name, "write", arguments, paths=facts.patched(arguments["command"]))
    # A hook puts the tool's namespace before its name.
    if name.endswith("spawn_agent"):
        return Tool("spawn_agent", "subagent", arguments)
    return facts.tool({"Bash": "shell"}, name, arguments)


def _rollout(near: Path, thread: str) -> Path | None:
    """A thread's log, which is in the folder of the day when it began."""
    name = f"rollout-*{glob.escape(os.path.basename(thread))}.jsonl"
    sessions = near.parent.parent.parent.parent
    elsewhere = sessions.glob(f"*/*/*/{name}") if sessions.name == "sessions" else ()
    return next(chain(near.parent.glob(name), elsewhere), None)


def envelope(payload: Json) -> facts.Envelope:
    """A subagent's hooks name its own log or its parent's, so the conversation's is looked up."""
    found = facts.envelope(payload)
    if not (found.subagent and found.log):
        return found
    log = _rollout(Path(found.log), found.conversation)
    return found._replace(log=str(log) if log else None)


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    if event == "PreToolUse":
        yield facts.Proposed(payload["tool_use_id"], _tool(payload), "agent_id" in payload)
    elif event == "PostToolUse":
        result = Finished(payload["tool_use_id"], _tool(payload), "ok")
        yield codex_calls.with_output(result, facts.text_of(payload.get("tool_response")))
    elif event == "PermissionRequest":
        # A person's approval and a hook's look the same.
        yield facts.Asked(payload["tool_input"].get("command"), "unknown")
    elif event == "UserPromptSubmit" and "agent_id" not in payload:
        yield facts.TurnStart(payload["prompt"])
    elif event in ("Stop", "Interrupt") and "agent_id" not in payload:
        yield facts.TurnEnd(payload.get("last_assistant_message"), ends_subagents=event != "Stop")
    elif event in ("SubagentStart", "SubagentStop"):
        yield facts.Subagent(payload["agent_id"], event == "SubagentStart")
        yield facts.Delegated(
            payload["agent_id"], event == "SubagentStop", payload.get("agent_transcript_path")
        )
    elif event == "SessionStart":
        yield facts.Began(payload.get("source") in ("startup", "clear"))
    elif event == "SessionEnd":
        yield facts.Ended()


def _words(payload: Json) -> Iterator[Fact]:
    """A message is logged both as an event and as the model saw it, so these can come twice."""
    item = payload["item"] if payload.get("type") == "item_completed" else payload
    kind = item.get("role") or item.get("type")
    if kind in ("assistant", "agent_message", "AgentMessage"):
        yield facts.Spoke(facts.text_of(item.get("content") or item.get("message")))
    elif kind in ("user", "user_message", "UserMessage"):
        text = facts.text_of(item.get("content") or item.get("message"))
        if not text.startswith(_NOT_A_PROMPT):
            yield facts.Prompted(text)
    elif kind in ("task_complete", "turn_aborted"):
        yield facts.Prompted()


def _counts(usage: Json) -> tuple[int, int]:
    return usage["input_tokens"], usage["output_tokens"]


def _running_total(memory: dict[str, Any]) -> tuple[int, ...] | None:
    """The thread's tokens in and out so far. A fork starts from its parent's, which its log does not give."""
    total = memory.get("total")
    return tuple(map(int, total.split())) if total else None


def _request(payload: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    usage = payload["usage"]
    cache = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    tier = payload.get("service_tier") or memory.get("tier")
    tier = None if tier in ("default", "auto", "standard") else tier
    yield facts.Usage(payload["response_id"], payload["model"], Tokens(*_counts(usage), *cache), tier)
    before = _running_total(memory)
    memory["total"] = None
    if "thread_token_usage" in payload:
        total = _counts(payload["thread_token_usage"])
        memory["total"] = f"{total[0]} {total[1]}"
        # The model of a request that the log lacks is not known, so it cannot be counted from the total.
        if before and total not in (before, tuple(map(operator.add, before, _counts(usage)))):
            yield facts.Missing("log-unbalanced")


def _subagents(item: Json) -> Iterator[Fact]:
    if item["type"] == "SubAgentActivity":
        yield facts.Delegated(item["agent_thread_id"], item["kind"] == "completed")
        if item["kind"] == "started":
            yield Finished(item["id"], None, "ok")
    elif item["type"] == "CollabAgentToolCall" and item["tool"].startswith("spawn"):
        for thread in item["receiver_thread_ids"]:
            yield facts.Delegated(thread, False)
            yield Finished(item["id"], None, "ok")


def _begin(meta: Json, memory: dict[str, Any]) -> None:
    memory["total"] = None if meta.get("forked_from_id") or meta.get("history_base") else "0 0"
    if start := meta.get("subagent_history_start_ordinal"):
        memory["own from"] = str(start)


def from_log(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one record of the log."""
    payload = record["payload"]
    kind = payload.get("type")
    # A subagent's log can begin with a copy of its parent's.
    if record.get("ordinal", 0) < int(memory.get("own from", 0)):
        return
    yield from _words(payload)
    if record["type"] == "session_meta" and "total" not in memory:
        _begin(payload, memory)
        if payload.get("history_base"):
            yield facts.Began(fresh=False)
    elif record["type"] == "compacted":
        yield facts.Began(fresh=False)
    elif record["type"] == "token_usage_record":
        yield from facts.or_gap(_request(payload, memory))
    elif kind == "token_count" and payload.get("info") and (total := _running_total(memory)):
        if _counts(payload["info"]["total_token_usage"]) > total:
            yield facts.Missing("log-unbalanced")
    elif kind == "thread_settings_applied":
        memory["tier"] = payload["thread_settings"].get("service_tier")
    elif record["type"] == "turn_context" and "service_tier" in payload:
        memory["tier"] = payload["service_tier"]
    elif kind == "item_completed" and payload["item"]["type"] in ("CommandExecution", "FileChange"):
        yield from codex_calls.from_item(payload["item"], memory)
    elif kind == "item_completed":
        yield from _subagents(payload["item"])
    elif kind == "function_call" and payload["name"] == "spawn_agent":
        arguments = msgspec.json.decode(payload["arguments"])
        yield facts.Proposed(payload["call_id"], Tool("spawn_agent", "subagent", arguments))
    elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
        yield from codex_calls.note_call(payload, memory)
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield from codex_calls.from_output(payload, memory)


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if record.get("type") != "session_meta":
        return None
    meta = record["payload"]
    is_subagent = isinstance(meta.get("source"), dict) and "subagent" in meta["source"]
    conversation = meta.get("session_id", meta["id"]) if is_subagent else meta["id"]
    return facts.Header(conversation, facts.started_in(meta["cwd"]), is_subagent, meta["cwd"])


def sublogs(log: Path, conversation: str, sought: set[str]) -> dict[str, Path]:
    """The logs of the threads that are sought, and those of that day which name the conversation as theirs."""
    found = {thread: path for thread in sought if (path := _rollout(log, thread))}
    # Names begin with the time, to the second.
    earliest = log.name[: len("rollout-2000-01-01T00-00-00")]
    for path in log.parent.glob("rollout-*.jsonl"):
        if path.name >= earliest and path != log:
            with suppress(KeyError, TypeError):
                meta = facts.first_record(path)["payload"]
                if meta["session_id"] == conversation != meta["id"] and "subagent" in meta["source"]:
                    found[str(meta["id"])] = path
    return found


ADAPTER = facts.Adapter(
    name="codex",
    home_variable="CODEX_HOME",
    home_folder=".codex",
    settings="hooks.json",
    events={
        "UserPromptSubmit": "start",
        "PreToolUse": "call",
        **dict.fromkeys(("PostToolUse", "PermissionRequest"), "result"),
        **dict.fromkeys(("Stop", "Interrupt", "SubagentStop"), "end"),
        "SessionEnd": "exit",
        **dict.fromkeys(("SessionStart", "SubagentStart"), "note"),
    },
    trust_step="Start `codex` and accept the new hooks in its review, or with /hooks. Until then it skips them without a word.",
    from_hook=from_hook,
    from_log=from_log,
    header=header,
    envelope=envelope,
    sublogs=sublogs,
    log_pattern="sessions/*/*/*/rollout-*.jsonl",
)
