"""What an adapter makes of a payload or a log record. Nothing here is stored as it is."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from git_receipt.evidence.events import Decider, GapReason, Source, Tokens, ToolKind
from git_receipt.evidence.limits import LOG_LINE_BYTES

Json = dict[str, Any]
# What a hook marks: a turn's or subagent's `start` and `end`, a `call` and its `result`, or the conversation's `exit`.
Role = Literal["start", "end", "exit", "call", "result", "note"]
Outcome = Literal["ok", "error", "background"]
# What an adapter raises on a shape that it does not know.
UNEXPECTED = (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError, OverflowError)
# How many background commands an adapter follows. The output of an older one is not read.
_REMEMBERED = 50
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory")


class Tool(NamedTuple):
    """A tool with its arguments, and the command or files that they name."""

    name: str
    kind: ToolKind
    arguments: object
    command: str | None = None
    paths: tuple[str, ...] = ()
    # Where the command starts, if the call says so. It may be relative to the agent's folder.
    folder: str = ""


class Proposed(NamedTuple):
    """The model asked for a tool call."""

    id: str | None
    tool: Tool
    # None if the report does not tell.
    by_subagent: bool | None = False
    # The id is not the one that other reports of this call use.
    alias: bool = False


class Asked(NamedTuple):
    """A decision was sought, on the newest call with this command. Who gives it, if it then runs."""

    command: str | None
    by: Decider


class Decided(NamedTuple):
    """A call was allowed or denied."""

    id: str | None
    allow: bool
    by: Decider


class Finished(NamedTuple):
    """A call returned, or went on in the background."""

    id: str | None
    # The arguments that were really sent, where the client tells.
    tool: Tool | None
    outcome: Outcome
    exit_code: int | None = None
    # False if a command that was refused would be reported in the same way.
    surely_ran: bool = True
    # What a shell command printed, and whether the client kept only a part. It is read for summaries, and not kept.
    output: str | None = None
    is_cut: bool = False
    # What the client's wording implies where it gives no number: 0, or 1 for any failure. It is never recorded.
    implied_code: int | None = None

    @property
    def status(self) -> int | None:
        """The exit code by which a check is judged."""
        return self.implied_code if self.exit_code is None else self.exit_code


class Usage(NamedTuple):
    """The tokens of a request to the model."""

    # None for a running total of the whole conversation.
    id: str | None
    model: str
    tokens: Tokens
    # A speed or service tier other than the standard one, such as "fast" or "priority".
    tier: str | None = None
    # The subagent that made it.
    subagent: str | None = None
    # It stands in for the subagent's own log, and does not count if that is found.
    stand_in: bool = False


class Totals(NamedTuple):
    """The client's own count of the whole conversation so far, subagents included, for each model."""

    models: dict[str, Tokens]


class Model(NamedTuple):
    """The main agent uses this model from now on."""

    name: str


class TurnStart(NamedTuple):
    """A turn began, with a person's prompt if there was one."""

    prompt: str | None


class TurnEnd(NamedTuple):
    """A turn ended."""

    answer: str | None = None
    # No subagent of its is left running.
    ends_subagents: bool = False


class Prompted(NamedTuple):
    """In a log: any turn of the main agent is over. `text` is what a person then wrote to it, if anything."""

    text: str = ""


class Spoke(NamedTuple):
    """The main agent wrote this. It is the turn's answer unless more of the turn follows."""

    text: str
    # It is a further block of the message that came last, and does not replace that.
    continues: bool = False


class Unseen(NamedTuple):
    """In a log: work was done here which the log does not show."""


class Subagent(NamedTuple):
    """A subagent started or stopped."""

    id: str
    started: bool


class Delegated(NamedTuple):
    """A subagent is known to run, or with `done` to have run, so its usage must be found."""

    id: str
    done: bool
    log: str | None = None
    # The tool call that started it.
    call: str | None = None
    # False if the main log is known to hold only a part of its usage.
    inline: bool = True


class Began(NamedTuple):
    """A conversation began. It is not `fresh` if it was resumed."""

    fresh: bool


class Ended(NamedTuple):
    """A conversation ended."""

    # The client has yet to write its total to the log.
    total_follows: bool = False


class Missing(NamedTuple):
    """Something is known not to have been reported."""

    reason: GapReason


_CallFact = Proposed | Asked | Decided | Finished
_UsageFact = Usage | Totals | Missing | Model | Delegated
Fact = _CallFact | _UsageFact | Prompted | Spoke | Unseen | TurnStart | TurnEnd | Subagent | Began | Ended


