"""The addresses of the served pages. Every value in them is percent-encoded."""

from typing import NamedTuple
from urllib.parse import quote, urlencode


def _address(route: str, **values: str | int) -> str:
    return f"{route}?{urlencode(values, quote_via=quote, errors='surrogateescape')}"


class Links(NamedTuple):
    """Where a page links to. Each link keeps the page's revision unless it is given another."""

    repository: str
    rev: str

    @property
    def tip(self) -> str:
        """The revision, or the end of a range."""
        return self.rev.rpartition("..")[2] or "HEAD"

    def history(self, page: int = 1, rev: str | None = None) -> str:
        """A page of the history."""
        return _address("/", rev=rev or self.rev, page=page)

    def receipt(self, commit: str) -> str:
        """A commit's receipt."""
        return f"/commits/{quote(commit, safe='')}"

    def file(self, path: str = "", rev: str | None = None) -> str:
        """A file or a folder."""
        return _address("/files", rev=rev or self.tip, path=path)

    def turn(self, path: str, line: int, rev: str | None = None) -> str:
        """The turn behind a line."""
        return _address("/why", rev=rev or self.tip, path=path, line=line)

    def stats(self) -> str:
        """The charts."""
        return _address("/stats", rev=self.rev)
