"""Tells which client sent a payload, since many run hooks that were set up for another."""

from pathlib import PurePath

from git_receipt.agents import vscode
from git_receipt.agents.facts import Json

# The clients whose hook files others read.
_BORROWED = ("claude", "copilot", "cursor", "vscode")
# Neither Copilot sends these, and clients that imitate Claude Code's payloads with a timestamp added do.
_NOT_COPILOT = {"permission_mode", "permissionMode", "workspaceRoot"}


def name(hook_of: str, payload: Json) -> str:
    """The agent that sent this payload to that agent's hook, or `unknown`."""
    if hook_of not in _BORROWED:
        return hook_of
    if "cursor_version" in payload or (hook_of == "cursor" and "conversation_id" in payload):
        return "cursor"
    if hook_of == "cursor" or _names_a_product(payload):
        return "unknown"
    if hook_of == "claude" and "timestamp" not in payload:
        return "claude" if _is_claude(payload) else "unknown"
    if hook_of == "claude" and not _is_a_copilot(payload):
        return "unknown"
    return "vscode" if _is_vscode(hook_of, payload) else "copilot"


def _names_a_product(payload: Json) -> bool:
    """Whether it has a field like `cursor_version`, for a product that we do not know."""
    return any(key.endswith("_version") and not key.startswith(("claude", "copilot")) for key in payload)


def _is_claude(payload: Json) -> bool:
    """Claude Code names its session and its log in every payload. Codex does too, and calls its logs rollouts."""
    log = PurePath(str(payload.get("transcript_path")))
    return "session_id" in payload and log.suffix == ".jsonl" and not log.name.startswith("rollout-")


def _is_a_copilot(payload: Json) -> bool:
    # Gemini CLI can copy Claude's hooks into its own settings, and its payloads have a timestamp too.
    is_gemini = PurePath(str(payload.get("transcript_path"))).parent.name == "chats"
    return not is_gemini and not payload.keys() & _NOT_COPILOT


def _is_vscode(hook_of: str, payload: Json) -> bool:
    if vscode.event_of(payload) not in vscode.EVENTS:
        return False
    # Copilot CLI names the event only to hooks that spell it as Claude does.
    if hook_of != "claude":
        return True
    # It gives no call ids, and its log, which it names only as a turn ends, is always events.jsonl.
    log = PurePath(str(payload.get("transcript_path") or "events.jsonl"))
    return "tool_use_id" in payload or log.name != "events.jsonl"
