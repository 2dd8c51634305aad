"""Observations: at a baseline, and at each turn's start and end, the book catches up with the worktree."""

import os
from collections.abc import Mapping
from contextlib import suppress

from git_receipt.evidence import paths
from git_receipt.evidence.patch import PRE_EXISTING, UNKNOWN, Author, Diff, TurnId, Version
from git_receipt.git import stashes
from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.match.lines import TEXT_BYTES, text
from git_receipt.record.labels import lines, versions
from git_receipt.record.labels.book import AgentEdit, Book, Dirty
from git_receipt.record.labels.versions import AuthorOf
from git_receipt.record.session import Session

# A package manager can write more files than this at once. The rest are labelled whole, and the lines of any that
# changes again before it is committed are unknown.
_FILES_BY_LINE = 2_000


def baseline(clone: Clone, book: Book, session: Session) -> None:
    """Notes what was dirty, stashed or ignored when the recording began. It does so once."""
    start = session.start
    if not book.meet(session.recording):
        return
    clone.objects.borrow(session.objects)
    snapshot = start.snapshot
    unread = [*snapshot.ignored, *(skipped.path for skipped in snapshot.skipped)]
    book.set_earlier(dict.fromkeys(unread, (None, None)) | snapshot.hidden | snapshot.changes)
    new_stashes(clone, book, start.stashes, lambda _: PRE_EXISTING)
    worktree(clone, book, snapshot, {}, lambda _: PRE_EXISTING)


def worktree(
    clone: Clone, book: Book, snapshot: Snapshot, stamps: Mapping[str, str], author_of: AuthorOf
) -> Diff:
    """Labels the files that have changed since the last observation, and returns them. Notes the lines that have left."""
    before, head = book.dirty(), clone.objects.tree_of(snapshot.head)
    changed = {
        path: pair
        for path, pair in snapshot.changes.items()
        if path not in before or before[path].version != pair[1]
    }
    cleaned = before.keys() - snapshot.changes.keys()
    diff = changed | {path: (version := clone.trees.file(head, path), version) for path in cleaned}
    by_line = sorted(diff, key=lambda path: (path in snapshot.untracked, path not in before))[:_FILES_BY_LINE]
    merging = clone.repo.resolve("MERGE_HEAD") if (clone.repo.git_dir / "MERGE_HEAD").exists() else None
    texts, departed = versions.label(
        clone.objects,
        book,
        diff,
        _unless_unlabelled(book, before, author_of),
        {path: _content(clone, path, diff[path][1]) for path in by_line},
        {path: clone.trees.file(clone.objects.tree_of(merging), path) for path in by_line},
    )
    book.add_departed(departed)
    _label_whole(clone, book, {path: changed[path] for path in changed.keys() - set(by_line)}, author_of)
    _note_edits(book, changed, author_of, texts)
    book.set_clean(cleaned)
    book.set_dirty({path: Dirty(stamps.get(path, ""), new) for path, (_, new) in changed.items()}, texts)
    touched = (stamps.keys() & before.keys()) - changed.keys()
    book.set_stamps({path: stamps[path] for path in touched if stamps[path] != before[path].stamp})
    return changed


def new_stashes(clone: Clone, book: Book, commits: tuple[str, ...], author_of: AuthorOf) -> None:
    """Labels work that was stashed, which may never have been seen in the worktree, as having left it."""
    for commit in reversed(commits):
        if clone.objects.is_commit(commit) and book.meet(commit):
            diff = dict(sorted(stashes.change(clone.trees, commit).items())[:_FILES_BY_LINE])
            texts = committed(clone, book, diff, author_of)
            back = {
                path: lines.Edit(lines.normalise(text(clone.objects, diff[path][0]) or b""), [stashed], None)
                for path, stashed in texts.items()
            }
            book.add_departed(lines.label(back, lambda _: {})[1])


def committed(clone: Clone, book: Book, diff: Diff, author_of: AuthorOf) -> dict[str, lines.Text]:
    """Labels a change that git holds and that no hook told of."""
    contents = {path: text(clone.objects, new) for path, (_, new) in diff.items()}
    texts, _ = versions.label(clone.objects, book, diff, author_of, contents)
    _note_edits(book, diff, author_of, texts)
    return texts


def _unless_unlabelled(book: Book, before: Mapping[str, Dirty], author_of: AuthorOf) -> AuthorOf:
    def author(path: str) -> Author:
        version, seen = (path in before and book.last_seen(path)) or (None, None)
        return UNKNOWN if seen is None and book.labels(version) else author_of(path)

    return author


def _content(clone: Clone, path: str, version: Version | None) -> bytes | None:
    """From git if it has the blob, and else from the worktree, since an observation copies nothing."""
    if version is None or not version.is_file or clone.objects.has(version.id):
        return text(clone.objects, version)
    with suppress(OSError), (clone.repo.worktree / os.fsdecode(paths.to_bytes(path))).open("rb") as file:
        data = file.read(TEXT_BYTES + 1)
        return None if len(data) > TEXT_BYTES or b"\0" in data[:8000] else data
    return None


def _label_whole(clone: Clone, book: Book, diff: Diff, author_of: AuthorOf) -> None:
    labels: dict[str, list[Author | None]] = {}
    for path, (old, new) in diff.items():
        if new and book.labels(new) is None and (data := _content(clone, path, new)):
            labels[new.id] = [UNKNOWN if old else author_of(path)] * len(data.splitlines())
    book.set_labels(labels)


def _note_edits(book: Book, diff: Diff, author_of: AuthorOf, texts: Mapping[str, lines.Text]) -> None:
    edits = []
    for path, (old, new) in diff.items():
        author = author_of(path)
        labels = texts[path].labels if path in texts else []
        # A turn that only brought back someone else's lines, as from a stash, did not write the file.
        only_returned = any(labels) and author not in labels and old is None
        # Git lists a worktree that is inside this one as a new submodule.
        is_nested = old is None and new is not None and new.mode == "160000"
        if isinstance(author.turn, TurnId) and not (only_returned or is_nested):
            edits.append(AgentEdit(path, author.turn, new.id if new else None, old is None))
    book.add_edits(edits)
