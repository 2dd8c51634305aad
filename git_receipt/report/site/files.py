"""The pages for a folder, for a file's lines by author, and for the turn behind a line."""

import os
from collections import Counter
from itertools import groupby
from typing import NamedTuple

from git_receipt.errors import ReceiptError
from git_receipt.evidence import paths
from git_receipt.evidence.patch import Version
from git_receipt.git import merge
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.match.clone import Clone
from git_receipt.report import blame, claims, detail, diff, pages, stats_text, why, why_place, why_text
from git_receipt.report.authors import Share
from git_receipt.report.links import Links
from git_receipt.report.private import Private
from git_receipt.report.why_place import Place
from git_receipt.verifier.commit import Verifier

# A browser slows down past these. The page says what it leaves out.
MOST_LINES = 5_000
_MOST_NAMES = 2_000
# A larger file is not read, and its page says so.
_FILE_BYTES = 10 * 1024 * 1024


class _Run(NamedTuple):
    """Neighbouring lines with one commit and one author."""

    commit: str
    title: str
    who: str
    share: Share
    # Each one's number and text.
    lines: list[tuple[int, str]]


def render(clone: Clone, links: Links, path: str) -> str:
    """The page for whatever is at the path. Raises ReceiptError if nothing is."""
    commit = clone.repo.commit(links.rev)
    tree = clone.objects.tree_of(commit)
    common = {"site": links, "path": path, "crumbs": _crumbs(path), "commit": commit}
    if version := clone.trees.file(tree, path):
        return pages.render("file.html", **common, **_file(clone, commit, path, version))
    folder = clone.trees.folder(tree, path) if path else tree
    if path and folder == EMPTY_TREE:
        raise ReceiptError(f"{commit[:7]} has no file {path}", "Give the name that it has in that commit.")
    children = sorted(clone.trees.children(folder).items(), key=lambda item: (item[1] is not None, item[0]))
    return pages.render("folder.html", **common, children=children[:_MOST_NAMES], count=len(children))


def render_turn(clone: Clone, links: Links, path: str, line: int, private: Private | None) -> str:
    """The page for the turn that wrote a line, or for why none is known."""
    found = why.of(clone, _place(path, line, line), links.rev, None, private is not None, opened=private)
    (origin,) = found.origins
    return pages.render(
        "turn.html",
        site=links,
        path=found.file,
        crumbs=_crumbs(found.file),
        line=line,
        text=diff.readable((origin.lines[0].text or "").encode()),
        origin=origin,
        words=why_text,
        claims=claims,
        private_heading=detail.HEADING,
    )


def _place(path: str, first: int, last: int) -> Place:
    return Place(os.fsdecode(paths.to_bytes(path)), first, last, is_from_top=True)


def _crumbs(path: str) -> list[tuple[str, str]]:
    """Each name in the path, with the path up to it."""
    names = path.split("/") if path else []
    return [(name, "/".join(names[:end])) for end, name in enumerate(names, 1)]


def _file(clone: Clone, commit: str, path: str, version: Version) -> dict[str, object]:
    if not version.is_file:
        return {"note": "This is a symbolic link or a submodule, so it has no lines."}
    if clone.objects.size(version.id) > _FILE_BYTES:
        return {"note": "This file is too large to show. git receipt blame has its lines."}
    content = clone.objects.read(version.id)
    if not content or why_place.is_binary(content):
        return {"note": f"This file is {'binary' if content else 'empty'}, so it has no lines."}
    count = len(merge.lines(content))
    located = why_place.locate(clone, _place(path, 1, min(count, MOST_LINES)), commit)
    lines = blame.of(Verifier(clone), list(filter(None, located.lines.values()))).lines
    runs = []
    for (origin, who, share), group in groupby(lines, lambda one: (one.commit, blame.who(one), one.share)):
        texts = [(line.line, diff.readable(line.text.encode())) for line in group]
        runs.append(_Run(origin, clone.objects.commit(origin).title, who, share, texts))
    shares = Counter(line.share for line in lines)
    return {"note": None, "runs": runs, "shares": shares, "count": count, "part": stats_text.part}
