"""The repositories that this person has chosen to record, each known by its normalised remote URL."""

import os
from pathlib import Path

from git_receipt.evidence import canonical
from git_receipt.git import urls
from git_receipt.git.repo import Repo
from git_receipt.signing import keys
from git_receipt.store.remotes import main_remote


def address(repo: Repo) -> str | None:
    """The main remote's normalised URL, after `insteadOf`. Other remotes say nothing of what this is a clone of."""
    remote = main_remote(repo)
    url = repo.ask("ls-remote", "--get-url", "--", remote) if remote else None
    # A linked worktree must give the same answer as the main one.
    base = repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir
    return urls.normalised(url, base) if url else None


def folder(repo: Repo) -> Path | None:
    """This person's folder for the repository, which all its clones share. It may not exist. None with no remote."""
    url = address(repo)
    return keys.home() / "repositories" / canonical.digest(os.fsencode(url)) if url else None
