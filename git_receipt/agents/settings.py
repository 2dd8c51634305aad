"""Puts the hook in an agent's user settings, and takes it out.

The user's settings, not the project's: only those work from every subfolder and worktree, and they add
no file to the repository. The hook itself does nothing in a repository that has not opted in.
"""

import json
import os
from pathlib import Path
from typing import Any

from git_receipt.agents import hook_entries, known
from git_receipt.agents.facts import Adapter, Json
from git_receipt.agents.hook_entries import SCRIPT
from git_receipt.agents.ingest import opt_in
from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.record import enrolment
from git_receipt.signing.keys import home
from git_receipt.store import files


def path(adapter: Adapter) -> Path:
    """The agent's settings file."""
    # Through a link, as into a dotfiles repository.
    return (known.home(adapter) / adapter.settings).resolve()


def _parse(raw: bytes, file: Path) -> Json:
    remedy = "Nothing was changed. Make it plain JSON, with no comments, and run this again."
    try:
        settings = json.loads(raw.decode("utf-8-sig").rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ReceiptError(f"{file} cannot be read: {error}", remedy) from error
    if not isinstance(settings, dict) or not isinstance(settings.get("hooks", {}), dict):
        raise ReceiptError(f"{file}, or its `hooks`, is not a JSON object", remedy)
    return settings


def _theirs(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if SCRIPT not in str(entry):
            kept.append(entry)
        elif isinstance(entry, dict) and (
            others := [hook for hook in entry.get("hooks", ()) if SCRIPT not in str(hook)]
        ):
            kept.append(entry | {"hooks": others})
    return kept


def _without_ours(settings: Json) -> Json:
    hooks = {}
    for event, entries in settings.get("hooks", {}).items():
        if not isinstance(entries, list) or SCRIPT not in str(entries):
            hooks[event] = entries
        elif theirs := _theirs(entries):
            hooks[event] = theirs
    return settings | {"hooks": hooks}


def _starting_point(adapter: Adapter, raw: bytes, file: Path) -> Json:
    """The settings that `install` adds its hooks to, given the file's content."""
    required = {"version": 1} if adapter.flat_hooks else {}
    return _without_ours(required | _parse(raw, file))


def _write(file: Path, data: bytes) -> None:
    files.write(file, data, file.stat().st_mode & 0o777 if file.exists() else 0o600)


def _dump(settings: Json) -> bytes:
    return json.dumps(settings, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def is_installed(adapter: Adapter) -> bool:
    """Whether the settings run this install's hook for every event."""
    file = path(adapter)
    if adapter.plugin:
        return file.exists() and file.read_bytes() == hook_entries.plugin(adapter)
    hooks = _parse(file.read_bytes(), file).get("hooks", {}) if file.exists() else {}
    return all(hook_entries.entry(adapter, event) in hooks.get(event, ()) for event in adapter.events)


def _users(adapter: Adapter) -> tuple[Path, list[str]]:
    """The repositories that still record this agent."""
    record = home() / "agents" / f"{adapter.name}.json"
    return record, [marker for marker in files.load(record, list[str]) or [] if os.path.exists(marker)]


def install(repo: Repo, adapter: Adapter) -> Path:
    """Adds the hooks and opts this repository in. Returns the settings file."""
    file = path(adapter)
    if adapter.plugin:
        _write(file, hook_entries.plugin(adapter))
    elif not is_installed(adapter):
        raw = file.read_bytes() if file.exists() else b""
        settings = _starting_point(adapter, raw, file)
        for event in adapter.events:
            if not isinstance(entries := settings["hooks"].setdefault(event, []), list):
                raise ReceiptError(
                    f"hooks.{event} in {file} is not a list",
                    "Nothing was changed. Mend it, and run this again.",
                )
            entries.append(hook_entries.entry(adapter, event))
        if SCRIPT.encode() not in raw:
            files.write(home() / "agents" / f"{adapter.name}.before", raw)
        _write(file, _dump(settings))
    record_in(repo, adapter)
    return file


def record_in(repo: Repo, adapter: Adapter) -> None:
    """Opts this clone in to the agent's hook."""
    marker = opt_in(repo, adapter.name)
    files.open_private(marker).close()
    record, users = _users(adapter)
    files.save(record, sorted({*users, str(marker)}))


def clones() -> list[Path]:
    """The git directories of the clones that record any agent."""
    markers = (marker for adapter in known.ADAPTERS.values() for marker in _users(adapter)[1])
    return sorted({Path(marker).parents[2] for marker in markers})


def uninstall(repo: Repo, adapter: Adapter) -> bool:
    """False if this repository had not opted in."""
    marker, file = opt_in(repo, adapter.name), path(adapter)
    if not marker.exists():
        return False
    marker.unlink()
    is_enrolled = any(adapter.name in chosen.agents for chosen in enrolment.every())
    if is_enrolled or _users(adapter)[1] or not file.exists():
        return True
    if adapter.plugin:
        file.unlink()
        return True
    backup = home() / "agents" / f"{adapter.name}.before"
    before = backup.read_bytes() if backup.exists() else b""
    settings = _without_ours(_parse(file.read_bytes(), file))
    if _starting_point(adapter, before, file) != settings:
        _write(file, _dump(settings))
    elif before:
        _write(file, before)
    else:
        file.unlink()
    backup.unlink(missing_ok=True)
    return True
