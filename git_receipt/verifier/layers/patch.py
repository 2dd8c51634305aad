"""Layer 5: the commit holds the recorded change, and nothing else."""

from collections.abc import Iterable, Mapping

from git_receipt.evidence.patch import Difference, Origin, difference
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.store.withheld import Withheld
from git_receipt.verifier.candidates import Candidate
from git_receipt.verifier.layers import BLOCKED
from git_receipt.verifier.result import PatchLayer


def check(repo: Repo, candidate: Candidate) -> tuple[PatchLayer, dict[str, Origin]]:
    """The layer, and the origin of each path that the receipts account for."""
    receipts, match, resolved = candidate.receipts, candidate.match, candidate.resolved
    if resolved is not None:
        # A merge needs a record only of what differs from the automatic merge.
        recorded = resolutions(receipts[0]) if receipts else {}
        unrecorded = {path: how for path, how in resolved.items() if path not in recorded}
        origins = {path: origin for path, origin in recorded.items() if path in resolved}
        return _layer(unrecorded, reason="changed" if receipts else "no-receipt"), origins
    if match:
        named, unnamed = left_out(repo, receipts)
        matched, tainted = match.comparison.matched, match.run.tainted
        origins = {path: change.origin for path, change in matched.items() if path not in tainted}
        return _layer(match.differing | named, unnamed), origins
    if receipts:
        return PatchLayer("skip", BLOCKED), {}
    if not candidate.target.diff:
        return PatchLayer("fail", "no-receipt", "it has no receipt"), {}
    differing = {path: difference(*pair) for path, pair in candidate.target.diff.items()}
    return _layer(differing, reason="no-receipt"), {}


def _layer(differing: Mapping[str, Difference], unnamed: int = 0, reason: str = "changed") -> PatchLayer:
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
            if not names:
                unnamed += unmet.unnamed or int(not unmet.named)
    return named, unnamed


def resolutions(receipt: Receipt) -> dict[str, Origin]:
    """The origin of each path that a merge's receipt records as resolved by hand."""
    merge = receipt.patch.merge
    return {r.path: r.origin for r in merge.resolved if r.origin} if merge else {}
