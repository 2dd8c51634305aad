"""The public part of each kind of event. Anything else is in `detail`, a withheld salted digest."""

from typing import ClassVar, Literal

from git_receipt.evidence.canonical import Count, Data, Digest, Integer, Text


class Payload(Data, frozen=True):
    TYPE: ClassVar[str]


class SessionStart(Payload, frozen=True):
    TYPE = "session.start"
    detail: Digest


class SessionStop(Payload, frozen=True):
    TYPE = "session.stop"
    changed: Count
    untracked: Count
    skipped: Count
    detail: Digest


class Mark(Payload, frozen=True):
    TYPE = "mark"
    text: Text


class GateStart(Payload, frozen=True):
    TYPE = "gate.start"
    name: Text
    command: Text
    snapshot: Digest


class GateResult(Payload, frozen=True):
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


Move = Literal["commit", "amend", "merge", "rebase", "cherry-pick", "checkout", "reset", "pull", "other"]


class GitTransition(Payload, frozen=True):
    TYPE = "git.transition"
    move: Move
    detail: Digest


class Outside(Payload, frozen=True):
    """The signer answers for changes that no session saw."""

    TYPE = "outside"
    paths: Count


GapReason = Literal["recorder-failed", "not-snapshotted", "submodule-edited", "no-reflog"]


class Gap(Payload, frozen=True):
    TYPE = "gap"
    reason: GapReason
    count: Count
    detail: Digest


PAYLOADS: dict[str, type[Payload]] = {kind.TYPE: kind for kind in Payload.__subclasses__()}
