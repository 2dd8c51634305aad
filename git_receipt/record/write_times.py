"""When source files were last written, as each observation finds. That orders edits against runs, whoever made them."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from git_receipt.checks import sources
from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Data
from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import file_info
from git_receipt.match.clone import Clone
from git_receipt.record.session import worktree_dir
from git_receipt.store import files

# Of one observation's files only so many are looked at, and only so many of the newest times are kept.
_FILES = 2_000
_TIMES = 500


class _Saved(Data, frozen=True):
    head: str | None = None
    times: tuple[str, ...] = ()


def _path(repo: Repo) -> Path:
    return worktree_dir(repo) / "write-times.json"


def note(clone: Clone, head: str | None, changed: Iterable[str]) -> None:
    """Notes the times of these files, which differ from the last observation, and of those that HEAD's move changed."""
    repo, objects = clone.repo, clone.objects
    before = files.load(_path(repo), _Saved) or _Saved(head)
    paths = dict.fromkeys(changed)
    if before.head != head and (before.head is None or objects.is_commit(before.head)):
        paths |= dict.fromkeys(clone.trees.diff(objects.tree_of(before.head), objects.tree_of(head)))
    found = (file_info(repo, path) for path in islice((p for p in paths if sources.is_source(p, "")), _FILES))
    # The time of the last change of any kind, since a move or a copy can keep an older time of modification.
    times = {*before.times, *(canonical.timestamp(info.st_ctime) for info in found if info)}
    after = _Saved(head, tuple(sorted(times)[-_TIMES:]))
    if after != before or not _path(repo).exists():
        files.save(_path(repo), after, sync=False)


def load(repo: Repo) -> tuple[str, ...]:
    """The times, oldest first."""
    return (files.load(_path(repo), _Saved) or _Saved()).times
