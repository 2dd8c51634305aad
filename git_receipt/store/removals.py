"""Finds the states of a log from just before a commit removed or overwrote something in it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec

from git_receipt.git.objects import Objects
from git_receipt.store import checksum, files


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
    # With -m a merge is compared with each parent, so it cannot drop one side unseen.
    options = "--stdin -m -r -s --no-renames --diff-filter=DMT".split()
    removing = repo.lines("diff-tree", *options, stdin="".join(f"{commit}\n" for commit in commits))
    before = [parent for commit in removing for parent in objects.commit(commit).parents]
    trees = [*(known.trees if known else ()), *map(objects.tree_of, before)]
    boundary = (repo.common_dir / "shallow").read_text().split() if repo.shallow else []
    whole = not any(objects.commit(commit).parents for commit in set(boundary).intersection(commits))
    return Removals(tip, tuple(dict.fromkeys(trees)), whole)


def of_logs(objects: Objects, tips: Mapping[str, str]) -> dict[str, Removals]:
    """The removals of each ref. A cache keeps the cost to the commits that are new since the last call."""
    path = files.state_dir(objects.repo) / "removals.cache"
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
