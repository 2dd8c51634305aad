"""Who wrote each line of a commit's file, according to the receipts that cover it."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from git_receipt.evidence.patch import UNKNOWN, Author, Change
from git_receipt.evidence.receipt import Receipt
from git_receipt.match import lines
from git_receipt.match.lines import Labels
from git_receipt.verifier.commit import Verifier
from git_receipt.verifier.cover import Cover

# The four shares of `stats`. Each line is in exactly one.
Share = Literal["agent", "no-agent-seen", "unknown", "unrecorded"]


class FileAuthors(NamedTuple):
    """What `blame` and `stats` both know of one file in one commit."""

    # Whether a trusted receipt covers the commit's change to the file; None if this clone cannot tell.
    covered: bool | None
    labels: Labels

    @classmethod
    def of(cls, verifier: Verifier, cover: Cover | None, path: str) -> "FileAuthors":
        """With no cover, the commit could not be checked."""
        return cls(cover.covers(path), of_file(verifier, cover, path)) if cover else cls(None, [])

    def author(self, number: int) -> Author:
        """Who wrote the line, counted from 1."""
        label = self.labels[number - 1] if number <= len(self.labels) else None
        return label or UNKNOWN

    def share(self, number: int) -> Share:
        """The share that the line counts in. Nobody saw a pre-existing line written, so it is unknown."""
        if self.covered is False:
            return "unrecorded"
        by = self.author(number).by
        if by == "agent":
            return "agent"
        return "no-agent-seen" if by == "between-turns" else "unknown"


def of_file(verifier: Verifier, cover: Cover, path: str) -> Labels:
    """One label a line: None where the receipts say nothing. Empty unless trusted receipts prove the path."""
    match, objects = cover.match, verifier.clone.objects
    if match is None or not cover.is_proved or path not in cover.origins:
        return []
    change, landed = match.comparison.matched[path], cover.target.diff[path][1]
    labels = _Labeller(verifier, match.run.receipts).along(match.run.line, change.path)
    if change.new and landed and change.new.id == landed.id:
        return labels
    recorded, text = lines.text(objects, change.new), lines.text(objects, landed)
    return lines.carry(recorded, labels, text) if recorded and text else []


class _Labeller:
    """Follows labels through a run by its hunks, since after a squash the versions in between are gone."""

    def __init__(self, verifier: Verifier, receipts: Sequence[Receipt]) -> None:
        self._objects, self._runs = verifier.clone.objects, verifier.matcher.runs
        self._merges = [receipt for receipt in receipts if receipt.patch.merge]
        # For a path and a merge, the labels of the merged branch's version.
        self._brought: dict[str, dict[Receipt, Labels]] = {}

    def along(self, line: Sequence[Receipt], path: str) -> Labels:
        if path not in self._brought:
            self._brought[path] = {}
            # Each merge comes after those on the branch that it merged.
            for merge in self._merges:
                self._brought[path][merge] = self.along(self._runs.sides[merge], path)
        labels: Labels = []
        for position, receipt in enumerate(line):
            change = self._runs.single(receipt).changes.get(path)
            if change is None:
                continue
            labels = lines.after(change, receipt.patch.authors, labels)
            if receipt.patch.merge:
                labels = _through_merge(receipt, change, labels, self._brought[path].get(receipt, []))
            elif change.old is None and position:
                moved = self._before_rename(line[:position], receipt, change)
                labels = [earlier or label for earlier, label in zip_longest(moved, labels)]
        return labels

    def _before_rename(self, line: Sequence[Receipt], receipt: Receipt, added: Change) -> Labels:
        """The labels that a new file's lines had in the file that the same commit deleted, if it is a rename."""
        deleted = [change for change in receipt.patch.changes if change.old and not change.new]
        for change in deleted:
            if change.old and added.new and change.old.id == added.new.id:
                return self.along(line, change.path)
        new = lines.text(self._objects, added.new) if deleted else None
        for change in deleted:
            old = lines.text(self._objects, change.old) if new else None
            # As in git, a rename keeps at least half of the file.
            if old and new and 2 * len(set(old.split(b"\n")) & set(new.split(b"\n"))) > new.count(b"\n") + 1:
                return lines.carry(old, self.along(line, change.path), new)
        return []


def _through_merge(merge: Receipt, change: Change, labels: Labels, brought: Labels) -> Labels:
    """A clean merge adds the branch's lines in their order. Otherwise the merge's own labels stand."""
    assert merge.patch.merge is not None
    added = [number for number, label in enumerate(lines.after(change, merge.patch.authors, [])) if label]
    written = [label for label in brought if label]
    if len(added) == len(written) and all(r.path != change.path for r in merge.patch.merge.resolved):
        for number, label in zip(added, written, strict=True):
            labels[number] = label
    elif merge.manifest.versions.format == 1:
        # Its recorder gave every line of a merge to whoever made the merge.
        return [label and UNKNOWN for label in labels]
    return labels
