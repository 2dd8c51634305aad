"""A patch as text, for people to read. The text is never evidence, but it can be held against the trees."""

import os
import tempfile
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import private_git


def render(repo: Repo, old_tree: str, new_tree: str) -> bytes:
    """The change between two trees, as a patch that `git apply` takes."""
    options = "-p --binary --full-index --no-renames --no-ext-diff --no-textconv".split()
    return repo.run("diff-tree", *options, old_tree, new_tree)


def leads_to(repo: Repo, old_tree: str, patch: bytes, new_tree: str) -> bool:
    """By applying it, since two gits can write one change differently."""
    # Git would pass over any words before the first file.
    if patch and not patch.startswith(b"diff --git "):
        return False
    with tempfile.TemporaryDirectory() as folder, private_git(repo, Path(folder)) as git:
        git(f"read-tree {old_tree}").output()
        code, _, _ = git(
            "-c apply.ignoreWhitespace=no apply --cached --allow-empty --whitespace=nowarn"
        ).finish(patch)
        return not code and os.fsdecode(git("write-tree --missing-ok").output()).strip() == new_tree
