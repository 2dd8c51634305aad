"""Small sets of commits with something left to do, so that finding them never walks history."""

from collections.abc import Iterable
from pathlib import Path

from git_receipt.git.repo import Repo
from git_receipt.store import files


class Backlog:
    """One such set, kept as a folder with an empty file for each commit."""

    def __init__(self, name: str) -> None:
        self._name = name

    def _folder(self, repo: Repo) -> Path:
        return files.state_dir(repo) / self._name

    def add(self, repo: Repo, commits: Iterable[str]) -> None:
        """Adds the commits."""
        for commit in commits:
            (files.private_dir(self._folder(repo)) / commit).touch(mode=0o600)

    def remove(self, repo: Repo, commits: Iterable[str]) -> None:
        """Removes those of the commits that are in it."""
        for commit in commits:
            (self._folder(repo) / commit).unlink(missing_ok=True)

    def all(self, repo: Repo) -> list[str]:
        """Every commit in it, on whichever branch."""
        return files.names(self._folder(repo))

    def under(self, repo: Repo, tips: Iterable[str]) -> list[str]:
        """Those in the history of `tips`."""
        return reachable(repo, self.all(repo), tips)


UNPUBLISHED = Backlog("unpublished")
UNSIGNED = Backlog("unsigned")


def reachable(repo: Repo, commits: list[str], tips: Iterable[str]) -> list[str]:
    """Those of `commits` that are in the history of `tips`."""
    if not commits:
        return []
    script = "".join(f"{commit}\n" for commit in commits)
    present = [
        answer[:40]
        for answer in repo.lines("cat-file", "--batch-check", stdin=script)
        if " commit " in answer
    ]
    script = "".join(f"{commit}\n" for commit in present) + "".join(f"^{tip}\n" for tip in tips)
    elsewhere = set(repo.lines("rev-list", "--stdin", stdin=script)) if present else set()
    return [commit for commit in present if commit not in elsewhere]
