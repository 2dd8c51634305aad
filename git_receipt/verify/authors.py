"""Who wrote each line of a commit's file, according to the receipts that cover it."""

from git_receipt.evidence.patch import Author
from git_receipt.evidence.receipt import Receipt
from git_receipt.match import lines
from git_receipt.match.clone import Clone
from git_receipt.match.finder import Finder
from git_receipt.match.lines import Labels
from git_receipt.match.runs import Run
from git_receipt.verify.cover import Cover


def _along(finder: Finder, run: Run, path: str) -> Labels:
    """From hunks alone: after a squash the versions in between are gone."""
    labels: Labels = []
    for receipt in run.line:
        single = finder.runs.single(receipt)
        if change := single.changes.get(path):
            labels = lines.after(change, receipt.patch.authors, labels)
            if receipt.patch.merge:
                labels = _through_merge(finder, receipt, path, labels)
    return labels


def _through_merge(finder: Finder, merge: Receipt, path: str, labels: Labels) -> Labels:
    """A clean merge adds the branch's lines, in their order."""
    side = finder.runs.sides.get(merge)
    brought = [label for label in _along(finder, side, path) if label] if side else []
    change = next(change for change in merge.patch.changes if change.path == path)
    added = [number for number, label in enumerate(lines.after(change, merge.patch.authors, [])) if label]
    if (
        len(added) == len(brought)
        and merge.patch.merge
        and all(r.path != path for r in merge.patch.merge.resolved)
    ):
        for number, label in zip(added, brought, strict=True):
            labels[number] = label
    return labels


def of_file(clone: Clone, finder: Finder, cover: Cover, path: str) -> list[Author | None]:
    """One label a line. None where the receipts say nothing, and everywhere if they do not hold."""
    match = cover.match
    change = match.comparison.matched.get(path) if match and cover.holds else None
    if match is None or change is None:
        return []
    labels, landed = _along(finder, match.run, change.path), cover.target.diff[path][1]
    if change.new and landed and change.new.id == landed.id:
        return labels
    recorded, text = lines.text(clone.objects, change.new), lines.text(clone.objects, landed)
    return lines.carry(recorded, labels, text) if recorded and text else []
