"""How far sealing has got in this worktree, so that each trigger looks only at what is new."""

from git_receipt.evidence.canonical import Data
from git_receipt.git.reflog import Place
from git_receipt.git.repo import Repo
from git_receipt.record.session import worktree_dir
from git_receipt.store import files


class Progress(Data, frozen=True):
    place: Place
    # Tips whose history has been looked at.
    examined: tuple[str, ...] = ()
    # Commits with part of a recorded patch, which a later commit may complete.
    unfinished: tuple[str, ...] = ()


def load(repo: Repo) -> Progress | None:
    return files.load(worktree_dir(repo) / "progress.json", Progress)


def save(repo: Repo, progress: Progress) -> None:
    files.save(worktree_dir(repo) / "progress.json", progress)


def begin(repo: Repo, place: Place) -> None:
    if load(repo) is None:
        save(repo, Progress(place))
