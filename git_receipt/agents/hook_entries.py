"""What we put in an agent's settings: the entry that runs the hook for one event, or a whole plugin."""

import json
import shlex
import sys
from importlib.resources import files as package_files

from git_receipt.agents.facts import Adapter, Json

# Every release's entries and plugins have this in them, wherever it was installed.
SCRIPT = "git_receipt_data/hooks/agent_hook.py"
# These clients give the last hook about a second unless asked, and Codex allows three at most.
_SESSION_END_SECONDS = {"claude": 10, "codex": 3}


def _argv(adapter: Adapter) -> list[str]:
    script = package_files("git_receipt_data") / "hooks" / "agent_hook.py"
    return [sys.executable, "-I", "-S", str(script), adapter.name]


def entry(adapter: Adapter, event: str) -> Json:
    """The item of the settings' list for this event."""
    command = shlex.join([*_argv(adapter), event, adapter.events[event]])
    # Any output, or any status but 0, would reach the agent.
    hook: Json = {"type": "command", "command": f"{command} >/dev/null 2>&1 || true"}
    if event == "SessionEnd" and adapter.name in _SESSION_END_SECONDS:
        hook["timeout"] = _SESSION_END_SECONDS[adapter.name]
    if adapter.name == "gemini":
        # Its status line shows the whole command of a hook that has no name.
        hook["name"] = "git-receipt"
    return hook if adapter.flat_hooks else {"hooks": [hook]}


def plugin(adapter: Adapter) -> bytes:
    """The adapter's plugin, with the hook's arguments up to the agent's name in place of `__HOOK_ARGV__`."""
    template = (package_files("git_receipt_data") / "hooks" / adapter.plugin).read_text(encoding="utf-8")
    return template.replace("__HOOK_ARGV__", json.dumps(_argv(adapter))).encode()
