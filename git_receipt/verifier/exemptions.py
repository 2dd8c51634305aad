"""What `unrecorded = "allow"` and `exempt_paths` excuse, once no receipts cover a commit whole."""

from collections.abc import Sequence

from msgspec.structs import replace

from git_receipt.policy.model import Policy
from git_receipt.verifier.cover import Audit, Cover
from git_receipt.verifier.result import PatchLayer


def excuse(failures: Sequence[Cover], policy: Policy) -> Cover | None:
    """The cover that the policy lets stand, if any. `failures` has the nearest first."""
    for cover in failures:
        is_whole = cover.match is not None and cover.match.run.whole
        if cover.has_trusted_record and is_whole and policy.exempts(cover.patch.paths):
            return _in_part(cover)
    nearest = failures[0]
    paths = nearest.patch.paths if nearest.candidate.is_merge else nearest.target.diff
    is_claimed = any(_blocks_exemption(cover) for cover in failures if cover is nearest or cover.is_own)
    if is_claimed or not (policy.unrecorded == "allow" or policy.exempts(paths)):
        return None
    if nearest.has_trusted_record:
        return _in_part(nearest)
    bare = nearest.candidate._replace(receipts=(), match=None)
    return Cover(bare, Audit.skipped("exempt"), PatchLayer("skip", "exempt"), {})


def _blocks_exemption(cover: Cover) -> bool:
    """Whether a receipt claims the commit. One whose receipt fails stays failed."""
    if cover.candidate.is_merge:
        # A merge gets a receipt unasked, for its branch's sake; that alone claims nothing.
        return bool(cover.origins)
    if cover.is_own:
        return not cover.has_trusted_record
    return cover.patch.status == "pass" and cover.audit.baseline.status != "fail"


def _in_part(cover: Cover) -> Cover:
    """Keeps what the receipts prove, and goes on naming the other paths."""
    detail = "the policy excuses the files that no receipt covers"
    return cover._replace(patch=replace(cover.patch, status="pass", reason="unrecorded", detail=detail))
