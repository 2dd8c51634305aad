"""Stage 3: the author of each line that a commit adds. It informs a reader, and never decides a verdict.

A line's label comes from the receipts that the commit was made from, or else from the label book.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.patch import PRE_EXISTING, UNKNOWN, Author, Change, Diff, Patch, Version
from git_receipt.evidence.receipt import Receipt
from git_receipt.git import merge
from git_receipt.git.objects import Objects
from git_receipt.git.snapshot import file_info, stamp
from git_receipt.match.clone import Clone
from git_receipt.match.lines import Labels, after, text
from git_receipt.record.labels import lines, versions
from git_receipt.record.labels.book import Book
from git_receipt.record.labels.lines import Edit, Prints, Text
from git_receipt.record.labels.versions import AuthorOf

# As in a patch, but with the author in place of an index.
Hunk = tuple[int, int, int, Author]


class Recorded(NamedTuple):
    """A recorded change to one file, with the authors that its hunks refer to."""

    change: Change
    authors: Sequence[Author]


def attribute(
    clone: Clone,
    book: Book,
    patch: Patch,
    receipts: Sequence[Receipt],
    author_of: AuthorOf,
    staged: Mapping[str, Version | None],
) -> Patch:
    """The patch with its hunks. `staged` is the index as it was before the user's commit hooks ran."""
    objects, recorded = clone.objects, _by_path(receipts)
    hunks: dict[str, list[Hunk]] = {}
    changed: dict[str, Change] = {}
    for change in patch.changes:
        found = recorded.get(change.path, [])
        if len(found) == 1 and (found[0].change.old, found[0].change.new) == (change.old, change.new):
            # The very same change, as after a reword.
            same, authors_there = found[0]
            if same.hunks is not None:
                hunks[change.path] = [
                    (at, gone, new, _at(authors_there, who)) for at, gone, new, who in same.hunks
                ]
        else:
            changed[change.path] = change

    diff = {path: (change.old, change.new) for path, change in changed.items()}
    contents = {path: text(objects, new) for path, (_, new) in diff.items()}
    other_tree = objects.tree_of(patch.merge.other) if patch.merge else None
    merged = {path: clone.trees.file(other_tree, path) for path in diff} if other_tree else {}
    from_book = _from_book(clone, book, diff, contents, author_of, staged, merged)
    from_receipts = _from_receipts(objects, recorded, diff, contents)
    final = {}
    for path, change in changed.items():
        before, data = text(objects, change.old), contents[path]
        if before is None or data is None:
            continue
        labels = [first or second for first, second in zip(from_receipts[path], from_book[path], strict=True)]
        if change.origin == "pre-existing":
            labels = [None] * len(labels)
        elif change.new and (recorded or merged):
            final[change.new.id] = labels
        # A line with no label was moved or reformatted here. In a merge it is the other side's.
        otherwise = UNKNOWN if patch.merge else PRE_EXISTING
        hunks[path] = list(_hunks(before, data, book.labels(change.old) or [], labels, otherwise))
    book.set_labels(final)

    authors: dict[Author, int] = {}
    numbered = {
        path: tuple(
            (start, removed, added, authors.setdefault(who, len(authors)))
            for start, removed, added, who in found
        )
        for path, found in sorted(hunks.items())
    }
    changes = tuple(replace(change, hunks=numbered.get(change.path)) for change in patch.changes)
    return replace(patch, changes=changes, authors=tuple(authors))


def _at(authors: Sequence[Author], index: int) -> Author:
    return authors[index] if index < len(authors) else UNKNOWN


def _by_path(receipts: Sequence[Receipt]) -> dict[str, list[Recorded]]:
    recorded: dict[str, list[Recorded]] = {}
    for patch in (receipt.patch for receipt in dict.fromkeys(receipts)):
        for change in patch.changes:
            recorded.setdefault(change.path, []).append(Recorded(change, patch.authors))
    return recorded


