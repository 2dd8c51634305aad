"""Who wrote each line that a commit adds: by the session's snapshots, or by the receipts it came from."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.patch import PRE_EXISTING, UNKNOWN, Author, Change, Patch, Version
from git_receipt.git import merge, staged
from git_receipt.match import lines
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.lines import Labels
from git_receipt.record.sealing.sources import Source
from git_receipt.record.session import Session, worktree_dir
from git_receipt.record.timeline import Moment, Timeline


class State(NamedTuple):
    version: Version | None
    author: Author | None
    in_turn: bool


class FileHistory:
    """The versions that the session saw a file take on its way into the target."""

    def __init__(self, clone: Clone, session: Session, target: Target) -> None:
        self._clone, self._session, self._target = clone, session, target
        self._timeline = Timeline(session)
        self._unread, self._read = self._timeline.backwards(), list[tuple[int, Moment]]()
        self._tally = session.tally
        clone.objects.borrow(session.objects)

    def _moments(self) -> Iterator[tuple[int, Moment]]:
        yield from self._read.copy()
        for moment in self._unread:
            self._read.append(moment)
            yield moment

    @cached_property
    def _now(self) -> tuple[Author, bool]:
        turns = list(self._timeline.turns().values())
        return self._timeline.author(turns) if self._tally.moments else UNKNOWN, bool(
            turns
        ) or self._tally.lost_track

    @cached_property
    def _staged(self) -> dict[str, Version | None]:
        """As the pre-commit hook found the index, before any formatter ran."""
        path = worktree_dir(self._session.repo) / "staged-in-turn"
        head, _, raw = path.read_bytes().partition(b"\n") if path.exists() else (b"-", b"", b"")
        parents = (
            self._clone.objects.commit(head.decode()).parents
            if len(head) == 40 and self._clone.objects.is_commit(head.decode())
            else ()
        )
        return (
            staged.parse(raw)
            if self._target.commit and self._target.parent in (head.decode() or None, *parents[:1])
            else {}
        )

    def states(self, path: str) -> list[State]:
        """Oldest first."""
        target, (parent, landed) = self._target, self._target.diff[path]
        found, last = [], State(landed, *self._now)
        for number, moment in self._moments():
            changes = moment.snapshot.changes
            if target.commit and self._clone.history.contains(moment.snapshot.head, target.commit):
                # Sealed late: the commit was made in the time that this moment closed.
                last = State(landed, moment.author, moment.in_turn)
                continue
            found.append(
                State(changes[path][1] if path in changes else parent, moment.author, moment.in_turn)
            )
            if number < self._tally.moments_sealed and path not in changes:
                break
        else:
            dirty = self._session.start.snapshot.changes.get(path)
            found += [State(dirty[1], PRE_EXISTING, False)] if dirty else []
        ending = (
            [last._replace(version=self._staged[path]), State(landed, UNKNOWN, False)]
            if path in self._staged
            else [last]
        )
        return [State(parent, None, False), *reversed(found), *ending]

    def changed_in_turn(self) -> bool:
        pairs = ((path, *pair) for path in self._target.diff for pair in pairwise(self.states(path)))
        return any(
            new.in_turn and new.version not in (old.version, self._target.diff[path][0])
            for path, old, new in pairs
        )

    def labels(self, path: str) -> Labels:
        labels: Labels = []
        # A line that comes back, as from a stash, is still its first author's.
        first: dict[bytes, Author] = {}
        before = b""
        for version, group in groupby(self.states(path), lambda state: state.version):
            author, text = next(group).author, lines.text(self._clone.objects, version)
            if text is None:
                before, labels = b"", []
                continue
            written = set(merge.lines(before))
            labels = lines.carry(before, labels, text, author)
            for number, line in enumerate(merge.lines(text)):
                if (label := labels[number]) and line not in written and len(line.strip()) > 3:
                    labels[number] = first.setdefault(line, label)
            before = text
        return labels


def _inherited(
    clone: Clone, sources: Sequence[Source], target: Target, path: str, text: bytes
) -> Iterator[Labels]:
    for source in sources:
        moved = (
            [c for c in source.whole.values() if c.new and not clone.trees.file(target.tree, c.path)]
            if path not in source.whole
            else []
        )
        for change in [source.whole[path]] if path in source.whole else moved[:20]:
            if source.receipt and change.hunks and (recorded := lines.text(clone.objects, change.new)):
                yield lines.carry(recorded, lines.after(change, source.receipt.patch.authors, []), text)


def attributed(
    clone: Clone, patch: Patch, target: Target, sources: Sequence[Source], session: Session | None
) -> Patch:
    history = FileHistory(clone, session, target) if session else None
    watched = session is not None and session.tally.moments > 0
    authors: dict[Author, int] = {}

    def with_hunks(change: Change) -> Change:
        before, text = lines.text(clone.objects, change.old), lines.text(clone.objects, change.new)
        if before is None or text is None:
            return change
        layers = list(_inherited(clone, sources, target, change.path, text))
        if history and session and (watched or change.path in session.start.snapshot.changes):
            layers.append(history.labels(change.path))
        otherwise = PRE_EXISTING if change.origin == "pre-existing" else UNKNOWN

        def author(line: int) -> Author:
            return next(
                (label for layer in layers if line < len(layer) and (label := layer[line])), otherwise
            )

        hunks = []
        for hunk in merge.hunks(before, text):
            start, removed = hunk.old.start, len(hunk.old)
            runs = [(who, len(list(group))) for who, group in groupby(hunk.new, author)] if layers else []
            for who, count in runs or [(otherwise, len(hunk.new))]:
                hunks.append((start, removed, count, authors.setdefault(who, len(authors))))
                start, removed = hunk.old.stop, 0
        return replace(change, hunks=tuple(hunks))

    changes = tuple(map(with_hunks, patch.changes))
    return replace(patch, changes=changes, authors=tuple(authors))
