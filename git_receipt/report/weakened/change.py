"""The two sides of a change, read within bounds, and what can be found between them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.patch import Version
from git_receipt.git.trees import Trees
from git_receipt.report.tasks import Rule

# A larger file is generated, and is not read. Nor is any file once the total is spent, which takes a few seconds.
# Each such file is listed as not compared.
FILE_BYTES = 1 << 20
TOTAL_BYTES = 16 << 20


class Finding(NamedTuple):
    """One place where a check got weaker. A removed line is numbered as in the base."""

    rule: Rule
    path: str
    line: int | None
    what: str
    is_removed: bool = False


class Change:
    """What differs between the trees `old` and `new`. `unread` gathers the files that could not be read."""

    def __init__(self, trees: Trees, old: str, new: str) -> None:
        self.trees, self.old, self.new = trees, old, new
        self.diff = trees.diff(old, new)
        self.unread: set[str] = set()
        self._texts: dict[str, str] = {}
        self._room = TOTAL_BYTES

    def prefetch(self, paths: Iterable[str]) -> None:
        """In a partial clone, fetches both sides of these changed files in one batch."""
        versions = (version for path in paths for version in self.diff[path])
        self.trees.objects.prefetch(version.id for version in versions if version and version.is_file)

    def sides(self, path: str) -> tuple[str, str]:
        """A changed file's text before and after. Both are empty if either cannot be read."""
        before, after = (self._text(path, version) for version in self.diff[path])
        return ("", "") if path in self.unread else (before, after)

    def text(self, tree: str, path: str) -> str:
        """Any file's text, or nothing if it is absent or cannot be read."""
        return self._text(path, self.trees.file(tree, path))

    def _text(self, path: str, version: Version | None) -> str:
        if version is None or not version.is_file:
            return ""
        objects = self.trees.objects
        with suppress(MissingObject):
            if version.id not in self._texts and objects.size(version.id) <= min(FILE_BYTES, self._room):
                data = objects.read(version.id)
                self._room -= len(data)
                self._texts[version.id] = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        if version.id not in self._texts:
            self.unread.add(path)
        return self._texts.get(version.id, "")
