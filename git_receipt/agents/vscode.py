"""Copilot in VS Code, which runs Copilot CLI's hooks and can run Claude's. It reports no usage and no exit codes."""

import os
from collections.abc import Iterator
from pathlib import Path

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Json, Tool
from git_receipt.evidence.events import ToolKind

_KINDS: dict[str, ToolKind] = {
    "run_in_terminal": "shell",
    **dict.fromkeys(("read_file", "view_image"), "read"),
    **dict.fromkeys(
        ("create_file", "replace_string_in_file", "insert_edit_into_file", "edit_notebook_file"), "write"
    ),
    **dict.fromkeys(("file_search", "grep_search", "semantic_search", "list_dir"), "search"),
    **dict.fromkeys(("fetch_webpage", "github_repo"), "web"),
    **dict.fromkeys(("runSubagent", "search_subagent", "execution_subagent"), "subagent"),
}
# The whole result of a call that was never run.
_SKIPPED = "The user chose to skip the tool call, they want to proceed without running it"
_CUT = ("PREVIOUS OUTPUT TRUNCATED", "Large tool result (", "[Output too large")
EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"),
    *("PreCompact", "SubagentStart", "SubagentStop", "Stop"),
)


def has_copilot() -> bool:
    """Whether VS Code here has the Copilot Chat extension, or state that the built-in one has left."""
    home = Path.home()
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    state = "User/globalStorage/github.copilot-chat"
    places = (
        (home, ".vscode*/extensions/github.copilot-chat-*"),
        (home, f".vscode-server*/data/{state}"),
        (home, f"Library/Application Support/Code*/{state}"),
        (config, f"Code*/{state}"),
    )
    return any(any(folder.glob(pattern)) for folder, pattern in places)


def event_of(payload: Json) -> object:
    """The event as VS Code names it, whatever the hook's file calls it. Early versions spell the key otherwise."""
    return payload.get("hook_event_name") or payload.get("hookEventName")


def envelope(payload: Json) -> facts.Envelope:
    """Its payloads name no model, and its transcript holds nothing that they do not."""
    return facts.Envelope(payload.get("session_id") or payload["sessionId"], payload.get("cwd") or "")


def _tool(name: str, arguments: Json) -> Tool:
    if name == "apply_patch":
        return Tool(name, "write", arguments, paths=facts.patched(arguments["input"]))
    if name == "multi_replace_string_in_file":
        paths = dict.fromkeys(str(edit["filePath"]) for edit in arguments["replacements"])
        return Tool(name, "write", arguments, paths=tuple(paths))
    return facts.tool(_KINDS, name, arguments, "filePath")


def _result(payload: Json) -> Fact:
    call, arguments = payload["tool_use_id"], payload["tool_input"]
    if payload.get("tool_response") == _SKIPPED:
        return facts.Decided(call, False, "person")
    tool = _tool(payload["tool_name"], arguments)
    goes_on = tool.kind == "shell" and (arguments.get("isBackground") or arguments.get("mode") == "async")
    # The hook does not run for a tool that raises an error.
    result = facts.Finished(call, tool, "background" if goes_on else "ok")
    if tool.kind != "shell" or goes_on:
        return result
    output = facts.text_of(payload.get("tool_response"))
    return result._replace(output=output, is_cut=any(sign in output for sign in _CUT))


def from_hook(_: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    event = event_of(payload)
    if event == "PreToolUse":
        yield facts.Proposed(payload["tool_use_id"], _tool(payload["tool_name"], payload["tool_input"]))
    elif event == "PostToolUse":
        yield _result(payload)
    elif event == "UserPromptSubmit":
        yield facts.TurnStart(payload["prompt"])
    elif event == "Stop":
        yield facts.TurnEnd()
    elif event in ("SubagentStart", "SubagentStop"):
        yield facts.Subagent(payload["agent_id"], event == "SubagentStart")


ADAPTER = facts.Adapter(
    name="vscode",
    home_variable="",
    home_folder=".copilot",
    # Written only where COPILOT_HOME has moved Copilot CLI's hooks out of this folder.
    settings="hooks/git-receipt-vscode.json",
    flat_hooks=True,
    events={
        "userPromptSubmitted": "start",
        "preToolUse": "call",
        "postToolUse": "result",
        "agentStop": "end",
    },
    trust_step="Reload VS Code's window. Hooks must not be switched off in its chat settings.",
    from_hook=from_hook,
    envelope=envelope,
)
