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
_RUN_ASYNC = ("claude", "codex")
_CLAUDE_WRITERS = "Write|Edit|MultiEdit|NotebookEdit"
_CLAUDE_GOES_ELSEWHERE = ("Bash(*/*)", "Bash(cd *)", "Bash(git -C *)")


def argv(name: str) -> list[str]:
    """The command that runs the hook for this agent, without the event and its role."""
    script = package_files("git_receipt_data") / "hooks" / "agent_hook.py"
    return [sys.executable, "-I", "-S", str(script), name]


def entries(adapter: Adapter, event: str) -> list[Json]:
    """Our items in the settings' list for this event."""
    role = adapter.events[event]
    hook = _hook(adapter, event, role)
    if adapter.flat_hooks:
        return [hook]
    if adapter.name in _RUN_ASYNC and event.startswith("PostToolUse"):
        # If the client exits and kills it, the log has the result.
        return [{"hooks": [hook | {"async": True}]}]
    if adapter.name == "claude" and role == "call":
        # It waits only for a call that could write in a worktree of which the turn has no snapshot yet.
        unawaited = _hook(adapter, event, "async-call") | {"async": True}
        return [
            {"matcher": _CLAUDE_WRITERS, "hooks": [hook]},
            {"matcher": "Bash", "hooks": [hook | {"if": rule} for rule in _CLAUDE_GOES_ELSEWHERE]},
            {"matcher": f"^(?!({_CLAUDE_WRITERS})$)", "hooks": [unawaited]},
        ]
    return [{"hooks": [hook]}]


def _hook(adapter: Adapter, event: str, role: str) -> Json:
    command = shlex.join([*argv(adapter.name), event, role])
    # Any output, or any status but 0, would reach the agent.
    hook: Json = {"type": "command", "command": f"{command} >/dev/null 2>&1 || true"}
    # Cursor can block an action on no output. An empty object neither blocks it nor approves it.
    if adapter.name == "cursor":
        hook["command"] += "; echo '{}'"
    elif adapter.name == "claude" and adapter.events[event] in ("start", "call"):
        hook["command"] += """; [ -z "$CURSOR_VERSION" ] || echo '{}'"""
    if event == "SessionEnd" and adapter.name in _SESSION_END_SECONDS:
        hook["timeout"] = _SESSION_END_SECONDS[adapter.name]
    if adapter.name == "gemini":
        # Its status line shows the whole command of a hook that has no name.
        hook["name"] = "git-receipt"
    return hook


def plugin(adapter: Adapter) -> bytes:
    """The adapter's plugin, with the hook's command and each event's role filled in."""
    template = (package_files("git_receipt_data") / "hooks" / adapter.plugin).read_text(encoding="utf-8")
    template = template.replace("__HOOK_ROLES__", json.dumps(adapter.events))
    return template.replace("__HOOK_ARGV__", json.dumps(argv(adapter.name))).encode()
