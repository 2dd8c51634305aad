from collections.abc import Sequence

from git_receipt.cli.output import warn
from git_receipt.git import staged
from git_receipt.git.repo import Repo
from git_receipt.record import stopped
from git_receipt.record.session import Session
from git_receipt.report.text import some


def run(repo: Repo, args: Sequence[str]) -> bool:
    patch = None if Session.current(repo) else stopped.awaiting(repo)
    if patch is None or patch.merging or (repo.git_dir / "MERGE_HEAD").exists():
        return True
    changes = staged.changes(repo)
    recorded = {step.path: step.new for step in patch.steps}
    # The usual case needs no merge, and so no libgit2.
    if patch.unsettled.isdisjoint(changes) or (
        changes.items() <= recorded.items() and patch.unsettled <= changes.keys()
    ):
        return True
    from git_receipt.match.clone import Clone
    from git_receipt.match.compare import Target
    from git_receipt.record.sealing.inherit import Heir
    from git_receipt.record.sealing.sources import Sources

    clone, head = Clone(repo), repo.resolve("HEAD")
    known = Sources(clone)
    target = Target.above(clone.trees, head, clone.trees.edit(clone.objects.tree_of(head), changes))
    found = Heir(known, target).inherit(
        [known.of_stopped(other) for other in reversed(stopped.pending(repo))]
    )
    unrecorded = sorted(target.diff.keys() - found.origins.keys())
    unstaged = sorted(
        {step.path for steps in found.unmet.values() for step in steps} | (patch.unsettled - changes.keys())
    )
    if unrecorded:
        warn(f"staged, but not as the stopped session left them: {some(unrecorded)}")
    if unstaged:
        warn(f"recorded, but not all staged: {some(unstaged)}; the receipt holds once the rest is committed")
    # Part of the patch may be the first commit of several.
    return not unrecorded
