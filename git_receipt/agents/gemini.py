"""Gemini CLI. Its hooks give no call ids, and exit codes only as text."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json, Tool
from git_receipt.evidence.canonical import digest
from git_receipt.evidence.events import Tokens, ToolKind

_KINDS: dict[str, ToolKind] = {
    "run_shell_command": "shell",
    "read_file": "read",
    **dict.fromkeys(("write_file", "replace"), "write"),
    **dict.fromkeys(("glob", "grep_search", "list_directory"), "search"),
    **dict.fromkeys(("web_fetch", "google_web_search"), "web"),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent"), "subagent"),
}
# Only at the very end: the output before it can say anything.
_ENDING = re.compile(
    r"(?:\nExit Code: (\d{1,3}))?(\nSignal: \w+)?(?:\nBackground PIDs: .*)?"
    r"\nProcess Group PGID: \d+\s*(?:</untrusted_context>)?\s*(?:\[System\] [^\n]*)?\Z"
)
_LABEL = re.compile(r"^(?:Output|Stdout): ", re.MULTILINE)
# What follows the output. Older versions give every field, with "(none)" for a value.
_FIELDS = re.compile(
    r"(?:\nError: \(none\))?(?:\nExit Code: (?P<code>\d{1,3}))?(?:\nSignal: (?:\(none\)|(?P<signal>\w+)))?"
    r"(?:\nBackground PIDs: .*)?(?:\nProcess Group PGID: \S+)?\n?(?:</untrusted_context>)?(?:\n+\[System\] .*)?\Z"
)
# How the client's own words begin, where it writes them as the user's.
_NOT_A_PROMPT = ("<session_context>", "<state_snapshot>", "System: ")


def _shown(display: object) -> str:
    """A command's output as the user saw it, from text or a grid of terminal cells, without whitespace."""
    if isinstance(display, list):
        display = "".join(cell["text"] for row in display for cell in row)
    return "".join(display.split()) if isinstance(display, str) else ""


def _exit_code(ending: re.Match[str], display: object) -> int | None:
    """The model's text has the exit code right after the output. The user's has the output alone."""
    if not ending[1]:
        return None if ending[2] else 0
    shown = _shown(display)
    return None if not shown or f"ExitCode:{ending[1]}" in shown[-400:] else int(ending[1])


def _with_output(result: Finished, text: str, has_own_code: bool) -> Finished:
    """Takes the client's wrapping off a command's text. `has_own_code` is False where the ending did not decide."""
    label = _LABEL.search(text, 0, 2_000)
    body = text[label.end() if label else 0 :]
    tail = body[-400:]
    fields = _FIELDS.search(tail)
    if fields is None:
        return result
    output = body[: len(body) - len(tail) + fields.start()]
    is_cut = not label or text.startswith(("Output too large", "<tool_output_masked>"))
    implied = None
    if not has_own_code and not fields["signal"]:
        implied = int(fields["code"] or 0) if fields["code"] or (label and result.outcome == "ok") else None
    return result._replace(output="" if output == "(empty)" else output, is_cut=is_cut, implied_code=implied)


def _finished(call: str | None, tool: Tool, text: object, display: object, failed: bool) -> Finished:
    text = text if isinstance(text, str) and tool.kind == "shell" else ""
    if re.match(r"(?:<untrusted_context>\n)?Command moved to background", text):
        return Finished(call, tool, "background")
    ending = _ENDING.search(text[-400:])
    code = _exit_code(ending, display) if ending else None
    result = Finished(call, tool, "error" if failed or code else "ok", code)
    return _with_output(result, text, bool(ending and _shown(display))) if text else result


def from_hook(event: str, payload: Json) -> Iterator[Fact]:
    """The facts in one hook's payload."""
    if event in ("BeforeTool", "AfterTool"):
        tool = facts.tool(_KINDS, payload["tool_name"], payload["tool_input"])
        if event == "BeforeTool":
            yield facts.Proposed(None, tool, by_subagent=None)
        else:
            response = payload.get("tool_response", {})
            yield _finished(
                None, tool, response.get("llmContent"), response.get("returnDisplay"), "error" in response
            )
    elif event == "Notification" and payload.get("notification_type") == "ToolPermission":
        # It fires only when a dialog is shown.
        yield facts.Asked(payload["details"].get("command"), "person")
    elif event == "BeforeAgent":
        yield facts.TurnStart(payload["prompt"])
    elif event == "AfterAgent":
        yield facts.TurnEnd(payload.get("prompt_response"))
    elif event == "SessionStart":
        yield facts.Began(payload.get("source") in ("startup", "clear"))
    elif event == "SessionEnd":
        yield facts.Ended()


