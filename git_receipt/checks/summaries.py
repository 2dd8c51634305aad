"""Reads a runner's own summary from its output."""

import msgspec

from git_receipt.checks.runners import Invocation
from git_receipt.evidence.checks import Check, Kind, Outcome


class Summary(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one run of a runner printed of its result."""

    kind: Kind
    runner: str
    outcome: Outcome
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    # It says that it left tests out, as pytest does with "deselected".
    is_filtered: bool = False
    # False if it cannot stand for the whole run unless the output's end is there, as with go's line for a package.
    is_final: bool = True


def read(output: str) -> tuple[Summary, ...]:
    """Each known runner's summaries in this output, in order."""
    return ()


def check(
    invocation: Invocation, summaries: tuple[Summary, ...], exit_code: int | None, has_end: bool
) -> tuple[Check, ...]:
    """How an invocation came out: one check of each kind that it ran, or none if it never started.

    `summaries` are those that may be its own, `exit_code` is None unless it is the runner's own, and `has_end` says
    that no failure can have been cut off or filtered out of the output.
    """
    return ()
