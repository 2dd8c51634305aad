"""How a tool call of Claude Code's ended and what it printed, at once or later from the background."""

import re
from collections.abc import Iterator
from typing import Any

from git_receipt.agents import facts
from git_receipt.agents.facts import Fact, Finished, Json, Tool
from git_receipt.evidence.events import Decider

NOTICE = "<task-notification>"
# How the result of a refused call begins, in logs that have no field for it.
_REFUSALS: dict[Decider, str] = {
    "person": r"The user doesn't want to|User rejected|\[Request interrupted by user",
    "hook": r"(?:Hook )?PreToolUse:|\w+ operation blocked by hook|Blocked by hook",
    "rule": r"Permission to \w+ [\s\S]* has been denied",
    "unattended": r"Claude requested permissions to|This (?:\w+ )?command [^\n]*requires? approval",
}
_EXIT = re.compile(r"(?:Error: )?Exit code:? (\d{1,3})\b\n?")
_CUT = re.compile(
    r"\.\.\. \[\d+ (?:characters|lines) truncated\]|\[output truncated|\[Truncated\. Full output"
)
_SAVED = "<persisted-output>"
_IN_BACKGROUND = re.compile(r"Command [^\n]{0,80}background (?:with |\()ID: (\w+)")
_FAILED = re.compile(r"(?i)\bfail|\berrors?\b|\bpanic|Traceback")
_REFUSED = re.compile(r"(?i)\bhook|\bblock|denied|permission|not allowed|reject|approv|instead")
_OUTPUT_FILE = re.compile(r"/tasks/(\w+)\.output\b")
_LINE_NUMBER = re.compile(r"^ {0,8}\d+[→\t]", re.MULTILINE)


def _with_output(result: Finished, text: str, is_cut: bool = False) -> Finished:
    if text.startswith(_SAVED):
        preview = text.partition("\nPreview")[2].partition("\n")[2]
        return result._replace(output=preview.removesuffix("</persisted-output>"), is_cut=True)
    return result._replace(output=text, is_cut=is_cut or bool(_CUT.search(text)))


def success(call: str | None, tool: Tool | None, response: object, text: str = "") -> Finished:
    """A call that the client does not call an error. `text` is what the model was shown of `response`."""
    details = response if isinstance(response, dict) else {}
    if details.get("backgroundTaskId") or (not details and _IN_BACKGROUND.match(text)):
        return Finished(call, tool, "background")
    if not details:
        return _with_output(Finished(call, tool, "ok", implied_code=0), text)
    # As when grep finds nothing: not 0, and the number is not given.
    unknown = details.get("interrupted") or "returnCodeInterpretation" in details or "exitMeaning" in details
    result = Finished(call, tool, "ok", None if unknown else 0)
    if "stdout" not in details:
        return result
    printed = "\n".join(str(details[stream]) for stream in ("stdout", "stderr") if details.get(stream))
    is_cut = details.get("interrupted") or "persistedOutputPath" in details or text.startswith(_SAVED)
    return _with_output(result, printed or text, bool(is_cut))


def failure(call: str | None, tool: Tool | None, error: str) -> Finished:
    """A call that ended with this error."""
    if error.startswith("<tool_use_error>"):
        return Finished(call, tool, "error")
    code = _EXIT.match(error)
    was_stopped = "Command timed out" in error[:100] or "[Request interrupted by user" in error[:100]
    result = Finished(call, tool, "error", facts.number(code))
    if not was_stopped and (not error or _FAILED.search(error)):
        result = result._replace(implied_code=1)
    return _with_output(result, error[code.end() :] if code else error, was_stopped)


def _error(call: str | None, text: str, was_allowed: bool) -> Fact:
    for by, pattern in _REFUSALS.items():
        if not was_allowed and re.match(pattern, text):
            return facts.Decided(call, False, by)
    result = failure(call, None, text)
    # A hook can refuse a command in any words, so only the client's own show that it ran.
    if _EXIT.match(text) or text.startswith("Command timed out"):
        return result
    if result.output is None or (not was_allowed and _REFUSED.search(text.partition("\n")[0])):
        return Finished(call, None, "error", surely_ran=False)
    return result._replace(surely_ran=was_allowed)


def from_notice(notice: str) -> Iterator[Fact]:
    """The end of the background call that a task's notification names."""
    call = re.search(r"<tool-use-id>(.+?)</tool-use-id>", notice)
    # What follows the summary is the task's own output.
    summary = notice.partition("</summary>")[0]
    code = facts.number(re.search(r"exit code (\d{1,3})\)?\Z", summary))
    if call:
        yield Finished(call[1], None, "error" if code else "ok", code)


def note_poll(call: str | None, tool: Tool, memory: dict[str, Any]) -> None:
    """Remembers a call that asks for a background command's output, by its task or by its file."""
    if tool.name in ("TaskOutput", "BashOutput") and isinstance(tool.arguments, dict):
        task = tool.arguments.get("task_id") or tool.arguments.get("bash_id")
    elif tool.kind in ("read", "shell") and (
        file := _OUTPUT_FILE.search(tool.command or "".join(tool.paths))
    ):
        task = file[1]
    else:
        return
    if started_by := memory.get(f"task {task}"):
        facts.remember(memory, "poll", str(call), started_by)


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0]


def _polled(call: str, text: str) -> Finished:
    """Only the client's own tools for it say whether the command has ended, and so whether this is all."""
    head = re.split(r"<(?:output|stdout|stderr)>", text, maxsplit=1)[0]
    if "<status>" not in head:
        return _with_output(Finished(call, None, "background"), _LINE_NUMBER.sub("", text), is_cut=True)
    printed = _between(text, "output") or f"{_between(text, 'stdout')}\n{_between(text, 'stderr')}"
    code = facts.number(re.search(r"<exit_code>(\d{1,3})<", head))
    if code is None:
        return _with_output(Finished(call, None, "background"), printed.strip("\n"), is_cut=True)
    return _with_output(Finished(call, None, "error" if code else "ok", code), printed.strip("\n"))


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


def from_block(record: Json, block: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in one `tool_result` block of a log's record."""
    call, details = block.get("tool_use_id"), record.get("toolUseResult")
    text = facts.text_of(block.get("content"))
    decision, denial = record.get("permissionDecision", {}), record.get("toolDenialKind")
    allowed = not denial and decision.get("decision") != "reject"
    polled = memory.pop(f"poll {call}", None)
    if decision or denial:
        yield facts.Decided(call, allowed, _decider(decision, denial))
    if allowed and block.get("is_error"):
        yield _error(call, text, bool(decision))
    elif allowed:
        result = success(call, None, details, text)
        yield result
        if polled:
            yield _polled(polled, text)
        if result.outcome == "background" and call and (task := _IN_BACKGROUND.match(text)):
            facts.remember(memory, "task", task[1], call)