def _call(call: Json) -> Iterator[Fact]:
    tool = facts.tool(_KINDS, call["name"], call["args"])
    response = call["result"][0]["functionResponse"]["response"] if call.get("result") else {}
    error = str(response.get("error", ""))
    yield facts.Proposed(call["id"], tool)
    if "User denied" in error and call["status"] == "cancelled":
        yield facts.Decided(call["id"], False, "person")
    elif error.startswith(("Tool execution denied by policy", "Tool execution blocked")):
        # With nobody to ask, the policy's answer is the same as a rule's.
        yield facts.Decided(call["id"], False, "rule" if "denied by policy" in error else "hook")
    else:
        failed = call["status"] != "success"
        result = _finished(call["id"], tool, response.get("output"), call.get("resultDisplay"), failed)
        # A call that was invalid, or was cancelled while it waited, fails in the same way.
        yield result._replace(surely_ran=not failed or result.exit_code is not None)
        if call.get("agentId") or (tool.kind == "subagent" and not failed):
            yield facts.Delegated(call.get("agentId") or call["id"], True, call=call["id"])


def _request(record: Json) -> Iterator[Fact]:
    if tokens := record.get("tokens"):
        # Thoughts are billed as output, and logged apart from it.
        counts = Tokens(
            tokens["input"] + tokens.get("tool", 0),
            tokens["output"] + tokens.get("thoughts", 0),
            tokens.get("cached", 0),
        )
        yield facts.Usage(record["id"], record["model"], counts)


def from_log(record: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one record of the log."""
    kind, text = record.get("type"), facts.text_of(record.get("content"))
    if kind == "user" and text.startswith("<state_snapshot>"):
        yield facts.Began(fresh=False)
    elif kind == "user" and text and not text.startswith(_NOT_A_PROMPT):
        yield facts.Prompted(text)
    if kind != "gemini":
        return
    yield from facts.or_gap(_request(record))
    # A message is first written without its calls, which then show that its words were no answer.
    if text:
        yield facts.Spoke("" if record.get("toolCalls") else text)
    # A message is written again as its calls go on; only their last form has the arguments that were sent.
    for call in record.get("toolCalls", ()):
        if call.get("status", "success") in ("success", "error", "cancelled"):
            yield from _call({"id": None, "status": "success"} | call)


def header(record: Json) -> facts.Header | None:
    """Whose log it is, if this record says so."""
    if "projectHash" not in record:
        return None
    return facts.Header(
        record["sessionId"],
        lambda worktree: digest(bytes(worktree)) == record["projectHash"],
        record.get("kind") == "subagent",
    )


def sublogs(log: Path, conversation: str, sought: set[str]) -> dict[str, Path]:
    """A subagent's log is in a folder named for the id of its parent, which can be another subagent."""
    found: dict[str, Path] = {}
    parents = [conversation] if re.fullmatch(r"[\w-]+", conversation) else []
    while parents:
        for path in (log.parent / parents.pop()).rglob("*.jsonl"):
            if path.stem not in found:
                found[path.stem] = path
                parents.append(path.stem)
    return found


ADAPTER = facts.Adapter(
    name="gemini",
    home_variable="GEMINI_CLI_HOME",
    home_folder=".gemini",
    folder_in_variable=".gemini",
    settings="settings.json",
    events={
        "BeforeAgent": "start",
        "BeforeTool": "call",
        "AfterTool": "result",
        "AfterAgent": "end",
        "SessionEnd": "exit",
        **dict.fromkeys(("SessionStart", "Notification"), "note"),
    },
    trust_step="Restart Gemini CLI. It runs only in a folder that you have trusted.",
    from_hook=from_hook,
    from_log=from_log,
    header=header,
    sublogs=sublogs,
    log_pattern="tmp/*/chats/session-*.jsonl",
)
