"""The commands and patches in a Codex log.

Each is an item once it has ended. Where there is no item, as for a refused command and in older logs, there are
only the model's call and the text that it was shown.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec

from git_receipt.agents import facts, other_tools
from git_receipt.agents.facts import Fact, Finished, Json, Tool

_ONE_COMMAND = re.compile(r"text\(await tools\.exec_command\((\{.*\})\)\);\s*", re.DOTALL)
_SHELLS = ("exec_command", "shell", "shell_command", "container.exec")
_REFUSAL = re.compile(
    r"(?:Script error:\n)?(?:exec_command failed: .*Rejected\(|(Command blocked by PreToolUse hook))"
)
_WARNING = re.compile(r"(?:Warning: truncated output .*\n)?(?:Total output lines: \d+\n\n)?")
_CUT = re.compile(
    r"…\d+ (?:tokens|chars) truncated…|output truncated for persistence|\[\.\.\. omitted \d+ of"
)


def with_output(result: Finished, text: str) -> Finished:
    """The result with a command's output, less the client's warning that it is cut."""
    output = _WARNING.sub("", text, count=1)
    return result._replace(output=output, is_cut=len(output) < len(text) or bool(_CUT.search(output)))


def _shell(command: str, folder: str) -> Tool:
    return Tool(
        "Bash", "shell", None, command, folder=unquote(folder[7:]) if folder[:7] == "file://" else folder
    )


def _script(words: str | list[str]) -> str:
    if isinstance(words, str):
        return words
    return str(words[2]) if len(words) == 3 and words[1] in ("-lc", "-c") else shlex.join(words)


def from_item(item: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in a `CommandExecution` or `FileChange` item."""
    for key in [key for key in memory if key.startswith("call ")]:
        del memory[key]
    memory.pop(f"session {item.get('process_id')}", None)
    call, words, code = item.get("id"), item.get("command"), item.get("exit_code")
    status = item.get("status", "failed" if code else "completed")
    if words:
        tool = _shell(_script(words), str(item.get("cwd") or ""))
    else:
        tool = Tool("apply_patch", "write", None, paths=tuple(map(str, item["changes"])))
    yield facts.Proposed(call, tool)
    outcome: facts.Outcome = "ok" if status == "completed" else "error"
    if status == "declined":
        yield facts.Decided(call, False, "person")
    elif not words:
        # A patch's own text is only in the hook, so its arguments are not restated here.
        yield Finished(call, None, outcome, code)
    elif code is None:
        yield facts.Decided(call, False, "unattended")
    else:
        streams = item.get("aggregated_output") or item.get("stdout", "") + item.get("stderr", "")
        yield with_output(Finished(call, tool, outcome, code), facts.text_of(streams))


def _object(text: str) -> Json:
    with suppress(ValueError):
        return msgspec.json.decode(text, type=dict)
    return {}


def note_call(payload: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """Remembers the model's call until its item or its output comes."""
    key, name, script = (
        f"call {payload.get('call_id')}",
        payload.get("name", "shell"),
        payload.get("input", ""),
    )
    one = _ONE_COMMAND.fullmatch(script)
    arguments = payload.get("action") or _object(one[1] if one else payload.get("arguments", ""))
    words = arguments.get("cmd") or arguments.get("command") or ""
    if name == "apply_patch" or (isinstance(words, list) and words[0] == "apply_patch"):
        memory[f"{key} patch"] = "\n".join(facts.patched(script or arguments.get("input") or words[-1]))
    elif words and (one or name in _SHELLS):
        memory[key] = _script(words)
        memory[f"{key} in"] = arguments.get("workdir") or arguments.get("working_directory")
    elif name == "write_stdin":
        memory[f"{key} polls"] = memory.get(f"session {arguments.get('session_id')}")
    elif "exec_command" in script:
        memory[f"{key} script"] = "yes"
    elif other_tools.may_run(name) and name != "exec":
        yield facts.Unseen()


def _shown(call: str, text: str) -> tuple[Finished, str | None]:
    """What the model was shown of a command, and its session if it is still running."""
    if text.startswith("{"):
        fields = _object(text)
        head, output = text[:200], str(fields.get("output", ""))
        code = fields.get("metadata", {}).get("exit_code")
        if code is None:
            code = facts.number(re.match(r'\{"chunk_id":[^{]*?"exit_code":(\d+)', head))
    else:
        head, _, output = text.partition("Output:\n")
        code = facts.number(
            re.match(r"(?:Chunk ID: .*\n.*\nProcess exited with code|Exit code:) (\d+)", head)
        )
    if code is not None:
        return with_output(Finished(call, None, "error" if code else "ok", code), output), None
    session = re.match(r"Chunk ID: .*\n.*\nProcess running with session ID (\d+)", head)
    return Finished(call, None, "background", output=output, is_cut=True), session[1] if session else None


def _without_item(call: str, tool: Tool, text: str, memory: dict[str, Any]) -> Iterator[Fact]:
    refusal = _REFUSAL.match(text)
    result, session = _shown(call, text)
    if not refusal and not session and result.exit_code is None:
        # A script's command that is still running will have an item with another id.
        yield facts.Unseen()
        return
    yield facts.Proposed(call, tool, alias=True)
    if refusal and refusal[1]:
        yield facts.Decided(call, False, "hook")
    elif refusal:
        yield facts.Decided(call, False, "rule" if "policy forbids" in text else "unknown")
    else:
        yield result
    if session:
        facts.remember(memory, "session", session, call)


def from_output(payload: Json, memory: dict[str, Any]) -> Iterator[Fact]:
    """The facts in what a call returned to the model, unless an item has given them."""
    call = str(payload.get("call_id"))
    command, folder, patch, polled, script = (
        memory.pop(f"call {call}{detail}", None) for detail in ("", " in", " patch", " polls", " script")
    )
    if script:
        yield facts.Unseen()
    if not (command or patch or polled):
        return
    output = payload["output"]
    text = output if isinstance(output, str) else output[-1]["text"]
    if command:
        yield from _without_item(call, _shell(command, str(folder or "")), text, memory)
    elif polled:
        # A poll shows only what is new since the last.
        yield _shown(polled, text)[0]._replace(is_cut=True)
    elif "Success. Updated" in text[:200]:
        yield facts.Proposed(call, Tool("apply_patch", "write", None, paths=tuple(patch.split("\n"))))
        yield Finished(call, None, "ok")
