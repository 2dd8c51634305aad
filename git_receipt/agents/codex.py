"""Codex CLI. Its hooks give no exit codes; its log does."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json, Tool
from git_receipt.evidence.events import Tokens

_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_ONE_COMMAND = re.compile(r"text\(await tools\.exec_command\((\{.*\})\)\);\s*", re.DOTALL)


def _shell(command: str) -> Tool:
    return Tool("Bash", "shell", None, command)


def _tool(payload: Json) -> Tool:
    name, arguments = payload["tool_name"], payload["tool_input"]
    if name == "apply_patch":
        return Tool(name, "write", arguments, paths=tuple(_PATCHED.findall(arguments["command"])))
    return facts.tool({"Bash": "shell"}, name, arguments)


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    if event == "PreToolUse":
        yield facts.Proposed(payload["tool_use_id"], _tool(payload), "agent_id" in payload)
    elif event == "PostToolUse":
        yield Finished(payload["tool_use_id"], _tool(payload), "ok")
    elif event == "PermissionRequest":
        # A person's approval and a hook's look the same.
        yield facts.Asked(payload["tool_input"].get("command"), "unknown")
    elif event == "UserPromptSubmit":
        yield facts.TurnStart(payload["prompt"])
    elif event in ("Stop", "Interrupt"):
        yield facts.TurnEnd(payload.get("last_assistant_message"))
    elif event in ("SubagentStart", "SubagentStop"):
        yield facts.Subagent(payload["agent_id"], event == "SubagentStart")
    elif event == "SessionStart":
        yield facts.Began(payload.get("source") in ("startup", "clear"))
    elif event == "SessionEnd":
        yield facts.Ended()


def _item(item: Json) -> Iterator[Fact]:
    words = item.get("command", [])
    command = words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)
    tool = _shell(command) if words else Tool("apply_patch", "write", None, paths=tuple(item["changes"]))
    yield facts.Proposed(item["id"], tool)
    if item["status"] == "declined":
        yield facts.Decided(item["id"], False, "person")
    elif words and item.get("exit_code") is None:
        yield facts.Decided(item["id"], False, "unattended")
    else:
        # A patch's own text is only in the hook, so its arguments are not restated here.
        outcome: facts.Outcome = "ok" if item["status"] == "completed" else "error"
        yield Finished(item["id"], tool if words else None, outcome, item.get("exit_code"))


def _command(payload: Json) -> str | None:
    """A call's command, unless it is a script that does more than run one."""
    script = _ONE_COMMAND.fullmatch(payload.get("input", ""))
    if payload["name"] == "exec_command":
        arguments = payload["arguments"]
    elif script:
        arguments = script[1]
    else:
        return None
    with suppress(ValueError):
        command: str | None = msgspec.json.decode(arguments).get("cmd")
        return command
    return None


def _without_item(payload: Json, command: str) -> Iterator[Fact]:
    """A command that a rule, a hook or the sandbox refused leaves no item, only the text that the model saw."""
    output, call = payload["output"], payload["call_id"]
    text = output if isinstance(output, str) else output[-1]["text"]
    refusal = re.match(
        r"(?:Script error:\n)?(?:exec_command failed: .*Rejected\(|(Command blocked by PreToolUse hook))",
        text,
    )
    code = re.match(r'\{"chunk_id":[^{]*?"exit_code":(\d+)', text) or re.match(
        r"Chunk ID: .*\n.*\nProcess exited with code (\d+)", text
    )
    if refusal or code:
        yield facts.Proposed(call, _shell(command), alias=True)
    if refusal and refusal[1]:
        yield facts.Decided(call, False, "hook")
    elif refusal:
        yield facts.Decided(call, False, "rule" if "policy forbids" in text else "unknown")
    elif code:
        yield Finished(call, None, "error" if int(code[1]) else "ok", int(code[1]))


def from_log(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one record of the log."""
    payload = record["payload"]
    kind = payload.get("type")
    if record["type"] == "token_usage_record":
        usage = payload["usage"]
        cache = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
        tokens = Tokens(usage["input_tokens"], usage["output_tokens"], *cache)
        yield facts.Usage(payload["response_id"], payload["model"], tokens)
    elif kind == "item_completed" and payload["item"]["type"] in ("CommandExecution", "FileChange"):
        memory.clear()
        yield from _item(payload["item"])
    elif kind in ("function_call", "custom_tool_call") and (command := _command(payload)):
        memory[payload["call_id"]] = command
    elif kind in ("function_call_output", "custom_tool_call_output") and payload["call_id"] in memory:
        yield from _without_item(payload, memory.pop(payload["call_id"]))


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if record.get("type") != "session_meta":
        return None
    return facts.Header(record["payload"]["id"], facts.started_in(record["payload"]["cwd"]))


ADAPTER = facts.Adapter(
    name="codex",
    home_variable="CODEX_HOME",
    home_folder=".codex",
    settings="hooks.json",
    events={
        "UserPromptSubmit": "start",
        "PreToolUse": "call",
        **dict.fromkeys(("PostToolUse", "PermissionRequest"), "result"),
        **dict.fromkeys(("Stop", "Interrupt", "SessionEnd"), "end"),
        **dict.fromkeys(("SessionStart", "SubagentStart", "SubagentStop"), "note"),
    },
    trust_step="Start `codex` and accept the new hooks in its review, or with /hooks. Until then it skips them without a word.",
    from_hook=from_hook,
    from_log=from_log,
    header=header,
    log_pattern="sessions/*/*/*/rollout-*.jsonl",
)
