"""The receipt of a merge, which lets a branch's file versions be followed across it after a squash."""

from collections.abc import Mapping, Sequence

from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import Edit, Merge, Origin, Patch, Resolution
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.merges import resolved_by_hand
from git_receipt.record.sealing import write
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.sources import Source


def own_side(lineage: Lineage, parents: Sequence[str], kind: Kind) -> str:
    """The parent whose work the merge brings. The other has more of upstream, which no receipt need explain."""
    first, second = parents[:2]
    if lineage.fork(second) == second:
        return first
    if lineage.fork(first) == first:
        return second
    _, first_is_ahead = lineage.start(first, second, kind)
    if not first_is_ahead:
        return first
    start, second_is_ahead = lineage.start(second, first, kind)
    return first if second_is_ahead or start == second else second


def resolved(
    clone: Clone, commit: str, sources: Sequence[Source], otherwise: Origin | None
) -> dict[str, Origin | None]:
    """The origin of each path that differs from the automatic merge. `otherwise` is for those that no source has."""
    tree, trees = clone.objects.tree_of(commit), clone.trees
    first_parent = clone.objects.tree_of(clone.objects.commit(commit).parent)
    origins = {}
    for path in resolved_by_hand(clone, commit):
        version = trees.file(tree, path)
        origins[path] = otherwise
        for source in sources:
            steps = [step for step in source.steps if step.path == path]
            if source.stopped and (steps[-1].new if steps else trees.file(first_parent, path)) == version:
                origins[path] = steps[-1].origin if steps else "session"
            # An amended merge keeps the standing of each path that the amendment left alone.
            elif (
                source.commit and steps and trees.file(clone.objects.tree_of(source.commit), path) == version
            ):
                origins[path] = steps[-1].origin
    return origins


def patch_of(
    clone: Clone, lineage: Lineage, commit: str, origins: Mapping[str, Origin | None], kind: Kind = "change"
) -> tuple[Target, Patch]:
    """The merge as a change on top of the parent that is not the branch's own."""
    parents, objects = clone.objects.commit(commit).parents, clone.objects
    own = own_side(lineage, parents, kind)
    onto = parents[1] if own == parents[0] else parents[0]
    target = Target.above(clone.trees, onto, objects.tree_of(commit))._replace(commit=commit)
    # Where both parents merged upstream they have two merge bases, and a run can begin at only one.
    start, _ = lineage.start(own, onto, kind)
    brings = clone.trees.diff(objects.tree_of(clone.history.merge_base(start, onto)), objects.tree_of(own))
    # An octopus brings more than one branch, so no run can cross it.
    unproved: dict[str, Origin | None] = dict.fromkeys(target.diff if len(parents) > 2 else ())
    merge = Merge(
        own,
        lineage.previous(own, lineage.fork(own), kind),
        tuple(Edit(path, *pair) for path, pair in brings.items()),
        tuple(Resolution(path, origin) for path, origin in sorted({**unproved, **origins}.items())),
    )
    return target, Patch(write.changes(clone, target, dict.fromkeys(target.diff, "merged")), merge=merge)
