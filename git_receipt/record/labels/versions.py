"""Labels the versions of files that a commit, a stash or the worktree holds, by the book's earlier ones."""

from collections.abc import Callable, Mapping, Sequence

from git_receipt.evidence.patch import Author, Diff, Version
from git_receipt.git.objects import Objects
from git_receipt.match.lines import text
from git_receipt.record.labels import lines
from git_receipt.record.labels.book import Book
from git_receipt.record.labels.lines import Departed, Edit, Prints, Text

# Whoever gets the new lines of a path.
AuthorOf = Callable[[str], Author]


def text_of(objects: Objects, book: Book, version: Version | None) -> Text | None:
    """A version that git has, with whatever labels the book has for it. None if it is not text."""
    data = text(objects, version)
    if data is None:
        return None
    normalised, labels = lines.normalise(data), book.labels(version)
    if labels is None or len(labels) != len(normalised):
        labels = [None] * len(normalised)
    return Text(Prints.of(normalised), labels)


def previous_texts(objects: Objects, book: Book, path: str, *committed: Version | None) -> list[Text]:
    """What a new version of this file came from: the one last seen in the worktree, then these."""
    _, seen = book.last_seen(path) or (None, None)
    found = [seen, *(text_of(objects, book, version) for version in committed if version)]
    return [text for text in found if text]


def label(
    objects: Objects,
    book: Book,
    diff: Diff,
    author_of: AuthorOf,
    contents: Mapping[str, bytes | None],
    also_from: Mapping[str, Version | None] | None = None,
    gone: Mapping[str, Sequence[Text]] | None = None,
) -> tuple[dict[str, Text], Departed]:
    """Labels the new side of `diff`, whose files have these `contents`, and stores the labels of unknown blobs.

    `also_from` has a second earlier version, as a merge does. `gone` has texts that may have been moved here.
    Also returns the lines that left.
    """
    edits = {path: Edit([], texts, None) for path, texts in (gone or {}).items()}
    for path, data in contents.items():
        if data is not None:
            previous = previous_texts(objects, book, path, diff[path][0], (also_from or {}).get(path))
            edits[path] = Edit(lines.normalise(data), previous, author_of(path))
    texts, departed = lines.label(edits, book.departed)
    new_labels = {}
    for path in contents.keys() & texts.keys():
        version = diff[path][1]
        known = book.labels(version)
        if known is not None and len(known) == len(texts[path].labels):
            texts[path] = texts[path]._replace(labels=known)
        elif version and version != diff[path][0]:
            new_labels[version.id] = texts[path].labels
    book.set_labels(new_labels)
    return texts, departed
