"""Decides whose receipts go with a push: those of its commits, and no others."""

from collections.abc import Sequence

from git_receipt.match.clone import Clone
from git_receipt.store import layout, marks, notes
from git_receipt.store.sync import Sync


def new_commits(clone: Clone, tips: Sequence[str], remote: str, known: Sequence[str]) -> list[str]:
    """Those that the remote is not known to have, parents first."""
    hidden = ("--not", f"--remotes={remote}") if remote in clone.repo.remotes else ()
    return clone.history.between(tips, known, *hidden)


def commits_for(clone: Clone, tips: Sequence[str], new: Sequence[str]) -> list[str]:
    """The new commits, and earlier ones whose receipts have yet to go."""
    return list(dict.fromkeys([*marks.UNPUBLISHED.under(clone.repo, tips), *new]))


def all_commits_for(sync: Sync, tips: Sequence[str]) -> list[str]:
    """Every commit under `tips` with a note that the remote lacks, whoever signed it."""
    store = sync.store
    noted = notes.changed(store.trees, store.tree(sync.notes), store.tree(layout.NOTES))
    return list(
        dict.fromkeys([*marks.UNPUBLISHED.under(store.repo, tips), *marks.reachable(store.repo, noted, tips)])
    )
