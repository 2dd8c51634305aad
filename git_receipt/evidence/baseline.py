"""The state that a session began from, as far as it may be published."""

from typing import Literal

from git_receipt.evidence.canonical import Count, Data, Digest, ObjectId, SessionId, Text, Time

Sharing = Literal["withhold", "publish"]


class Capture(Data, frozen=True):
    """Whether the policy publishes commands and gate output."""

    commands: Sharing = "withhold"
    gate_output: Sharing = "withhold"


class Instruction(Data, frozen=True):
    """A file of instructions to agents, by path and blob id."""

    path: str
    id: ObjectId


class Tool(Data, frozen=True):
    """A program that took part in the recording, and its version."""

    name: Text
    version: Text


class Baseline(Data, frozen=True):
    """Whatever the commit's history does not hold is null or only counted; `detail` has it all."""

    session_id: SessionId
    started_at: Time
    head: ObjectId | None
    branch: Text | None
    merge_base: ObjectId | None
    dirty: tuple[str, ...]
    # Null if the session only signed for a commit, and never looked at the files.
    dirty_count: Count | None
    instructions: tuple[Instruction, ...]
    instruction_count: Count
    tools: tuple[Tool, ...]
    platform: Text
    clock: Literal["system"]
    capture: Capture
    excludes: tuple[Text, ...]
    detail: Digest