def of_subagent(found: Iterable[Fact], subagent: str) -> Iterator[Fact]:
    """The same facts, as ones about this subagent's work. Its prompts and words make no turn, and are left out."""
    for fact in found:
        if isinstance(fact, Proposed):
            yield fact._replace(by_subagent=True)
        elif isinstance(fact, Usage):
            yield fact._replace(subagent=subagent)
        elif not isinstance(fact, Prompted | Spoke | Began):
            yield fact


def or_gap(found: Iterable[Fact]) -> Iterator[Fact]:
    """These facts, and a gap where they cannot be read. The rest of their record then still counts."""
    try:
        yield from found
    except UNEXPECTED:
        yield Missing("log-format")


def text_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part and not part.get("thought"))
    return content if isinstance(content, str) else ""


def remember(memory: dict[str, Any], kind: str, name: str, value: str) -> None:
    """Keeps a value under "KIND NAME" in an adapter's memory, and drops the oldest of that kind past the limit."""
    memory[f"{kind} {name}"] = value
    for key in [key for key in memory if key.startswith(f"{kind} ")][:-_REMEMBERED]:
        del memory[key]


class Envelope(NamedTuple):
    """What a hook's payload says of itself, whatever its event."""

    conversation: str
    cwd: str = ""
    log: str | None = None
    model: str | None = None
    # The subagent that it is from, if it is not from the main agent.
    subagent: str | None = None
    # A later payload with the same identity is this one, sent again.
    identity: bytes | None = None


def envelope(payload: Json) -> Envelope:
    """The envelope of a payload with Claude Code's field names, which most clients have adopted."""
    log, model = payload.get("transcript_path"), payload.get("model")
    return Envelope(payload["session_id"], payload.get("cwd") or "", log, model, payload.get("agent_id"))


class Header(NamedTuple):
    """Whose log a file is."""

    session: str
    # Whether the agent was working in a given worktree.
    within: Callable[[Path], bool]
    # A subagent's log is read with its conversation's.
    of_subagent: bool = False
    # Where the agent was started, if the log says.
    folder: str = ""


class Adapter(NamedTuple):
    """All that is particular to one agent: its files, its hooks, and how to read them."""

    name: Source
    # The variable that moves the agent's folder, and the folder's usual path from HOME.
    home_variable: str
    home_folder: str
    settings: str
    events: dict[str, Role]
    trust_step: str
    from_hook: Callable[[str, Json], Iterable[Fact]]
    # The second argument is the adapter's own memory of earlier records in the same file.
    from_log: Callable[[Json, dict[str, Any]], Iterable[Fact]] = lambda _record, _memory: ()
    header: Callable[[Json], Header | None] = lambda _: None
    log_pattern: str = ""
    # Subagents' logs by their ids, given the main log, the conversation and the ids whose logs are still sought.
    sublogs: Callable[[Path, str, set[str]], dict[str, Path]] = lambda _log, _name, _sought: {}
    envelope: Callable[[Json], Envelope] = envelope
    # The agent's folder inside the one that `home_variable` names, if that is not the agent's own.
    folder_in_variable: str = ""
    # Its settings have a `version`, and list each event's hooks directly and not in groups.
    flat_hooks: bool = False
    # A template in hooks/. With one, `settings` is a whole file of ours, made from it.
    plugin: str = ""


def started_in(folder: str) -> Callable[[Path], bool]:
    """A test of whether a worktree holds this folder."""
    return lambda worktree: Path(folder).resolve().is_relative_to(worktree)


def tool(kinds: dict[str, ToolKind], name: str, arguments: object, path_key: str = "file_path") -> Tool:
    """A tool call in neutral form. `kinds` says what the agent's own tools do."""
    kind = kinds.get(name, "mcp" if name.startswith("mcp_") else "other")
    fields = arguments if isinstance(arguments, dict) else {}
    path = fields.get(path_key) or fields.get("notebook_path")
    command = str(fields["command"]) if kind == "shell" else None
    folder = next(filter(None, map(fields.get, _FOLDER_KEYS)), "") if command else ""
    paths = (str(path),) if path and kind in ("read", "write") else ()
    return Tool(name, kind, arguments, command, paths, str(folder))


def patched(patch: str) -> tuple[str, ...]:
    """The files that a patch in the `apply_patch` format names."""
    return tuple(_PATCHED.findall(patch))


def first_record(log: Path) -> Json:
    """The first line of a log, or an empty record if it cannot be read."""
    with suppress(OSError, ValueError, RecursionError), log.open("rb") as file:
        return msgspec.json.decode(file.readline(LOG_LINE_BYTES).removeprefix(BOM_UTF8), type=dict)
    return {}


def number(found: re.Match[str] | None) -> int | None:
    """The first group of a match, if there was one."""
    return int(found[1]) if found else None
