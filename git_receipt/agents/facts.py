"""What an adapter makes of a payload or a log record. Nothing here is stored as it is."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from git_receipt.evidence.events import Decider, GapReason, Source, Tokens, ToolKind

Json = dict[str, Any]
# What the hook script does after spooling: `start` and `end` take a snapshot, and `call` does if no turn is open.
Role = Literal["start", "end", "call", "result", "note"]
Outcome = Literal["ok", "error", "background"]


class Tool(NamedTuple):
    """A tool with its arguments, and the command or files that they name."""

    name: str
    kind: ToolKind
    arguments: object
    command: str | None = None
    paths: tuple[str, ...] = ()


class Proposed(NamedTuple):
    """The model asked for a tool call."""

    id: str | None
    tool: Tool
    by_subagent: bool = False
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


class Usage(NamedTuple):
    """The tokens of a request to the model."""

    # None for a running total of the whole conversation.
    id: str | None
    model: str
    tokens: Tokens
    # A speed or service tier other than the standard one, such as "fast" or "priority".
    tier: str | None = None


class TurnStart(NamedTuple):
    """A turn began, with a person's prompt if there was one."""

    prompt: str | None


class TurnEnd(NamedTuple):
    """A turn ended."""

    answer: str | None = None


class Subagent(NamedTuple):
    """A subagent started or stopped."""

    id: str
    started: bool


class Began(NamedTuple):
    """A conversation began. It is not `fresh` if it was resumed."""

    fresh: bool


class Ended(NamedTuple):
    """A conversation ended."""


class Missing(NamedTuple):
    """Something is known not to have been reported."""

    reason: GapReason


Fact = (
    Proposed | Asked | Decided | Finished | Usage | TurnStart | TurnEnd | Subagent | Began | Ended | Missing
)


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
    # The second argument is the adapter's own memory of earlier records.
    from_log: Callable[[Json, dict[str, Any]], Iterable[Fact]]
    header: Callable[[Json], Header | None]
    log_pattern: str
    # A log's companions, to be read before it.
    sublogs: Callable[[Path], Iterator[Path]] = lambda _: iter(())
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
    return Tool(name, kind, arguments, command, (str(path),) if path and kind in ("read", "write") else ())


def number(found: re.Match[str] | None) -> int | None:
    """The first group of a match, if there was one."""
    return int(found[1]) if found else None
