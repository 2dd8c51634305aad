"""Sealing, as the commands report it."""

from collections.abc import Callable

from git_receipt.cli.problems import explained, warn
from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.report import sealed
from git_receipt.verifier.layers.patch import left_out
from git_receipt.workflows.sealing import is_waiting, seal_pending

_LINES = 5


def announce(clone: Clone, receipts: list[Receipt], write: Callable[[str], None]) -> None:
    """Says what was sealed: a line each for a few commits, and for many only those that will fail."""
    latest = list({(receipt.commit, receipt.manifest.kind): receipt for receipt in receipts}.values())
    flawed = {receipt: paths for receipt in latest if (paths := _differing(clone, receipt))}
    if len(latest) > _LINES:
        write(f"sealed {len(latest)} commits")
    for receipt in latest if len(latest) <= _LINES else list(flawed)[:_LINES]:
        write(sealed.line(receipt, flawed.get(receipt, [])))


def _differing(clone: Clone, receipt: Receipt) -> list[str]:
    patch = receipt.patch
    if receipt.manifest.kind == "addendum" or not receipt.commit:
        return []
    if patch.merge:
        return [resolution.path for resolution in patch.merge.resolved if not resolution.origin]
    unrecorded = clone.trees.change(receipt.commit).keys() - {change.path for change in patch.changes}
    return sorted(
        {*unrecorded, *(patch.unmet.named if patch.unmet else ()), *left_out(clone.repo, [receipt])[0]}
    )


def before_reading(clone: Clone) -> None:
    """With no hooks, the first command to look at a commit is the first chance to seal it."""
    if not is_waiting(clone.repo):
        return
    try:
        sealer = seal_pending(clone)
    except (ReceiptError, BadEvidence, OSError) as error:
        warn(f"cannot seal new commits: {explained(error).cause}")
    else:
        announce(clone, sealer.sealed, warn)
