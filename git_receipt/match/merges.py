"""Where a merge commit differs from the automatic merge of its parents."""

from git_receipt.evidence.patch import Difference, difference
from git_receipt.git import merge
from git_receipt.match.clone import Clone


def resolved_by_hand(clone: Clone, commit: str) -> dict[str, Difference]:
    """The paths that conflicted, or that the merge commit has otherwise than git would have merged them."""
    parsed = clone.objects.commit(commit)
    base = clone.history.merge_base(*parsed.parents[:2])

    def differences(patience: bool) -> dict[str, Difference]:
        merged = merge.merge_commits(clone.trees, parsed.parents, base, patience)
        found = {path: difference(*pair) for path, pair in clone.trees.diff(merged.tree, parsed.tree).items()}
        return found | dict.fromkeys(merged.conflicts, "modified")

    found = differences(patience=False)
    # Git's merge can place a hunk where libgit2's default does not.
    again = differences(patience=True) if found else {}
    return {path: how for path, how in found.items() if path in again}
