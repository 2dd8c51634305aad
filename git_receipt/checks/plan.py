"""What a shell command will do that bears on a claim, and then what it did.

The command, its output and its exit code reach the recorder at different times, and no text may be kept meanwhile.
So a command becomes a `Plan`, its output fills that in, and the exit code settles it.
"""

import msgspec

from git_receipt.checks.steps import Program, Step


class Plan(msgspec.Struct, frozen=True, omit_defaults=True):
    """It is saved between those times, and holds no text of the command or of its output."""

    steps: tuple[Step, ...] = ()


def of(command: str, cwd: str, root: str) -> Plan:
    """The plan of a command that starts in `cwd`, in the project at `root`. Either is empty if it is not known."""
    return Plan((Program(),))


def with_output(plan: Plan, output: str, is_cut: bool) -> Plan:
    """The plan with the runners' summaries. `is_cut` says that the client kept only a part of the output."""
    return plan


def steps(plan: Plan, exit_code: int | None, has_ended: bool) -> list[Step]:
    """What the command did, in order. One that has not ended may yet do it."""
    return list(plan.steps)
