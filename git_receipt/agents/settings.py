"""Puts the hook in an agent's user settings, and takes it out.

The user's settings, not the project's: only those work from every subfolder and worktree, and they add
no file to the repository. The hook itself does nothing in a repository that has not opted in.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_receipt.agents import hook_entries, hook_settings, known
from git_receipt.agents.facts import Adapter
from git_receipt.agents.ingest import opt_in
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.record import enrolment
from git_receipt.signing.keys import home
from git_receipt.store import files


def path(adapter: Adapter) -> Path:
    """The agent's settings file."""
    # Through a link, as into a dotfiles repository.
    return Path(os.path.realpath(known.home(adapter) / adapter.settings))


@contextmanager
def _explaining(file: Path) -> Iterator[None]:
    """Turns whatever is wrong with a settings file into an error that names it."""
    try:
        yield
    except (ValueError, RecursionError) as error:
        remedy = "It was not changed. Mend it, as JSON in UTF-8, and run this again."
        raise ReceiptError(f"{file} cannot be read: {error}", remedy) from error
    except OSError as error:
        raise ReceiptError(f"{file} cannot be used: {error}", "Mend that, and run this again.") from error


def _read(file: Path) -> str:
    return file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""


def _write(file: Path, text: str) -> None:
    mode = file.stat().st_mode & 0o777 if file.exists() else 0o600
    files.write(file, text.encode(errors="surrogateescape"), mode)


def _original(adapter: Adapter) -> Path:
    """A copy of the settings from before they had our hooks."""
    return home() / "agents" / f"{adapter.name}.before"


def is_installed(adapter: Adapter) -> bool:
    """Whether the settings run this install's hook for every event."""
    file = path(adapter)
    with _explaining(file):
        if adapter.plugin:
            return file.exists() and file.read_bytes() == hook_entries.plugin(adapter)
        return file.exists() and hook_settings.is_current(_read(file), adapter)


def _add_hooks(adapter: Adapter, file: Path) -> None:
    if adapter.plugin:
        files.write(file, hook_entries.plugin(adapter))
        return
    text = _read(file)
    edited = hook_settings.with_ours(text, adapter)
    if hook_entries.SCRIPT not in text:
        _write(_original(adapter), text)
    _write(file, edited)


def _remove_hooks(adapter: Adapter, file: Path) -> None:
    text = _read(file)
    if hook_entries.SCRIPT in text:
        left = "" if adapter.plugin else hook_settings.without_ours(text, adapter, _read(_original(adapter)))
        if left:
            _write(file, left)
        else:
            file.unlink()
    _original(adapter).unlink(missing_ok=True)


def _users_record(adapter: Adapter) -> Path:
    """Lists the marker of each clone that has opted in to the agent's hook, until its `uninstall` succeeds."""
    return home() / "agents" / f"{adapter.name}.json"


def _users(adapter: Adapter) -> list[str]:
    """The markers of the clones that still record this agent."""
    return list(filter(os.path.exists, files.load(_users_record(adapter), list[str]) or []))


def install(repo: Repo, adapter: Adapter) -> Path:
    """Adds the hooks and opts this repository in. Returns the settings file."""
    file = path(adapter)
    if not is_installed(adapter):
        with _explaining(file):
            _add_hooks(adapter, file)
    record_in(repo, adapter)
    return file


def record_in(repo: Repo, adapter: Adapter) -> None:
    """Opts this clone in to the agent's hook."""
    marker = opt_in(repo, adapter.name)
    files.open_private(marker).close()
    files.save(_users_record(adapter), sorted({*_users(adapter), str(marker)}))


def clones() -> list[Path]:
    """The git directories of the clones that record any agent."""
    markers = (marker for adapter in known.ADAPTERS.values() for marker in _users(adapter))
    return sorted({Path(marker).parents[2] for marker in markers})


def uninstall(repo: Repo, adapter: Adapter) -> bool:
    """Opts this clone out, and takes out the hooks if no other needs them. False if it had not opted in.

    If the hooks cannot be taken out, recording has stopped all the same, and the next call tries again.
    """
    marker, record = opt_in(repo, adapter.name), _users_record(adapter)
    if marker.exists():
        # The clone may have moved since it was listed.
        record_in(repo, adapter)
    elif str(marker) not in (files.load(record, list[str]) or []):
        return False
    marker.unlink(missing_ok=True)
    users = _users(adapter)
    if not users and not any(adapter.name in chosen.agents for chosen in enrolment.every()):
        file = path(adapter)
        with _explaining(file):
            _remove_hooks(adapter, file)
    files.save(record, users)
    return True
