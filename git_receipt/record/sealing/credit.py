"""What an open session may answer for.

A session sees files change, not why. `merge --squash`, `reset --soft` and `stash pop` all look like
typing, so a change is the session's only if its lines are not those of some other known change.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from git_receipt.evidence.patch import Diff, Origin, Pair, combine
from git_receipt.git import merge
from git_receipt.git.objects import EMPTY_BLOB
from git_receipt.match.compare import Target
from git_receipt.match.lines import text
from git_receipt.match.replay import CONFLICT
from git_receipt.record.sealing.inherit import Heir, Inheritance, spans
from git_receipt.record.sealing.sources import Source, Sources
from git_receipt.record.session import Session


class Suspects(NamedTuple):
    """Foreign commits, by how much of one must reappear before the target is held to carry it."""

    # The very commits being rewritten: any line.
    rewritten: Sequence[str]
    # Left by a reset, which may or may not have kept their files: half of the lines in a file.
    reset: Sequence[str]
    # On other branches: most of the whole commit, or of its branch.
    elsewhere: Sequence[str]


class Credit:
    def __init__(self, known: Sources, session: Session, target: Target) -> None:
        self._known, self._session, self._target = known, session, target
        self._clone = known.clone
        self._marks = cache(self._read_marks)

    def extend(self, found: Inheritance, suspects: Suspects, sources: Sequence[Source]) -> None:
        """Gives an origin to each path of the target that has none and carries nothing unrecorded."""
        left = {path: pair for path, pair in self._target.diff.items() if path not in found.origins}
        carried: dict[str, set[Origin | None]] = {path: set() for path in left}
        # What looked merely dirty at the start may have been reset out of an unrecorded commit.
        recorded = {step.path for source in found.used if source.receipt for step in source.steps}
        doubtful = {path: self._target.diff[path] for path in found.origins.keys() - recorded}
        for commit, paths in self._carried_commits(left | doubtful, suspects) if left or doubtful else ():
            origins, used = self._record_of(commit)
            for path in paths:
                if path in left:
                    carried[path].add(origins.get(path))
                elif path not in origins:
                    found.origins.pop(path, None)
            found.used += [source for source in used if source not in found.used]
        for source in sources if left else ():
            for step in self._carried_steps(source, left, sources):
                carried[step[0]].add(step[1])
                found.used += [] if source in found.used else [source]
        skipped = self._session.start.snapshot.skipped
        for path, origins_seen in carried.items():
            if None not in origins_seen:
                unseen = any(item.holds(path) for item in skipped)
                found.origins[path] = "mixed" if unseen else combine(["session", *filter(None, origins_seen)])

    def _carried_commits(self, left: Diff, suspects: Suspects) -> Iterable[tuple[str, list[str]]]:
        taken = self._taken(suspects.elsewhere)
        for commit in dict.fromkeys([*suspects.rewritten, *suspects.reset, *suspects.elsewhere]):
            theirs = self._clone.trees.change(commit)
            any_line = commit in suspects.rewritten or commit in taken
            paths = [
                path
                for path, pair in left.items()
                for other in self._counterparts(path, pair, theirs, any_line)
                if self._same_file(pair, other)
                or ((any_line or commit in suspects.reset) and self._shares(pair, other, any_line))
            ]
            if paths:
                yield commit, paths

    def _counterparts(self, path: str, pair: Pair, theirs: Diff, renamed: bool) -> list[Pair]:
        """Their change to this path; or, in a rewrite, to paths that have since been renamed."""
        if path in theirs:
            return [theirs[path]]
        trees, tree = self._clone.trees, self._target.tree
        return [
            other
            for name, other in theirs.items()
            if renamed and other[1] and pair[1] and not trees.file(tree, name)
        ]

    def _taken(self, commits: Sequence[str]) -> set[str]:
        objects, trees, history = self._clone.objects, self._clone.trees, self._clone.history
        taken: set[str] = set()
        for commit in commits:
            own = trees.change(commit)
            if commit in taken or not self._overlaps(own):
                continue
            base = history.merge_base(commit, self._target.parent)
            if self._mostly(trees.diff(objects.tree_of(base), objects.tree_of(commit))):
                taken |= {other for other in commits if history.contains(commit, other)}
            elif self._mostly(own):
                taken.add(commit)
        return taken

    def _overlaps(self, theirs: Diff) -> bool:
        return 2 * len(theirs.keys() & self._target.diff.keys()) >= len(theirs) > 0

    def _mostly(self, theirs: Diff) -> bool:
        if not self._overlaps(theirs):
            return False
        ours = self._target.diff
        shared = sum(
            len(self._telling(theirs[path]) & self._marks(ours[path])) for path in theirs.keys() & ours.keys()
        )
        return 2 * shared > sum(len(self._telling(pair)) for pair in theirs.values())

    def _record_of(self, commit: str) -> tuple[dict[str, Origin], list[Source]]:
        if source := self._known.of_commit(commit, self._target):
            return {step.path: step.origin for step in source.steps}, [source]
        found = Heir(self._known, Target.of(self._clone.trees, commit)).by_search()
        return (found.origins, found.used) if found else ({}, [])

    def _carried_steps(
        self, source: Source, left: Diff, sources: Sequence[Source]
    ) -> Iterable[tuple[str, Origin]]:
        """For what was dirty, stashed or stopped before the session."""
        dirty = self._session.start.snapshot.changes
        stash = source.receipt is None and {step.path: (step.old, step.new) for step in source.steps} != dirty
        if stash and not self._mostly({step.path: (step.old, step.new) for step in source.steps}):
            return
        for step in source.steps:
            if step.path not in left:
                continue
            pair, other = left[step.path], (step.old, step.new)
            if source.receipt is None:
                # Dirty, but an earlier session's stopped patch says whose it is.
                links = [
                    (s, known) for s in sources if s.stopped for known in s.steps if known.path == step.path
                ]
                if any((span[0][1].old, span[-1][1].new) == other for span in spans(links)):
                    continue
            was_there = dirty.get(step.path, (None, None))[0] == pair[0] and step.path in dirty and not stash
            overwritten = was_there and self._clone.replay.apply(*other, pair[1]) is CONFLICT
            if overwritten or self._shares(pair, other, any_line=was_there):
                yield step.path, step.origin

    @staticmethod
    def _same_file(ours: Pair, theirs: Pair) -> bool:
        return ours[1] is not None and ours[1] == theirs[1] and ours[1].id != EMPTY_BLOB

    def _shares(self, ours: Pair, theirs: Pair, any_line: bool) -> bool:
        if self._clone.replay.contains(*theirs, ours[0]):
            return False
        marks = self._marks(theirs) if any_line else self._telling(theirs)
        shared = len(marks & self._marks(ours))
        return shared > 0 and (any_line or 2 * shared >= min(len(marks), len(self._telling(ours))))

    def _telling(self, pair: Pair) -> frozenset[bytes]:
        """Two unrelated edits of a line both remove it, so removals count only where nothing was added."""
        marks = self._marks(pair)
        return frozenset(mark for mark in marks if not mark.startswith(b"-")) or marks

    def _read_marks(self, pair: Pair) -> frozenset[bytes]:
        """What a change does, in a form that survives a move to another base."""
        old, new = pair
        marks = {b"mode " + new.mode.encode()} if old and new and old.mode != new.mode else set()
        before, after = text(self._clone.objects, old), text(self._clone.objects, new)
        if before is None or after is None:
            return frozenset(marks | {b"id " + (new.id.encode() if new else b"")})
        added, removed = set(), set()
        old_lines, new_lines = merge.lines(before), merge.lines(after)
        for hunk in merge.hunks(before, after):
            added |= {b"+" + line for line in new_lines[hunk.new.start : hunk.new.stop]}
            # A replaced line is gone either way; only a pure deletion is work of its own.
            removed |= (
                set() if hunk.new else {b"-" + line for line in old_lines[hunk.old.start : hunk.old.stop]}
            )
        lines = added | removed
        wordy = {line for line in lines if line[1:].strip(b" \t\r\n{}()[];,\"'#/*-=")}
        return frozenset(marks | (wordy or lines) or {b"created" if new else b"deleted"})
