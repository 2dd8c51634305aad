"""OpenCode's sessions, as rows of its database. Only `claims --log` reads them, since the plugin does the recording."""

from collections.abc import Iterator
from typing import Any

import msgspec

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json
from git_receipt.evidence.events import ToolKind

_KINDS: dict[str, ToolKind] = {
    "bash": "shell",
    "task": "subagent",
    **dict.fromkeys(("write", "edit", "multiedit", "patch", "apply_patch"), "write"),
}


def _call(part: Json, by_subagent: bool) -> Iterator[Fact]:
    call, state = part.get("callID"), part["state"]
    if state["status"] == "pending":
        return
    tool, details = facts.tool(_KINDS, part["tool"], state["input"], "filePath"), state.get("metadata", {})
    tool = tool._replace(paths=tool.paths or facts.patched(state["input"].get("patchText", "")))
    yield facts.Proposed(call, tool, by_subagent)
    if state["status"] == "completed":
        output, is_cut = facts.text_of(state.get("output")), bool(details.get("truncated"))
        yield Finished(call, None, "ok", details.get("exit"), output=output, is_cut=is_cut)
    elif str(state.get("error")).startswith("The user "):
        yield facts.Decided(call, False, "unknown")
    elif state["status"] == "error":
        yield Finished(call, None, "error")


def _part(row: Json, part: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    message, by_subagent = row["message_id"], f"child {row.get('session_id')}" in memory
    role, model = memory[f"message {message}"]
    if part["type"] == "tool":
        yield from _call(part, by_subagent)
    elif part["type"] != "text" or part.get("synthetic") or by_subagent:
        return
    elif role == "user":
        yield facts.Prompted(facts.text_of(part["text"]))
    elif role == "summary":
        yield facts.Began(fresh=False)
    else:
        if model:
            yield facts.Model(model)
        yield facts.Spoke(facts.text_of(part["text"]), continues=memory.get("spoke in") == message)
        memory["spoke in"] = message


def from_row(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one row, given as its `table` and the `row` itself."""
    table, row = record["table"], record["row"]
    data = row.get("data", {})
    if isinstance(data, str):
        data = msgspec.json.decode(data)
    if table == "session" and row.get("parent_id"):
        memory[f"child {row['id']}"] = True
    elif table == "message":
        role = "summary" if data.get("summary") is True else data["role"]
        memory[f"message {row['id']}"] = (role, data.get("modelID"))
    elif table == "part":
        yield from _part(row, data, memory)


def header(record: Json) -> facts.Header:
    """Whose session it is, given its row."""
    folder = record["row"]["directory"]
    return facts.Header(record["row"]["id"], facts.started_in(folder), folder=folder)
