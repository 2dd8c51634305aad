"""Finds the pushes that ran no hook, by the tracking refs that they moved."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from git_receipt.git.repo import Process, Repo

# Reflog entries read beyond one for each moved ref. A push behind more than these is taken for a fetch.
_EXTRA_ENTRIES = 500


class Moved(NamedTuple):
    """A tracking ref that a push has moved. A new one has no `old`."""

    ref: str
    old: str | None
    new: str


def start_listing(repo: Repo) -> Process:
    """Starts a git that lists the tracking refs."""
    return repo.start("for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes")


def between(repo: Repo, before: bytes, after: bytes) -> Iterator[Moved]:
    """The refs that a push, and not only a fetch, has moved from one such listing to a later one."""
    old, new = _tips(before), _tips(after)
    moved = {ref for ref, tip in new.items() if old.get(ref) != tip}
    if not moved:
        return
    if not repo.flag("core.logallrefupdates", default=True):
        yield from (Moved(ref, old.get(ref), new[ref]) for ref in moved)
        return
    options = ("-g", f"-n{len(moved) + _EXTRA_ENTRIES}", "--no-show-signature", "--format=%gD %H %gs")
    for row in repo.lines("log", *options, "--stdin", stdin="".join(f"{ref}\n" for ref in moved)):
        selector, commit, message = row.split(" ", 2)
        ref = selector.rpartition("@{")[0]
        if ref in moved and commit == old.get(ref):
            moved.remove(ref)
        elif ref in moved and message == "update by push":
            moved.remove(ref)
            yield Moved(ref, old.get(ref), commit)


def _tips(listing: bytes) -> dict[str, str]:
    return {row[:-41]: row[-40:] for row in os.fsdecode(listing).split("\n")[:-1]}
