"""The repositories that this person has chosen to record, each known by its normalised remote URL."""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Data
from git_receipt.git import urls
from git_receipt.git.repo import Repo
from git_receipt.record import always_on
from git_receipt.signing import keys
from git_receipt.store import files
from git_receipt.store.remotes import main_remote

# Begins the name of the record of a clone that has no remote yet.
_NO_REMOTE = "clone-"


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


class Enrolment(Data, frozen=True):
    """What `install` chose, for the repository's other clones to follow."""

    agents: tuple[str, ...]
    # The git directory that `install` ran in, and its `receipt.*` settings at that time.
    clone: bytes
    settings: dict[str, bytes]


def _records() -> Path:
    """The agent hook looks no further unless this folder exists."""
    return keys.home() / "enrolled"


def _record(repo: Repo) -> Path:
    shared = folder(repo)
    return _records() / (shared.name if shared else _NO_REMOTE + canonical.digest(bytes(repo.common_dir)))


def _declined(repo: Repo) -> Path:
    return files.state_dir(repo) / "uninstalled"


def _own_settings(repo: Repo) -> dict[str, bytes]:
    listed = repo.ask("config", "--local", "--includes", "--name-only", "--get-regexp", r"^receipt\.") or ""
    settings = {key: repo.config[key] for key in listed.splitlines()}
    # Another clone may have no remote of that name, and its receipts must not go to the code's remote instead.
    if (remote := settings.get("receipt.remote")) and remote != main_remote(repo):
        settings["receipt.remote"] = repo.config.get(f"remote.{remote}.url", remote)
    return {key: os.fsencode(value) for key, value in settings.items()}


def _first_clone(enrolment: Enrolment) -> Repo | None:
    """The clone that `install` ran in, if it is still there and recording."""
    path = Path(os.fsdecode(enrolment.clone))
    try:
        repo = Repo.discover(path)
    except (ReceiptError, OSError):
        return None
    return repo if repo.common_dir == path and always_on.is_on(repo) else None


def _save(repo: Repo, agents: Iterable[str]) -> None:
    enrolment = Enrolment(tuple(sorted(set(agents))), bytes(repo.common_dir), _own_settings(repo))
    files.save(_record(repo), enrolment)
    # The agent hook notes there which clones it need not ask about again.
    shutil.rmtree(keys.home() / "passed-over", ignore_errors=True)


def notice_new_remotes() -> None:
    """Enrols the URL of each clone that had no remote at `install`, and has one now."""
    for path in _records().glob(_NO_REMOTE + "*"):
        waiting = files.load(path, Enrolment)
        repo = _first_clone(waiting) if waiting else None
        if waiting and repo and repo.remotes:
            earlier = files.load(_record(repo), Enrolment)
            _save(repo, waiting.agents + (earlier.agents if earlier else ()))
        if repo is None or repo.remotes:
            path.unlink(missing_ok=True)


def load(repo: Repo) -> Enrolment | None:
    """This person's enrolment of the repository, or None if they never chose it."""
    notice_new_remotes()
    return files.load(_record(repo), Enrolment)


def every() -> list[Enrolment]:
    """All of this person's enrolments."""
    found = (files.load(_records() / name, Enrolment) for name in files.names(_records()))
    return [enrolment for enrolment in found if enrolment]


def to_follow(repo: Repo) -> Enrolment | None:
    """The enrolment that this clone takes up unasked, if any."""
    remote = main_remote(repo)
    if remote is None or _declined(repo).exists():
        return None
    # A project with no origin is not a clone of whatever it has added as a remote.
    tracked = (value for key, value in repo.config.items() if re.fullmatch(r"branch\..+\.remote", key))
    return load(repo) if remote == "origin" or remote in tracked else None


def adopt_settings(repo: Repo, enrolment: Enrolment) -> None:
    """Gives the clone those `receipt.*` settings of the first clone that it has no value of its own for."""
    first = _first_clone(enrolment)
    settings = _own_settings(first) if first and address(first) == address(repo) else enrolment.settings
    for key in settings.keys() - _own_settings(repo).keys():
        repo.set_config(key, os.fsdecode(settings[key]))


def enrol(repo: Repo, agents: Iterable[str]) -> None:
    """Chooses the repository, and adds these agents to those that its clones record."""
    earlier = load(repo)
    _declined(repo).unlink(missing_ok=True)
    _save(repo, [*agents, *(earlier.agents if earlier else ())])


def drop_agents(repo: Repo, agents: Collection[str]) -> None:
    """No clone of the repository takes up these agents from now on."""
    if earlier := load(repo):
        kept = tuple(name for name in earlier.agents if name not in agents)
        files.save(_record(repo), replace(earlier, agents=kept))


def end(repo: Repo) -> None:
    """No further clone starts to record, and this one does not even if another enrols the repository again."""
    notice_new_remotes()
    files.write(_declined(repo), b"")
    _record(repo).unlink(missing_ok=True)
    with suppress(OSError):
        _records().rmdir()
