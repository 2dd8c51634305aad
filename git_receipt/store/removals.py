"""Finds the states of a log from just before a commit removed or overwrote something in it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from git_receipt.git.objects import Objects
from git_receipt.git.repo import Repo
from git_receipt.store import checksum, files

# A log has this many levels, and fewer folders than this. A change past either counts as a removal, which loses nothing.
_LEVELS = 4
_FOLDERS = 2_000


class Removals(NamedTuple):
    """What the history of a log holds, as far back from `tip` as this clone has it."""

    tip: str
    # The trees that a later commit took something from.
    trees: tuple[str, ...]
    # False if a shallow boundary hides part of the history.
    whole: bool


def find(objects: Objects, tip: str, known: Removals | None = None) -> Removals:
    """Walks the history of `tip`, or only the part that is newer than `known`."""
    repo = objects.repo
    if known and not (known.whole and objects.is_commit(known.tip)):
        known = None
    if known and known.tip == tip:
        return known
    commits = repo.lines("rev-list", tip, *([f"^{known.tip}"] if known else []), "--")
    parents = {parent for commit in commits for parent in objects.commit(commit).parents}
    if known and known.tip not in parents:
        # The log was rewritten, as `forget` does, so what was known of it no longer applies.
        return find(objects, tip)
    # A merge is compared with each parent, so it cannot drop one side unseen.
    steps = [
        (objects.tree_of(parent), objects.tree_of(commit))
        for commit in commits
        for parent in objects.commit(commit).parents
        if objects.has(parent)
    ]
    trees = [*(known.trees if known else ()), *_reduced(objects.repo, steps)]
    boundary = (repo.common_dir / "shallow").read_text().split() if repo.shallow else []
    whole = not any(objects.commit(commit).parents for commit in set(boundary).intersection(commits))
    return Removals(tip, tuple(dict.fromkeys(trees)), whole)


def _reduced(repo: Repo, steps: list[tuple[str, str]]) -> list[str]:
    """The first tree of each pair in which the second lacks something, or has it changed.

    It compares one level at a time, and never enters a new folder: a few small trees can stand for billions of paths.
    """
    pending = {step: {step[0]} for step in steps}
    found: set[str] = set()
    for _ in range(_LEVELS):
        if not pending or len(pending) > _FOLDERS * len(steps):
            break
        below: dict[tuple[str, str], set[str]] = {}
        tops: set[str] = set()
        script = "".join(f"{old} {new}\n" for old, new in pending)
        for row in repo.lines("diff-tree", "--stdin", "--no-renames", "--diff-filter=DMT", stdin=script):
            words = row.split(" ", 4)
            if not row.startswith(":"):
                tops = pending[words[0], words[1]]
            elif words[:2] == [":040000", "040000"]:
                below.setdefault((words[2], words[3]), set()).update(tops)
            else:
                found |= tops
        pending = below
    found.update(*pending.values())
    return [old for old, _ in steps if old in found]


def of_logs(objects: Objects, tips: Mapping[str, str]) -> dict[str, Removals]:
    """The removals of each ref. A cache keeps the cost to the commits that are new since the last call."""
    path = objects.repo.cache_dir / "removals.cache"
    try:
        cached = msgspec.json.decode(checksum.checked(path.read_bytes()), type=dict[str, Removals])
    except (OSError, ValueError):
        cached = {}
    found = {ref: find(objects, tip, cached.get(ref)) for ref, tip in tips.items()}
    if found != cached:
        # A read-only clone walks the logs again next time.
        with suppress(OSError):
            files.write(path, checksum.added(msgspec.json.encode(found)))
    return found
