"""Notes trees: on each commit, one bundle a line."""

from collections.abc import Iterable, Mapping

from git_receipt.evidence import limits
from git_receipt.evidence.patch import Version
from git_receipt.git.trees import Trees


def _places(commit: str) -> list[str]:
    """Ours first. `git notes` deepens or flattens the tree as it sees fit."""
    return [f"{commit[:2]}/{commit[2:]}", commit, f"{commit[:2]}/{commit[2:4]}/{commit[4:]}"]


def read(trees: Trees, tree: str, commit: str) -> list[bytes]:
    """The lines of a commit's note. A note past the size limit has none."""
    lines: list[bytes] = []
    for place in _places(commit):
        note = trees.file(tree, place)
        if note and note.is_file and trees.objects.size(note.id) <= limits.NOTE_BYTES:
            lines += filter(None, map(bytes.strip, trees.objects.read(note.id).split(b"\n")))
    return lines


def put(trees: Trees, tree: str, notes: Mapping[str, Iterable[bytes]]) -> str:
    """Replaces the notes of these commits. No lines removes the note."""
    edits: dict[str, Version | None] = {}
    for commit, lines in notes.items():
        ours, *others = _places(commit)
        text = b"".join(line + b"\n" for line in sorted(set(lines)))
        edits |= {place: None for place in others if trees.file(tree, place)}
        edits[ours] = Version("100644", trees.objects.write_blob(text)) if text else None
    return trees.edit(tree, edits)


def changed(trees: Trees, old: str, new: str) -> list[str]:
    """The commits whose note in `new` is not the one in `old`."""
    names = (path.replace("/", "") for path, (_, note) in trees.diff(old, new).items() if note)
    return [name for name in names if len(name) == 40]
