"""How near a gate's snapshot came to a commit."""

from git_receipt.errors import MissingObject, PastLimit
from git_receipt.evidence.manifest import Tested
from git_receipt.evidence.patch import Diff, Version
from git_receipt.git import merge
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.git.snapshot import Snapshot, is_untouched_since
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.replay import CONFLICT


def of_tree(clone: Clone, tree: str, head: str | None, target: Target) -> Tested:
    """`tree` was tested with `head` checked out."""
    if tree == target.tree:
        return "tree"
    trees = clone.trees
    if not target.diff:
        return "stale"
    try:
        base = clone.objects.tree_of(clone.history.merge_base(head, target.parent))
        upstream = trees.diff(base, target.parent_tree)
        renames = any(new is None for _, new in (*upstream.values(), *target.diff.values()))
        if not upstream or not (renames or trees.diff(tree, target.tree).keys() <= upstream.keys()):
            return "stale"
        # The commit has all that was tested, and adds nothing that was not.
        for start, whole, part in ((base, target.tree, tree), (target.parent_tree, tree, target.tree)):
            if merge.merge_trees(trees, start, whole, part) != (whole, frozenset()):
                return "stale"
    except (MissingObject, PastLimit):
        return "stale"
    return "change"


def of_snapshot(
    clone: Clone, snapshot: Snapshot, at: float, dirty: Diff, products: Diff, target: Target
) -> tuple[Tested, bool]:
    """Also whether the snapshot had extras: new files, or edits from before the session, left uncommitted."""
    trees, replay = clone.trees, clone.replay
    changes = snapshot.changes | snapshot.hidden
    edits: dict[str, Version | None] = {path: new for path, (_, new) in changes.items()}
    extras = any(
        trees.folder(target.tree, s.path.rstrip("/")) == EMPTY_TREE and not trees.file(target.tree, s.path)
        for s in snapshot.skipped
    )
    try:
        for path, (old, new) in changes.items():
            landed = trees.file(target.tree, path)
            if landed == new:
                continue
            if old is None and landed is None and path not in target.diff:
                edits[path], extras = None, True
            elif path in dirty and not replay.contains(*dirty[path], landed):
                without = replay.apply(dirty[path][1], dirty[path][0], new)
                if without is not CONFLICT:
                    edits[path], extras = without, True
        # A file that was too large to read was tested as it is, if it has not been touched since.
        for path, (_, new) in target.diff.items() if snapshot.skipped else ():
            is_unread = any(skipped.holds(path) for skipped in snapshot.skipped)
            if is_unread and is_untouched_since(clone.repo, path, at):
                edits[path] = new
        # What a gate writes as it runs cannot have been there to be tested.
        edits |= {
            path: new for path, (_, new) in products.items() if new and trees.file(target.tree, path) == new
        }
        tree = trees.edit(clone.objects.tree_of(snapshot.head), edits)
    except (MissingObject, PastLimit):
        return "stale", False
    tested = of_tree(clone, tree, snapshot.head, target)
    return tested, extras and tested != "stale"
