"""One file's recorded change, old to new, held against other versions of that file."""

from collections.abc import Iterator
from enum import Enum
from functools import cache
from itertools import combinations, islice
from typing import Final, TypeVar

from git_receipt.evidence.patch import Version
from git_receipt.git import merge
from git_receipt.git.objects import EMPTY_BLOB, blob_id
from git_receipt.git.trees import Trees

T = TypeVar("T")

# Upstream may have made some of a change's hunks too, and only trying sets of them can tell which.
# Past this many sets, or this many bytes hashed, the path is not proved.
MOST_TRIES = 50_000
# For a first look at one of many runs. It is every set of eight hunks.
FEW_TRIES = 256
_HASHED_BYTES = 1 << 28


class Conflict(Enum):
    """The result of a merge that cannot be made."""

    CONFLICT = 0


CONFLICT: Final = Conflict.CONFLICT


class LostVersion(Exception):
    """The version that a change was recorded on is not in this clone."""


def _pick(old: T, new: T, onto: T) -> T | Conflict:
    """A three-way merge of values that have no parts."""
    if old == onto:
        return new
    return onto if new in (old, onto) else CONFLICT


class Replay:
    """Three-way merges of one file's versions."""

    def __init__(self, trees: Trees) -> None:
        self._objects = trees.objects
        self._trees = trees
        self._merge = cache(self._merge_blobs)
        self._sample = cache(self._changed_lines)

    def _merge_blobs(self, base: str, ours: str, theirs: str, patience: bool) -> str | None:
        return merge.merge_blobs(self._trees, base, ours, theirs, patience)

    def _here(self, version: Version) -> bool:
        return version.id == EMPTY_BLOB or self._objects.has(version.id)

    def _size(self, version: Version | None) -> int:
        return self._objects.size(version.id) if version and version.mode != "160000" else 0

    def growth(self, old: Version | None, new: Version | None) -> int:
        """The new size less the old."""
        return self._size(new) - self._size(old)

    def apply(
        self, old: Version | None, new: Version | None, onto: Version | None, patience: bool = False
    ) -> Version | Conflict | None:
        """The version that results from merging the change from `old` to `new` onto `onto`."""
        whole = _pick(old, new, onto)
        if whole is not CONFLICT or not (
            old and new and onto and old.is_file and new.is_file and onto.is_file
        ):
            return whole
        mode, content = _pick(old.mode, new.mode, onto.mode), _pick(old.id, new.id, onto.id)
        if content is CONFLICT and self._here(old) and self._here(new):
            content = self._merge(old.id, onto.id, new.id, patience) or CONFLICT
        return CONFLICT if mode is CONFLICT or content is CONFLICT else Version(mode, content)

    def contains(self, old: Version | None, new: Version | None, version: Version | None) -> bool:
        """Whether `version` has the change already."""
        return self.apply(old, new, version) == version

    def between(self, start: Version | None, middle: Version | None, end: Version | None) -> bool:
        """Whether `middle` has part of the change from `start` to `end`, and nothing else."""
        if self.contains(start, middle, end):
            return True
        if not (middle and end and middle.is_file and middle.mode == end.mode):
            return False
        if not all(self._here(version) for version in (start, middle, end) if version):
            return False
        # Insertions that touch conflict in a merge, yet `git add -p` can split them.
        first, second, third = (
            merge.lines(self._objects.read(v.id)) if v else [] for v in (start, middle, end)
        )
        return _within(first, second) and _within(second, third)

    def proves(
        self,
        old: Version | None,
        new: Version | None,
        growth: int,
        parent: Version | None,
        landed: Version | None,
        tries: int,
    ) -> bool:
        """Whether merging old to new onto `parent` gives `landed`.

        Recovers `new` if the clone lacks it. Raises LostVersion if it lacks `old`, and the sizes agree.
        """
        if not (old and new and parent and landed and all(v.is_file for v in (old, new, parent, landed))):
            return self.apply(old, new, parent) == landed
        if _pick(old.id, new.id, parent.id) is not CONFLICT:
            return self.apply(old, new, parent) == landed
        if not self._may_give(old, new, parent, landed):
            return False
        likely = self.growth(parent, landed) == growth
        if not self._here(old):
            if likely:
                raise LostVersion
            return False
        if not self._here(new) and (likely or tries):
            self._recover(old.id, new.id, growth, parent.id, landed.id, tries)
        # Git's merge can place a hunk where libgit2's default does not.
        return any(self.apply(old, new, parent, patience) == landed for patience in (False, True))

    def _may_give(self, old: Version, new: Version, parent: Version, landed: Version) -> bool:
        """Spares most merges: a line that the commit removes must be in `old`, and one that it adds in `new`."""
        for version, line in zip((old, new), self._sample(parent.id, landed.id), strict=True):
            if line and self._here(version) and line not in self._objects.read(version.id):
                return False
        return True

    def _changed_lines(self, parent: str, landed: str) -> tuple[bytes, bytes]:
        """The longest line that only `parent` has, and the longest that only `landed` has."""
        before, after = (set(self._objects.read(blob).splitlines()) for blob in (parent, landed))
        return max(before - after, key=len, default=b""), max(after - before, key=len, default=b"")

    def _recover(self, old: str, new: str, growth: int, parent: str, landed: str, tries: int) -> None:
        """Leaves the blob `new` readable if it can be made. Only its id says that it was."""
        # Undoing upstream's change (`old` to `parent`) in the landed file gives the branch's own version back.
        partial = self._merge(parent, old, landed, False)
        if partial == new or self._merge(parent, old, landed, True) == new or not tries:
            return
        # Upstream may have made some of the same hunks, which the merge above takes out again.
        size, target = self._objects.size(old) + growth, self._objects.read(landed)
        for start in dict.fromkeys((partial or old, old)):
            candidates = _blends(self._objects.read(start), target, size, tries)
            for candidate in islice(candidates, _HASHED_BYTES // max(size, 1 << 14)):
                if blob_id(candidate) == new:
                    self._objects.write_blob(candidate)
                    return


def _within(part: list[bytes], whole: list[bytes]) -> bool:
    remaining = iter(whole)
    return all(line in remaining for line in part)


def _blends(start: bytes, end: bytes, size: int, tries: int) -> Iterator[bytes]:
    """Each text of this size that is `start` with some of the hunks that lead to `end`, fewest first."""
    before, after = merge.lines(start), merge.lines(end)
    hunks = [(h.old, b"".join(after[h.new.start : h.new.stop])) for h in merge.hunks(start, end)]
    gains = [len(text) - sum(map(len, before[span.start : span.stop])) for span, text in hunks]
    subsets = (
        chosen for count in range(1, len(hunks) + 1) for chosen in combinations(range(len(hunks)), count)
    )
    for chosen in islice(subsets, tries):
        if len(start) + sum(map(gains.__getitem__, chosen)) == size:
            lines = before.copy()
            for span, text in (hunks[index] for index in reversed(chosen)):
                lines[span.start : span.stop] = [text]
            yield b"".join(lines)
