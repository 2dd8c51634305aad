"""Work is signed as the client's that did it, whoever's hooks it ran. The payloads follow each client's docs."""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from agent import SETTINGS, authors, journal, manifests

from git_receipt.agents import senders

FILES = SETTINGS | {"cursor": ".cursor/hooks.json"}
CLAUDE = {"session_id": "s", "cwd": "/r", "transcript_path": "/x/s.jsonl", "hook_event_name": "Stop"}
NOW = {"timestamp": "2026-02-09T10:30:00.000Z"}
NO_LOG = {"session_id": "s", "cwd": "/r", "hook_event_name": "PreToolUse"}


@pytest.mark.parametrize(
    ("hook_of", "payload", "sender"),
    [
        ("claude", CLAUDE, "claude"),
        ("claude", CLAUDE | {"permission_mode": "auto", "claude_code_version": "9"}, "claude"),
        ("claude", CLAUDE | {"cursor_version": "2.4.7"}, "cursor"),
        ("claude", CLAUDE | NOW, "vscode"),
        ("claude", NO_LOG | NOW | {"tool_use_id": "t"}, "vscode"),
        ("claude", NO_LOG | NOW, "copilot"),
        ("claude", CLAUDE | NOW | {"transcript_path": "/x/s/events.jsonl"}, "copilot"),
        ("claude", {"sessionId": "s", "hookName": "permissionRequest", "timestamp": 1}, "copilot"),
        ("claude", NO_LOG, "unknown"),
        ("claude", CLAUDE | {"transcript_path": ""}, "unknown"),
        ("claude", CLAUDE | {"transcript_path": "/x/rollout-1.jsonl"}, "unknown"),
        ("claude", CLAUDE | {"other_version": "1"}, "unknown"),
        ("claude", CLAUDE | NOW | {"transcript_path": "/x/chats/session-1.jsonl"}, "unknown"),
        ("claude", NOW | {"sessionId": "s", "hookEventName": "stop", "workspaceRoot": "/r"}, "unknown"),
        ("copilot", {"sessionId": "s", "timestamp": 1}, "copilot"),
        ("copilot", NO_LOG | NOW, "vscode"),
        ("cursor", {"conversation_id": "c"}, "cursor"),
        ("cursor", NOW | {"sessionId": "s", "hookEventName": "stop"}, "unknown"),
        ("gemini", CLAUDE | NOW, "gemini"),
    ],
)
def test_the_payload_says_who_sent_it(hook_of, payload, sender):
    assert senders.name(hook_of, payload) == sender


class Client:
    """Runs the hooks of each agent named, as a client does that reads all their files."""

    def __init__(self, checkout, hooks_of):
        self.checkout, self.hooks_of = checkout, hooks_of

    def fire(self, event, **fields):
        payload = json.dumps(self.common(event) | fields)
        for agent in self.hooks_of:
            hooks = json.loads(Path(self.checkout.env["HOME"], FILES[agent]).read_text())["hooks"]
            for entry in hooks.get(event if agent == "claude" else self.EVENTS[event], []):
                command = entry.get("hooks", [entry])[0]["command"]
                done = subprocess.run(
                    ["sh", "-c", command],
                    input=payload,
                    cwd=self.folder(agent),
                    env=self.checkout.env | self.ENV,
                    capture_output=True,
                    text=True,
                )
                assert (done.returncode, done.stderr) == (0, "")
                self.check(event, done.stdout)

    def folder(self, agent):
        """Cursor runs the user's hooks beside their file."""
        return Path(self.checkout.env["HOME"], ".cursor") if agent == "cursor" else self.checkout.path

    def check(self, event, output):
        assert output == ""

    def call(self, call, name, arguments, ending="PostToolUse", action=lambda: None, **result):
        fields = {"tool_use_id": call, "tool_name": name, "tool_input": arguments}
        self.fire("PreToolUse", **fields)
        action()
        self.fire(ending, **fields, **result)


class Cursor(Client):
    ENV = {"CURSOR_VERSION": "2.4.7"}  # noqa: RUF012
    EVENTS = {  # noqa: RUF012
        "UserPromptSubmit": "beforeSubmitPrompt",
        "PreToolUse": "preToolUse",
        "PostToolUse": "postToolUse",
        "PostToolUseFailure": "postToolUseFailure",
        "Stop": "stop",
    }

    def common(self, event):
        return {
            "conversation_id": "c1",
            "generation_id": "g1",
            "model": "gpt-5",
            "hook_event_name": self.EVENTS[event],
            "cursor_version": "2.4.7",
            "workspace_roots": [str(self.checkout.path)],
            "transcript_path": None,
        }

    def check(self, event, output):
        if event in ("UserPromptSubmit", "PreToolUse"):
            assert json.loads(output) == {}


