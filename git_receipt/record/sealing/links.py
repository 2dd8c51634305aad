"""The one kind of fetched commit that gets a receipt: what a forge did to this person's own open branch.

"Update branch" merges the base in, or rebases onto it. New work on top could not be followed through a squash if
that commit had no receipt. Merges that others made on a shared branch are never signed.
"""

from collections.abc import Sequence

from git_receipt.git.reflog import Reflog
from git_receipt.record.progress import Made
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.records import Records


def under(records: Records, lineage: Lineage, tip: str | None) -> list[Made]:
    """Such commits at or under `tip`, oldest first. Each still gets a receipt only if recorded work is beneath it."""
    clone, repo = records.clone, records.clone.repo
    if tip is None or repo.branch is None or records.about(tip, "change") or lineage.fork(tip) == tip:
        return []
    copies = [f"{remote}/{repo.branch}" for remote in repo.remotes]
    not_elsewhere = ("--not", *(f"--exclude={name}" for name in copies), "--remotes")
    only_here = clone.history.between([tip], [lineage.default], *not_elsewhere)
    unpushed = clone.history.between([tip], [], "--not", "--remotes") if only_here else []
    fetched = set(only_here) - set(unpushed)

    found: list[Made] = []
    commit = clone.objects.commit(tip)
    while commit.id in fetched and not records.about(commit.id, "change"):
        if len(commit.parents) == 1:
            if f"<{repo.email}>".encode(errors="replace") in commit.author:
                found.insert(0, Made(commit.id, is_unreported=True))
        elif lineage.fork(commit.parents[1]) == commit.parents[1] or (
            _brings_a_base(records, lineage, commit.parents, fetched)
            and _began_here(records, lineage, copies)
        ):
            found.insert(0, Made(commit.id))
        else:
            return []
        commit = clone.objects.commit(commit.parents[0])
    return found


def _brings_a_base(records: Records, lineage: Lineage, parents: Sequence[str], fetched: set[str]) -> bool:
    """Whether the merge brings another branch of the remote, or more of the default one than this clone has fetched."""
    common = records.clone.history.merge_base(parents[0], parents[1])
    return parents[1] not in fetched or lineage.fork(common) == common


def _began_here(records: Records, lineage: Lineage, copies: list[str]) -> bool:
    """Whether the remote's copy of the branch began as a push of this person's own work."""
    for name in copies:
        for first in Reflog(records.clone.repo, f"refs/remotes/{name}").since(())[:1]:
            is_own = any(map(records.is_own, records.about(first.commit, "change")))
            if first.message == "update by push" and is_own and lineage.fork(first.commit) != first.commit:
                return True
    return False
