"""What goes into a jail for one run of a client, and what comes out."""

from typing import Any, Literal

from msgspec import Struct

# Every text of a conversation holds this marker, which must never be published.
MARKER = "CANARY"
PROMPT = f"Fix add() in calc.py. {MARKER}prompt"
# A request is a subagent's if it holds this task and not the person's prompt.
TASK = f"Do your part. {MARKER}task"

Kind = Literal["shell", "read", "write", "subagent", "other"]


class Call(Struct, frozen=True):
    """A tool call in the client's own words, with the kind that a receipt should give it."""

    kind: Kind
    tool: str
    arguments: dict[str, Any] | str


class Script(Struct, frozen=True):
    """The calls that the model makes, one in each response. When they run out, it answers in words."""

    calls: list[Call]
    subagent_calls: list[Call]
    # The subagent gets no response until its parent has answered.
    subagent_is_late: bool
    # Only the agent's own requests offer this tool.
    shell_tool: str
    first_number: int


class Job(Struct, frozen=True):
    """A client's process, and the script that it is served."""

    words: list[str]
    environment: dict[str, str]
    folder: str
    script: Script


class Request(Struct, frozen=True):
    """A request that the model served. Its tokens follow from its number."""

    number: int
    # An aside is a request that the client makes for itself, as for a title.
    asker: Literal["agent", "subagent", "aside"]
    model: str
    call: Call | None
    body: str
    at: float

    @property
    def input(self) -> int:
        """Including those from the cache."""
        return 1000 * self.number

    @property
    def cached(self) -> int:
        return 100 * self.number

    @property
    def output(self) -> int:
        """Including those of reasoning."""
        return 10 * self.number

    @property
    def reasoning(self) -> int:
        return self.number


class Run(Struct, frozen=True):
    """What happened. Times are seconds on the clock of `Request.at`."""

    exit_code: int
    output: str
    began: float
    ended: float
    requests: list[Request]
