"""Before a commit: how what is staged differs from the stopped patch that is waiting for it."""

from typing import NamedTuple

from git_receipt.git import staged
from git_receipt.git.repo import Repo
from git_receipt.record import stopped
from git_receipt.record.session import Session


class Mismatch(NamedTuple):
    """Paths that are staged and not as the patch has them, and paths of the patch that are not all staged."""

    unrecorded: list[str]
    unstaged: list[str]


def mismatch(repo: Repo) -> Mismatch:
    """Empty if no patch is waiting, or if the commit has nothing to do with it."""
    patch = None if Session.started(repo) else stopped.awaiting(repo)
    if patch is None or patch.merging or (repo.git_dir / "MERGE_HEAD").exists():
        return Mismatch([], [])
    changes = staged.changes(repo)
    recorded = {step.path: step.new for step in patch.steps}
    # The usual case needs no merge, and so no libgit2.
    if patch.unsettled.isdisjoint(changes) or (
        changes.items() <= recorded.items() and patch.unsettled <= changes.keys()
    ):
        return Mismatch([], [])

    from git_receipt.match.clone import Clone
    from git_receipt.match.compare import Target
    from git_receipt.record.sealing import cover, sources
    from git_receipt.record.sealing.records import Records

    clone, head = Clone(repo), repo.resolve("HEAD")
    target = Target.above(clone.trees, head, clone.trees.edit(clone.objects.tree_of(head), changes))
    made_from = [sources.of_stopped(Records(clone), patch)]
    covered = cover.cover(clone, target, made_from, None, by_git_alone=False)
    unrecorded = {
        path
        for path in target.diff.keys() - covered.origins.keys()
        if not any(s.holds(path) for s in patch.skipped)
    }
    unstaged = {step.path for step in cover.lacking(clone, target, made_from, covered, [])} - unrecorded
    return Mismatch(sorted(unrecorded), sorted(unstaged))
