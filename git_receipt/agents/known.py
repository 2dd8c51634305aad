"""The agents that have an adapter, and where each keeps its files."""

import os
import shutil
from pathlib import Path

from git_receipt.agents import claude, codex, copilot, gemini, neutral, opencode
from git_receipt.agents.facts import Adapter, Envelope, Json

ADAPTERS: dict[str, Adapter] = {
    module.ADAPTER.name: module.ADAPTER for module in (claude, codex, gemini, copilot, opencode)
}


def home(adapter: Adapter) -> Path:
    """The folder that holds the agent's settings and logs."""
    moved = os.environ.get(adapter.home_variable)
    return Path(moved, adapter.folder_in_variable) if moved else Path.home() / adapter.home_folder


def is_present(adapter: Adapter) -> bool:
    """Whether the agent is installed on this machine."""
    return bool(shutil.which(adapter.name)) or home(adapter).is_dir()


def named(name: str) -> Adapter:
    """The adapter for this name. Any name but ours is of an agent that sends neutral events."""
    return ADAPTERS.get(name) or neutral.adapter(name)


def sender(hook_of: str, payload: Json) -> Adapter:
    """Copilot also runs hooks that were set up for Claude, with its own payloads."""
    if hook_of == neutral.HOOK:
        return neutral.adapter(neutral.parse(payload).agent)
    return copilot.ADAPTER if hook_of == "claude" and "timestamp" in payload else ADAPTERS[hook_of]


def log_of(adapter: Adapter, envelope: Envelope) -> str | None:
    """The path of a conversation's log, if the payload or the agent's layout gives it."""
    if envelope.log or adapter is not copilot.ADAPTER:
        return envelope.log
    return str(home(adapter) / adapter.log_pattern.replace("*", os.path.basename(envelope.conversation)))
