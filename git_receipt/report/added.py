"""The lines that a commit adds: those for which `git blame` would name it."""

from collections.abc import Iterator
from typing import NamedTuple

from git_receipt.evidence import paths
from git_receipt.evidence.patch import Diff, Version
from git_receipt.git import merge
from git_receipt.match import lines
from git_receipt.match.clone import Clone


class Added(NamedTuple):
    """What one commit adds."""

    # For each text file, the numbers of its new lines, counted from 1.
    lines: dict[str, set[int]]
    # Each: a file's path in a parent, and its path in the commit.
    renames: set[tuple[str, str]]


def of(clone: Clone, commit: str) -> Added:
    """The lines that no parent has, under any name. Raises MissingObject if the clone cannot tell."""
    objects = clone.objects
    tree = objects.tree_of(commit)
    parents = [objects.tree_of(parent) for parent in objects.commit(commit).parents or [None]]
    diffs = [clone.trees.diff(parent, tree) for parent in parents]
    changed = [path for path, (_, new) in diffs[0].items() if new and all(path in diff for diff in diffs)]
    found, renames = dict[str, set[int]](), set[tuple[str, str]]()
    for parent, diff in zip(parents, diffs, strict=True):
        _require_files(clone, diff)
        sources = _renamed_from(clone, parent, tree, diff)
        renames.update((old, new) for new, old in sources.items())
        for path in changed:
            numbers = set(_new_lines(clone, diff[sources.get(path, path)][0], diff[path][1]))
            found[path] = found.get(path, numbers) & numbers
    return Added({path: numbers for path, numbers in found.items() if numbers}, renames)


def _require_files(clone: Clone, diff: Diff) -> None:
    """A version that is absent would otherwise pass for a binary file, which has no lines."""
    wanted = [version.id for pair in diff.values() for version in pair if version and version.is_file]
    clone.objects.prefetch(wanted)
    for oid in wanted:
        clone.objects.size(oid)


def _new_lines(clone: Clone, old: Version | None, new: Version | None) -> Iterator[int]:
    if old and new and old.id == new.id:
        return
    if text := lines.text(clone.objects, new):
        for hunk in merge.hunks(lines.text(clone.objects, old) or b"", text):
            yield from range(hunk.new.start + 1, hunk.new.stop + 1)


def _renamed_from(clone: Clone, parent: str, tree: str, diff: Diff) -> dict[str, str]:
    """For each new file that git takes for a rename, the deleted file that it was."""
    deleted = {path for path, (_, new) in diff.items() if new is None}
    if not deleted or all(old for old, _ in diff.values()):
        return {}
    sources = {}
    # Blame follows a deleted file into every new file that is like it, and only -C lists more than one.
    # But -C may prefer a file that still exists, which blame never does.
    for detect in ("-C", "-M"):
        options = "-r -z -l0 --name-status --diff-filter=RC".split()
        fields = clone.repo.run("diff-tree", detect, *options, parent, tree).split(b"\0")
        for old, new in zip(fields[1::3], fields[2::3], strict=True):
            if paths.from_bytes(old) in deleted:
                sources[paths.from_bytes(new)] = paths.from_bytes(old)
    return sources
