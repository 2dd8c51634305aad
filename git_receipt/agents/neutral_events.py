"""The input of `git receipt event`, by which any agent can report its work. The JSON Schema is made from this.

The hook script finds `session_id`, `cwd`, `agent_id`, `command` and `path` by their names, without parsing.
"""

from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec import Meta

from git_receipt.agents.facts import Outcome, Role
from git_receipt.evidence import events

# Their hooks and logs are read in their own formats, so events from a shim would count their work twice.
BUILT_IN = ("claude", "codex", "gemini", "copilot")

Agent = Annotated[events.Agent, Meta(extra_json_schema={"not": {"enum": list(BUILT_IN)}})]
# The hook script names a file after the first 100 bytes of it.
SessionId = Annotated[str, Meta(pattern="^[!-~]+$", max_length=100)]
Name = Annotated[str, Meta(min_length=1, max_length=1000)]
FilePath = Annotated[str, Meta(pattern=r"^[^\x00]+$", max_length=4096)]
Folder = Annotated[str, Meta(pattern=r"^/[^\x00]*$", max_length=4096)]
TokenCount = Annotated[int, Meta(ge=0, lt=1 << 40)]


class TokenCounts(msgspec.Struct, forbid_unknown_fields=True):
    """`input` includes both cache counts, `cache_write` includes `cache_write_1h`, and `output` includes reasoning."""

    input: TokenCount
    output: TokenCount
    cache_read: TokenCount = 0
    cache_write: TokenCount = 0
    cache_write_1h: TokenCount = 0

    def __post_init__(self) -> None:
        if self.cache_read + self.cache_write > self.input:
            raise ValueError("Expected `input` to include `cache_read` and `cache_write`")
        if self.cache_write_1h > self.cache_write:
            raise ValueError("Expected `cache_write` to include `cache_write_1h`")


class Base(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The fields of every event."""

    ROLE: ClassVar[Role] = "note"
    version: Literal[1]
    agent: Agent
    session_id: SessionId
    cwd: Folder
    agent_id: Name | None = None
    model: Name | None = None

    def __post_init__(self) -> None:
        if self.agent in BUILT_IN:
            raise ValueError(f"Expected another `agent`: `git receipt install {self.agent}` records that one")


class ConversationStart(Base, kw_only=True, tag="conversation_start"):
    """A conversation began, or was resumed."""

    resumed: bool = False


class ConversationEnd(Base, kw_only=True, tag="conversation_end"):
    """A conversation ended, and with it any turn that was running."""

    ROLE: ClassVar[Role] = "exit"


class TurnStart(Base, kw_only=True, tag="turn_start"):
    """The agent is about to work. Only a salted digest of the prompt is kept."""

    ROLE: ClassVar[Role] = "start"
    id: Name
    prompt: str | None = None


class TurnEnd(Base, kw_only=True, tag="turn_end"):
    """The agent has stopped working. The answer is read for claims, and only a salted digest of it is kept."""

    ROLE: ClassVar[Role] = "end"
    id: Name
    answer: str | None = None


class ToolEvent(Base, kw_only=True):
    """The fields of every event about a tool call. Each says where the call works."""

    ROLE: ClassVar[Role] = "result"
    id: Name
    kind: events.ToolKind
    name: Name | None = None
    command: str | None = None
    path: FilePath | None = None
    other_paths: tuple[FilePath, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.kind == "shell") != (self.command is not None):
            raise ValueError("Expected a `command` if `kind` is `shell`, and none otherwise")


class ToolProposed(ToolEvent, kw_only=True, tag="tool_proposed"):
    """The model asked for a tool call, which has not run yet."""

    ROLE: ClassVar[Role] = "call"


class ToolDecided(ToolEvent, kw_only=True, tag="tool_decided"):
    """A call was allowed or denied."""

    allow: bool
    by: events.Decider = "unknown"


class ToolFinished(ToolEvent, kw_only=True, tag="tool_finished"):
    """A call ran. Its `output` is read for test results and not kept, and `is_cut` if a part is missing."""

    outcome: Outcome
    exit_code: Annotated[int, Meta(gt=-(1 << 32), lt=1 << 32)] | None = None
    output: str | None = None
    is_cut: bool = False


class UsageEvent(Base, kw_only=True):
    """An event about tokens."""


class Usage(UsageEvent, kw_only=True, tag="usage"):
    """The tokens of one request to a model. `tier` is a speed or service tier other than the standard one."""

    id: Name
    model: Name
    tokens: TokenCounts
    tier: Name | None = None


class UsageTotal(UsageEvent, kw_only=True, tag="usage_total"):
    """All that the conversation and its subagents have used of each model so far, to check the requests against."""

    models: dict[Name, TokenCounts]


class UsageMissing(UsageEvent, kw_only=True, tag="usage_missing"):
    """A request was made whose tokens are not known, so the cost is unknown."""

    id: Name


class SubagentStart(Base, kw_only=True, tag="subagent_start"):
    """A subagent began."""

    agent_id: Name


class SubagentStop(Base, kw_only=True, tag="subagent_stop"):
    """A subagent ended."""

    ROLE: ClassVar[Role] = "end"
    agent_id: Name


Event = (
    ConversationStart
    | ConversationEnd
    | TurnStart
    | TurnEnd
    | ToolProposed
    | ToolDecided
    | ToolFinished
    | Usage
    | UsageTotal
    | UsageMissing
    | SubagentStart
    | SubagentStop
)
