"""A patch is a list of paths with their old and new versions. It holds no file content."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from git_receipt.evidence import paths
from git_receipt.evidence.canonical import Count, Data, Digest, Integer, ObjectId, SessionId, Text

Mode = Literal["100644", "100755", "120000", "160000"]
# `merged` is only in a merge's receipt: the origin is whatever the merged branch's receipts say.
Origin = Literal["session", "pre-existing", "mixed", "outside", "merged"]
Difference = Literal["added", "removed", "modified"]


class Version(Data, frozen=True):
    """A path's mode and object id."""

    mode: Mode
    id: ObjectId

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file, and not a link or a submodule."""
        return self.mode.startswith("100")


# None is a file that does not exist.
Pair = tuple[Version | None, Version | None]
Diff = dict[str, Pair]


By = Literal["agent", "between-turns", "pre-existing", "unknown"]


class TurnId(Data, frozen=True):
    """An agent's turn: its session, and the sequence number of its `turn.start` event."""

    session: SessionId
    sequence: Count


class Author(Data, frozen=True):
    """Who wrote a line."""

    by: By
    agent: Text | None = None
    model: Text | None = None
    turn: TurnId | msgspec.UnsetType = msgspec.UNSET

    @property
    def name(self) -> str:
        """As views show it. Nothing says "human": an agent with no hook looks the same."""
        if self.by == "agent":
            return f"{self.agent} ({self.model or 'model unknown'})"
        return "no agent seen" if self.by == "between-turns" else self.by


UNKNOWN = Author("unknown")
NO_AGENT = Author("between-turns")
PRE_EXISTING = Author("pre-existing")


class Change(Data, frozen=True):
    """What happened to one path, where that came from, and who wrote its lines."""

    path: str
    old: Version | None
    new: Version | None
    origin: Origin
    # New size less old. A rebase keeps it, so it points the search at the right receipt.
    growth: Integer
    # Each: a line of the old version, counted from 0; lines removed there; lines added; an index into `authors`.
    # Null for a file that is not text.
    hunks: tuple[tuple[Count, Count, Count, Count], ...] | None = None


class Unmet(Data, frozen=True):
    """What was recorded but is not in the commit. Only paths that the history holds are named."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    modified: tuple[str, ...]
    unnamed: Count
    detail: Digest

    @property
    def named(self) -> dict[str, Difference]:
        """How the commit differs at each named path."""
        groups: dict[Difference, tuple[str, ...]] = {
            "added": self.added,
            "removed": self.removed,
            "modified": self.modified,
        }
        return {path: how for how, group in groups.items() for path in group}


class Edit(Data, frozen=True):
    """A path's versions before and after."""

    path: str
    old: Version | None
    new: Version | None


class Resolution(Data, frozen=True):
    """A path where a merge differs from the automatic result. No origin: nobody recorded it."""

    path: str
    origin: Origin | None


class Merge(Data, frozen=True):
    """A merge is a change on top of one parent that carries what the other parent brings."""

    other: ObjectId
    previous: ObjectId | None
    brings: tuple[Edit, ...]
    resolved: tuple[Resolution, ...]


class Patch(Data, frozen=True, omit_defaults=True):
    """The change that a receipt covers."""

    changes: tuple[Change, ...]
    authors: tuple[Author, ...] = ()
    # What the commit lacks of a stopped patch. It fails the commit.
    unmet: Unmet | None = None
    # Recorded paths that the signer chose to leave out, with `amend`. They lower the grade.
    dropped: Count = 0
    merge: Merge | None = None
    # Paths that the commit took from commits with no receipt, as in a squash. Only the policy can excuse them.
    unrecorded: tuple[str, ...] = ()


def in_order(changes: Iterable[Change]) -> tuple[Change, ...]:
    """The changes in the order that is signed: by the bytes of the path."""
    return tuple(sorted(changes, key=lambda change: paths.to_bytes(change.path)))


def difference(expected: Version | None, found: Version | None) -> Difference:
    """How `found` differs from `expected`, given that it does."""
    if expected is None:
        return "added"
    return "modified" if found else "removed"


def combine(origins: Iterable[Origin]) -> Origin:
    """The one origin that they all have, or else `mixed`."""
    distinct = set(origins)
    return distinct.pop() if len(distinct) == 1 else "mixed"
