"""Which of a commit's changes were there before the recording began: dirty, stashed or ignored."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_receipt.evidence.patch import Origin, Pair
from git_receipt.git import stashes
from git_receipt.git.objects import EMPTY_BLOB
from git_receipt.git.snapshot import file_info
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.replay import CONFLICT
from git_receipt.record.labels.book import Book
from git_receipt.record.sealing.sources import Source, takes_from
from git_receipt.record.session import Start


class Earlier(NamedTuple):
    """The origin of each path that has earlier work, and the paths whose earlier work is now all committed."""

    origins: dict[str, Origin]
    used_up: list[str]


def of(clone: Clone, book: Book, start: Start, target: Target, sources: Sequence[Source]) -> Earlier:
    """A file that was dirty only because a recorded change was uncommitted is that record's, and is left out."""
    recorded = {step.new for source in sources for step in source.steps if step.origin and step.new}
    new_files = {
        path: new.id for path, (old, new) in target.diff.items() if new and not old and new not in recorded
    }
    known = book.earlier({*target.diff, *(folder for path in new_files for folder in _folders(path))})
    origins: dict[str, Origin] = {}

    for stash in filter(clone.objects.is_commit, start.stashes):
        stashed = stashes.change(clone.trees, stash)
        for path in stashed.keys() & target.diff.keys():
            if takes_from(clone, stashed[path], target.diff[path]):
                origins[path] = _origin(clone, stashed[path], target.diff[path])

    used_up = []
    for path in known.keys() & target.diff.keys():
        (old, new), (parent, landed) = known[path], target.diff[path]
        if old == new or new in recorded or clone.replay.contains(old, new, parent):
            continue
        if not clone.replay.contains(new, old, landed):
            origins[path] = _origin(clone, (old, new), (parent, landed))
            if clone.replay.apply(old, new, landed) in (landed, CONFLICT):
                used_up.append(path)

    renamed = book.earlier_blobs(set(new_files.values()) - {EMPTY_BLOB})
    for path, blob in new_files.items():
        if blob in renamed:
            origins[path] = "pre-existing"
        elif any(known.get(name) == (None, None) for name in (path, *_folders(path))):
            # It was ignored, or too large to read, so only its time can tell whether it has changed.
            info = file_info(clone.repo, path) if clone.repo.top else None
            origins[path] = "pre-existing" if info and info.st_mtime <= start.began else "mixed"
    return Earlier(origins, used_up)


def _origin(clone: Clone, earlier: Pair, committed: Pair) -> Origin:
    return "pre-existing" if clone.replay.apply(*earlier, committed[0]) == committed[1] else "mixed"


def _folders(path: str) -> Iterator[str]:
    """Each folder above a path, as a snapshot names it. The top is the empty name."""
    yield ""
    yield from (path[: index + 1] for index, character in enumerate(path) if character == "/")
