"""The public part of each kind of event. Anything else is in `detail`, a withheld salted digest."""

import operator
import re
from typing import Annotated, ClassVar, Literal

import msgspec
from msgspec.structs import astuple

from git_receipt.evidence.canonical import Count, Data, Digest, Integer, Text
from git_receipt.evidence.checks import Basis, Check, Said

# Stands for the command of a gate that the policy does not declare.
WITHHELD = "[withheld]"


class Payload(Data, frozen=True):
    """The body of an event. `TYPE` is its name in the chain."""

    TYPE: ClassVar[str]


class SessionStart(Payload, frozen=True):
    """The first event of every chain."""

    TYPE = "session.start"
    detail: Digest


class SessionStop(Payload, frozen=True):
    """The session was stopped, with this many files uncommitted."""

    TYPE = "session.stop"
    changed: Count
    untracked: Count
    skipped: Count
    detail: Digest


class Mark(Payload, frozen=True):
    """A remark that the user added with `git receipt mark`."""

    TYPE = "mark"
    text: Text


class GateStart(Payload, frozen=True):
    """A gate began to run on a snapshot of the worktree."""

    TYPE = "gate.start"
    name: Text
    command: Text
    snapshot: Digest


class GateResult(Payload, frozen=True):
    """How the gate that began at event `start` ended."""

    TYPE = "gate.result"
    name: Text
    command: Text
    snapshot: Digest
    start: Count
    # None when the run was interrupted or timed out.
    exit_code: Integer | None
    duration_ms: Count
    changed_tracked_files: bool
    output: Digest
    # The checks that it ran, where that could be told.
    checks: tuple[Check, ...] | msgspec.UnsetType = msgspec.UNSET


Move = Literal["commit", "amend", "merge", "rebase", "cherry-pick", "checkout", "reset", "pull", "other"]


class GitTransition(Payload, frozen=True):
    """HEAD moved."""

    TYPE = "git.transition"
    move: Move
    detail: Digest


class Outside(Payload, frozen=True):
    """The signer answers for changes that no session saw."""

    TYPE = "outside"
    paths: Count


GapReason = Literal[
    "recorder-failed",
    "state-damaged",
    "not-snapshotted",
    "submodule-edited",
    "no-reflog",
    "too-many-events",
    "too-many-paths",
    "no-hooks",
    "payload-unreadable",
    "log-missing",
    "log-cut-off",
    "log-format",
    "log-line-too-long",
    "log-unbalanced",
    "no-usage",
]


class Gap(Payload, frozen=True):
    """Something was not recorded, and why."""

    TYPE = "gap"
    reason: GapReason
    count: Count
    detail: Digest


# Made up by the recorder, and shared by the events of one tool call, or of one turn.
CallId = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$", max_length=8)]
TurnTag = CallId | msgspec.UnsetType


class TurnStart(Payload, frozen=True):
    """An agent began a turn."""

    TYPE = "turn.start"
    # Null if no person's prompt began it, or the hook did not see it.
    prompt: Digest | None
    turn: TurnTag = msgspec.UNSET


class TurnEnd(Payload, frozen=True):
    """An agent ended its turn."""

    TYPE = "turn.end"
    answer: Digest | None
    turn: TurnTag = msgspec.UNSET


ToolKind = Literal["shell", "read", "write", "search", "web", "subagent", "mcp", "other"]
Risk = Literal["destructive", "network", "privilege", "install", "publish", "reads-secrets"]
Decider = Literal["person", "rule", "hook", "classifier", "unattended", "unknown"]


class ToolProposed(Payload, frozen=True):
    """The model asked for a tool call."""

    TYPE = "tool.proposed"
    call: CallId
    tool: ToolKind
    programs: tuple[Text, ...]
    risks: tuple[Risk, ...]
    by_subagent: bool
    detail: Digest
    turn: TurnTag = msgspec.UNSET


class Decision(Payload, frozen=True):
    """A tool call was allowed or denied."""

    TYPE = "decision"
    call: CallId
    allow: bool
    by: Decider


class ToolSent(Payload, frozen=True):
    """A call reached its tool, perhaps with arguments that a hook rewrote."""

    TYPE = "tool.sent"
    call: CallId
    rewritten: bool
    detail: Digest


