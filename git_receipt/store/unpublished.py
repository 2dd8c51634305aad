"""Which commits have evidence that no push has taken yet."""

from collections.abc import Iterable

from git_receipt.git.repo import Repo
from git_receipt.store import files


def add(repo: Repo, commits: Iterable[str]) -> None:
    folder = files.private_dir(files.state_dir(repo) / "unpublished")
    for commit in commits:
        (folder / commit).touch(mode=0o600)


def remove(repo: Repo, commits: Iterable[str]) -> None:
    for commit in commits:
        (files.state_dir(repo) / "unpublished" / commit).unlink(missing_ok=True)


def under(repo: Repo, tips: Iterable[str]) -> list[str]:
    """Those in the history of `tips`."""
    return reachable(repo, files.names(files.state_dir(repo) / "unpublished"), tips)


def reachable(repo: Repo, marked: list[str], tips: Iterable[str]) -> list[str]:
    if not marked:
        return []
    answers = repo.lines("cat-file", "--batch-check", stdin="".join(f"{commit}\n" for commit in marked))
    present = [answer[:40] for answer in answers if " commit " in answer]
    script = "".join(f"{commit}\n" for commit in present) + "".join(f"^{tip}\n" for tip in tips)
    elsewhere = set(repo.lines("rev-list", "--stdin", stdin=script)) if present else set()
    return [commit for commit in present if commit not in elsewhere]
