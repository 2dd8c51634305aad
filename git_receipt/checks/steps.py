"""The things that a tool call can do which bear on a claim. None holds any text of the call."""

import msgspec

from git_receipt.evidence.checks import Check, Kind, Said


class _Step(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Ran(_Step, frozen=True):
    """A check ran. Two runs with the same `selection` ran the same part of it."""

    check: Check
    selection: str = ""


class MayHaveRun(_Step, frozen=True):
    """Something ran that may be a check, of this kind or of any, and nothing tells how it came out."""

    kind: Kind | None = None


class Changed(_Step, frozen=True):
    """Source changed. It is not `certain` if only a stash, a checkout or a formatter may have touched it."""

    certain: bool


class Program(_Step, frozen=True):
    """A program ran that is not known to write source, nor known not to. Only file times can tell."""


class Committed(_Step, frozen=True):
    """The agent made a commit, whose message says this."""

    said: tuple[Said, ...] = ()


Step = Ran | MayHaveRun | Changed | Program | Committed
