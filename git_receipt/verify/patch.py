"""Layer 5: the commit holds the recorded change, and nothing else."""

from collections.abc import Iterable, Mapping

from git_receipt.evidence.patch import Difference, Origin
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.store.withheld import Withheld
from git_receipt.verify.result import PatchLayer


def layer(differing: Mapping[str, Difference], unnamed: int = 0, reason: str = "changed") -> PatchLayer:
    if not differing and not unnamed:
        return PatchLayer("pass")
    added, removed, modified = (
        tuple(sorted(path for path, how in differing.items() if how == kind))
        for kind in ("added", "removed", "modified")
    )
    detail = "the files differ from the record" if reason == "changed" else "no receipt covers these files"
    return PatchLayer("fail", reason, detail, added, removed, modified, unnamed)


def left_out(repo: Repo, receipts: Iterable[Receipt]) -> tuple[dict[str, Difference], int]:
    """Recorded files that never reached history. Only the recording machine knows their names."""
    named: dict[str, Difference] = {}
    unnamed = 0
    for receipt in receipts:
        if unmet := receipt.patch.unmet:
            found = (
                Withheld(repo, session.id).content(unmet.detail) for session in receipt.manifest.sessions
            )
            names = next((content for content in found if isinstance(content, list)), [])
            named |= dict.fromkeys(map(str, names), "removed")
            # A receipt that admits a difference fails even if it lists none.
            unnamed += 0 if names else unmet.unnamed or int(not unmet.named)
    return named, unnamed


def resolutions(receipt: Receipt) -> dict[str, Origin]:
    merge = receipt.patch.merge
    return {r.path: r.origin for r in merge.resolved if r.origin} if merge else {}