class ToolResult(Payload, frozen=True):
    """A call other than a shell command returned."""

    TYPE = "tool.result"
    call: CallId
    ok: bool


class CommandStart(Payload, frozen=True):
    """An agent's shell command began."""

    TYPE = "command.start"
    call: CallId
    programs: tuple[Text, ...]
    risks: tuple[Risk, ...]
    detail: Digest


class CommandExit(Payload, frozen=True):
    """An agent's shell command ended."""

    TYPE = "command.exit"
    call: CallId
    exit_code: Integer | None


class CheckRun(Payload, frozen=True):
    """An agent's shell command ran tests, lint, a type check or a build."""

    TYPE = "check.run"
    call: CallId
    check: Check


class Claim(Payload, frozen=True):
    """An agent said that a check passes. Its words are not kept, and its verdict is derived."""

    TYPE = "claim"
    said: Said
    place: Literal["answer", "commit"]
    model: Text | None
    basis: Basis
    # The call that made the basis's run, which may be in an earlier session. Null if that was a gate, or nothing.
    call: CallId | None
    turn: TurnTag = msgspec.UNSET


class FileRead(Payload, frozen=True):
    """A tool call read a file."""

    TYPE = "file.read"
    call: CallId
    path: Digest


class FileWritten(Payload, frozen=True):
    """A tool call wrote a file."""

    TYPE = "file.written"
    call: CallId
    path: Digest


class FileObserved(Payload, frozen=True):
    """The watcher saw a file change."""

    TYPE = "file.observed"
    path: Digest
    exists: bool


class SubagentStart(Payload, frozen=True):
    """A subagent began."""

    TYPE = "subagent.start"


class SubagentStop(Payload, frozen=True):
    """A subagent ended."""

    TYPE = "subagent.stop"


class Tokens(Data, frozen=True):
    """`input` includes the cache counts, and `output` includes reasoning."""

    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    # The part of `cache_write` that is kept for an hour, and costs more.
    cache_write_1h: Count = 0

    def plus(self, other: "Tokens") -> "Tokens":
        """The sum of each count."""
        return Tokens(*map(operator.add, astuple(self), astuple(other)))

    def beyond(self, other: "Tokens") -> "Tokens":
        """By how much each count exceeds the other's, or 0."""
        return Tokens(*(max(0, more) for more in map(operator.sub, astuple(self), astuple(other))))

    def checked(self) -> "Tokens":
        """These counts. Raises ValueError if one is not a plausible number of tokens."""
        if not all(type(count) is int and 0 <= count < 1 << 40 for count in astuple(self)):
            raise ValueError("not a count of tokens")
        return self


class ModelUsage(Payload, frozen=True):
    """The tokens and price of a request to a model."""

    TYPE = "model.usage"
    model: Text
    tokens: Tokens
    # A decimal, as text: events hold no floats.
    usd: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,12}\.[0-9]{8}$")] | None
    # The version of genai-prices.
    prices: Text
    # A speed or service tier other than the standard one.
    tier: Text | msgspec.UnsetType = msgspec.UNSET


# Who reported an event: one of OWN_SOURCES, or an agent by its name.
Source = Annotated[str, msgspec.Meta(pattern="^[a-z][a-z0-9-]{0,39}$")]
OWN_SOURCES = ("recorder", "user", "git", "watcher")
# The lookahead at the end stands for `$`, which in Python would let a final newline through.
AGENT_PATTERN = rf"^(?!({'|'.join(OWN_SOURCES)})$)[a-z][a-z0-9-]{{0,39}}(?![\s\S])"
Agent = Annotated[str, msgspec.Meta(pattern=AGENT_PATTERN)]


def is_agent(source: str) -> bool:
    """Whether this can be an agent's name. Any short lower-case identifier can, except the recorder's own."""
    return re.match(AGENT_PATTERN, source) is not None


PAYLOADS: dict[str, type[Payload]] = {kind.TYPE: kind for kind in Payload.__subclasses__()}


class Unknown(Payload, frozen=True):
    """What a reader makes of an event from a later release. It is never written."""

    TYPE = "unknown"