def _from_book(
    clone: Clone,
    book: Book,
    diff: Diff,
    contents: Mapping[str, bytes | None],
    author_of: AuthorOf,
    staged: Mapping[str, Version | None],
    merged: Mapping[str, Version | None],
) -> dict[str, Labels]:
    objects = clone.objects
    known = {path: book.labels(new) for path, (_, new) in diff.items()}
    # A blob's labels do not fit if they were made from a file that a filter then changed.
    unknown = {
        path: data
        for path, data in contents.items()
        if data is not None and (known[path] is None or len(known[path] or ()) != len(merge.lines(data)))
    }
    # What a commit hook wrote is nobody's that we know of.
    hooked = {
        path: (diff[path][0], staged[path])
        for path in unknown.keys() & staged.keys()
        if staged[path] != diff[path][1]
    }
    gone = _left_the_worktree(clone, book, diff) if unknown else {}
    if hooked:
        before_hook = {path: text(objects, new) for path, (_, new) in hooked.items()}
        versions.label(objects, book, hooked, author_of, before_hook, gone=gone)
    also_from = {**merged, **{path: new for path, (_, new) in hooked.items()}}
    texts, _ = versions.label(
        objects,
        book,
        diff,
        lambda path: UNKNOWN if path in hooked else author_of(path),
        unknown,
        also_from,
        gone,
    )
    return {path: texts[path].labels if path in unknown else known[path] or [] for path in diff}


def _left_the_worktree(clone: Clone, book: Book, diff: Diff) -> dict[str, list[Text]]:
    """Other files that have changed since they were last seen, whose lines may have been moved into this commit."""
    gone = {}
    for path, (seen_stamp, _) in book.dirty(labelled_only=True).items():
        if (
            path not in diff
            and clone.repo.top
            and (not seen_stamp or stamp(file_info(clone.repo, path)) != seen_stamp)
        ):
            gone[path] = versions.previous_texts(clone.objects, book, path)
    return gone


def _from_receipts(
    objects: Objects, recorded: Mapping[str, list[Recorded]], diff: Diff, contents: Mapping[str, bytes | None]
) -> dict[str, Labels]:
    """None for each line that none of these receipts wrote."""
    texts = {path: data for path, data in contents.items() if data is not None}
    if not recorded:
        return {path: [None] * len(merge.lines(data)) for path, data in texts.items()}
    edits = {path: Edit(lines.normalise(data), [], None) for path, data in texts.items()}
    # A recorded file that the commit does not change may be in it under another name.
    has_new_path = not diff.keys() <= recorded.keys()
    for path in recorded.keys() if has_new_path else recorded.keys() & texts.keys():
        previous = list(_recorded_texts(objects, recorded[path]))
        edits[path] = edits.get(path, Edit([], [], None))._replace(previous=previous[::-1])
    found, _ = lines.label(edits, lambda _: {}, keep_unlabelled=False)
    return {path: found[path].labels for path in texts}


def _recorded_texts(objects: Objects, changes: Sequence[Recorded]) -> Iterator[Text]:
    """The last version of each stretch of changes that follow on by id. The versions between need not be read."""
    labels: Labels = []
    for index, (change, authors) in enumerate(changes):
        labels = after(change, authors, labels)
        if index + 1 < len(changes) and changes[index + 1].change.old == change.new:
            continue
        if data := text(objects, change.new):
            normalised = lines.normalise(data)
            yield Text(Prints.of(normalised), [*labels, *[None] * len(normalised)][: len(normalised)])
        labels = []


def _hunks(
    before: bytes, data: bytes, old_labels: Labels, labels: Labels, otherwise: Author
) -> Iterator[Hunk]:
    """Git's own hunks, since `git blame` will name their lines, split wherever the author changes."""
    new_lines = merge.lines(data)
    for hunk in merge.hunks(before, data):
        authors = [label or otherwise for label in _in_place(hunk, new_lines, old_labels, labels)]
        runs = [(author, len(list(run))) for author, run in groupby(authors)]
        start, removed = hunk.old.start, len(hunk.old)
        for author, count in runs or [(otherwise, 0)]:
            yield start, removed, count, author
            start, removed = hunk.old.stop, 0


def _in_place(hunk: merge.Hunk, new_lines: list[bytes], old_labels: Labels, labels: Labels) -> Labels:
    """A hunk's labels. Where its first lines repeat after its end, two diffs can differ on which copy is the new one."""
    found = labels[hunk.new.start : hunk.new.stop]
    for offset in range(0 if hunk.old else min(len(found), len(new_lines) - hunk.new.stop)):
        outside, old = hunk.new.stop + offset, hunk.old.start + offset
        if new_lines[hunk.new.start + offset] != new_lines[outside]:
            break
        if found[offset] == (old_labels[old] if old < len(old_labels) else None):
            found[offset] = labels[outside]
    return found
