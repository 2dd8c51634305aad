"""The agents that have an adapter, and where each keeps its files."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from git_receipt.agents import (
    claude,
    codex,
    copilot,
    cursor,
    gemini,
    neutral,
    opencode,
    senders,
    unknown,
    vscode,
)
from git_receipt.agents.facts import Adapter, Envelope, Json

ADAPTERS: dict[str, Adapter] = {
    module.ADAPTER.name: module.ADAPTER
    for module in (claude, codex, gemini, copilot, opencode, cursor, vscode)
}


def home(adapter: Adapter) -> Path:
    """The folder that holds the agent's settings and logs."""
    moved = os.environ.get(adapter.home_variable)
    return Path(moved, adapter.folder_in_variable) if moved else Path.home() / adapter.home_folder


def _is_present(adapter: Adapter) -> bool:
    if adapter is vscode.ADAPTER:
        return vscode.has_copilot()
    return bool(shutil.which(adapter.name)) or home(adapter).is_dir()


def present() -> list[str]:
    """The names of the agents that are installed on this machine."""
    return [name for name, adapter in ADAPTERS.items() if _is_present(adapter)]


def hooked_through(adapter: Adapter) -> Adapter:
    """The agent whose hook records this one. Both Copilots run every file in one folder, so they share a hook."""
    if adapter is vscode.ADAPTER and home(adapter).resolve() == home(copilot.ADAPTER).resolve():
        return copilot.ADAPTER
    return adapter


def to_hook(names: Iterable[str]) -> list[Adapter]:
    """The agents whose hooks record these, each once."""
    adapters = (hooked_through(ADAPTERS[name]) for name in names)
    return list({adapter.name: adapter for adapter in adapters}.values())


def sharing(adapter: Adapter, asked_for: Iterable[str]) -> list[Adapter]:
    """The other agents that this one's hook records, of those asked for or on this machine."""
    others = (ADAPTERS[name] for name in sorted({*asked_for, *present()} - {adapter.name}))
    return [other for other in others if hooked_through(other) is adapter]


def named(name: str) -> Adapter:
    """The adapter for this name. Any name but ours is of an agent that sends neutral events."""
    if name == unknown.ADAPTER.name:
        return unknown.ADAPTER
    return ADAPTERS.get(name) or neutral.adapter(name)


def sender(hook_of: str, payload: Json) -> Adapter:
    """The adapter of the client that sent this payload to that agent's hook."""
    if hook_of == neutral.HOOK:
        return neutral.adapter(neutral.parse(payload).agent)
    return named(senders.name(hook_of, payload))


def log_of(adapter: Adapter, envelope: Envelope) -> str | None:
    """The path of a conversation's log, if the payload or the agent's layout gives it."""
    if envelope.log or adapter is not copilot.ADAPTER:
        return envelope.log
    return str(home(adapter) / adapter.log_pattern.replace("*", os.path.basename(envelope.conversation)))