class VsCode(Client):
    ENV = {}  # noqa: RUF012
    EVENTS = Cursor.EVENTS | {"UserPromptSubmit": "userPromptSubmitted", "Stop": "agentStop"}

    def common(self, event):
        return {
            "timestamp": datetime.now(UTC).isoformat(),
            "hook_event_name": event,
            "session_id": "v1",
            "transcript_path": "/storage/GitHub.copilot-chat/transcripts/v1.jsonl",
            "cwd": str(self.checkout.path),
        }


class Stranger(Client):
    ENV = {}  # noqa: RUF012

    def common(self, event):
        return {"hook_event_name": event, "session_id": "x1"}


def committed(checkout, agent, model=None):
    """The agent's events, once a commit has shown that its unreported usage is a gap and no cost."""
    # A detached process finishes each turn, and may not have yet.
    checkout.sh("git receipt attach", code=None)
    events = [event for event in journal(checkout) if event["source"] == agent]
    checkout.sh("git add -A; git commit -qm work")
    manifest = manifests(checkout)[-1]
    assert manifest["coverage"]["level"] == "partial" and manifest["cost"]["usd"] is None
    assert authors(checkout, "new.py") == {"x": f"{agent} ({model})"}
    assert not {event["source"] for event in journal(checkout)} & {"claude", "copilot"}
    return events


def of_type(events, kind, field):
    return [event[field] for event in events if event["type"] == kind]


@pytest.mark.parametrize("hooks_of", [["cursor"], ["claude"], ["cursor", "claude"]], ids="+".join)
def test_cursor_counts_once_through_either_hook_or_both(ana, hooks_of):
    ana.sh(f"git receipt install {' '.join(hooks_of)}")
    cursor = Cursor(ana, hooks_of)
    cursor.fire("UserPromptSubmit", prompt="edit")
    cursor.call("t1", "Write", {"file_path": "new.py"}, action=lambda: ana.write("new.py", "x\n"))
    output = json.dumps({"output": '"exitCode": 0', "exitCode": 3})
    cursor.call("t2", "Shell", {"command": "make"}, tool_output=output)
    cursor.call("t3", "Shell", {"command": "rm a"}, "PostToolUseFailure", failure_type="permission_denied")
    cursor.fire("Stop", status="completed")
    events = committed(ana, "cursor", "gpt-5")
    assert of_type(events, "tool.proposed", "tool") == ["write", "shell", "shell"]
    assert of_type(events, "command.exit", "exit_code") == [3]
    assert of_type(events, "decision", "allow") == [False]
    assert [event["type"] for event in events if "turn" in event["type"]] == ["turn.start", "turn.end"]


@pytest.mark.parametrize("hooks_of", [["copilot"], ["copilot", "claude"]], ids="+".join)
def test_vs_code_is_its_own_agent_and_a_skipped_command_did_not_run(ana, hooks_of):
    ana.sh("git receipt install vscode claude")
    code = VsCode(ana, hooks_of)
    code.fire("UserPromptSubmit", prompt="edit")
    patch = {"input": f"*** Begin Patch\n*** Add File: {ana.path}/new.py\n+x\n*** End Patch"}
    code.call("t1", "apply_patch", patch, action=lambda: ana.write("new.py", "x\n"), tool_response="Done")
    code.call("t2", "run_in_terminal", {"command": "make"}, tool_response="Command exited with code 7")
    skipped = "The user chose to skip the tool call, they want to proceed without running it"
    code.call("t3", "run_in_terminal", {"command": "rm a"}, tool_response=skipped)
    code.fire("Stop")
    events = committed(ana, "vscode")
    assert of_type(events, "tool.proposed", "tool") == ["write", "shell", "shell"]
    assert of_type(events, "tool.result", "ok") == [True]
    assert of_type(events, "command.exit", "exit_code") == [None]
    assert of_type(events, "decision", "by") == ["person"]
    assert [event["type"] for event in events if "turn" in event["type"]] == ["turn.start", "turn.end"]


def test_a_client_that_we_cannot_name_is_unknown(ana):
    ana.sh("git receipt install claude")
    stranger = Stranger(ana, ["claude"])
    stranger.fire("UserPromptSubmit", prompt="edit")
    stranger.call("t1", "write", {"to": "new.py"}, action=lambda: ana.write("new.py", "x\n"))
    stranger.fire("Stop")
    events = committed(ana, "unknown")
    assert [event["type"] for event in events if "call" in event] == ["tool.proposed"]
