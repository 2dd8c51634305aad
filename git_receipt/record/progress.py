"""How far sealing has got in this worktree, so that each trigger looks only at what is new."""

from pathlib import Path

from git_receipt.evidence.canonical import Data
from git_receipt.git.reflog import Place, Reflog
from git_receipt.git.repo import Repo
from git_receipt.record.session import worktree_dir
from git_receipt.store import files


class Made(Data, frozen=True):
    """A commit that was made here, with what git reported of it."""

    commit: str
    # The commits that git says it was made from, oldest first.
    sources: tuple[str, ...] = ()
    # Tips that were reset away or rewritten. Git does not say whether their work is in this commit.
    left_behind: tuple[str, ...] = ()
    # For the last commit of a rebase, the branch's old tip.
    replaces: str | None = None
    # A session was open.
    is_watched: bool = False
    # Git made it from its sources, with no chance for anyone to edit it.
    by_git_alone: bool = False
    # Git says that it is a copy of other commits, as a pick or a squash is.
    is_copy: bool = False
    # No hook ran, so it may have sources that nobody heard of.
    is_unreported: bool = False
    at: int = 0


class Undone(Data, frozen=True):
    """A tip that HEAD left, while its work may have stayed in the worktree."""

    tip: str
    at: int


class Progress(Data, frozen=True):
    """Saved after each look."""

    place: Place
    # Tips whose history has been looked at.
    examined: tuple[str, ...] = ()
    # Commits whose receipt a later commit or a fetch may complete, and what is known of them.
    unfinished: tuple[str, ...] = ()
    reports: tuple[Made, ...] = ()
    undone: tuple[Undone, ...] = ()


def load(repo: Repo) -> Progress | None:
    """None in a worktree that has never recorded."""
    return files.load(worktree_dir(repo) / "progress.json", Progress)


def save(repo: Repo, progress: Progress) -> None:
    """If a power cut undoes this, the next look only repeats itself."""
    files.save(worktree_dir(repo) / "progress.json", progress, sync=False)


def begin(repo: Repo, place: Place) -> None:
    """Makes sealing start from here, unless it has started already."""
    if load(repo) is None:
        save(repo, Progress(place, tuple(filter(None, [repo.resolve("HEAD")]))))


def is_behind(repo: Repo) -> bool:
    """Whether HEAD has moved since the last look, as after a commit that ran no hook."""
    known = load(repo)
    return known is None or not known.place or known.place != Reflog(repo, count=8).place


def has_new_commit(repo: Repo) -> bool:
    """Whether HEAD's last move, since the last look, was to a commit that git made here."""
    return is_behind(repo) and any(entry.made_commit for entry in Reflog(repo, count=1).entries)


def made_from_path(repo: Repo) -> Path:
    """Where the prepare-commit-msg hook leaves its note."""
    return worktree_dir(repo) / "made-from"
