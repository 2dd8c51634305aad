"""The stash, and which files have work that no commit holds."""

import os
from collections.abc import Collection

from git_receipt.evidence import paths
from git_receipt.evidence.patch import Diff
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.git.repo import Repo
from git_receipt.git.trees import Trees

# Past this many paths, one scan of the whole worktree is quicker than matching each.
_PATHSPECS = 200


def change(trees: Trees, stash: str) -> Diff:
    """What a stash holds, its untracked files included."""
    untracked = trees.objects.commit(stash).parents[2:]
    added = trees.diff(EMPTY_TREE, trees.objects.tree_of(untracked[0])) if untracked else {}
    return trees.change(stash) | added


def stashed_paths(trees: Trees, since: float = 0) -> set[str]:
    """The paths that are in a stash made at or after that time."""
    objects = trees.objects
    recent = (stash for stash in objects.repo.stashes() if objects.commit(stash).time >= int(since))
    return {path for stash in recent for path in change(trees, stash)}


def dirty_paths(repo: Repo, among: Collection[str]) -> set[str]:
    """Those of these paths that differ from HEAD in the worktree or the index."""
    # The pre-commit framework puts unstaged changes out of sight while it runs a hook.
    if not among or "PRE_COMMIT" in os.environ:
        return set(among)
    names = (
        [f":(literal){os.fsdecode(paths.to_bytes(path))}" for path in among]
        if len(among) <= _PATHSPECS
        else []
    )
    rows = repo.run("status", "--porcelain", "-z", "-uall", "--no-renames", "--", *names).split(b"\0")
    return {paths.from_bytes(row[3:]) for row in rows}.intersection(among)
