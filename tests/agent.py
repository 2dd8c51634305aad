"""Plays a coding agent: runs the hooks that are in its settings, as its client would."""

import json
import re
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path

from world import World

SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/git-receipt.json",
}


def is_selected(entry, hook, payload):
    """Whether Claude Code would run a hook that has a matcher or a rule."""
    if not isinstance(payload, dict):
        return "async" in hook
    command = str(payload.get("tool_input", {}).get("command"))
    is_ruled_in = "if" not in hook or fnmatch(command, hook["if"].removeprefix("Bash(")[:-1])
    return is_ruled_in and re.match(entry["matcher"], payload.get("tool_name", ""))


def fire(checkout, agent, event, payload, cwd=None):
    hooks = json.loads(Path(checkout.env["HOME"], SETTINGS[agent]).read_text())["hooks"].get(event, [])
    for entry, hook in ((group, inner) for group in hooks for inner in group.get("hooks", [group])):
        if "matcher" in entry and not is_selected(entry, hook, payload):
            continue
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        command = hook["command"].replace(sys.executable, "git-receipt", 1) if World.warm else hook["command"]
        done = subprocess.run(
            ["sh", "-c", command],
            input=data,
            cwd=cwd or checkout.path,
            env=checkout.env,
            capture_output=True,
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


class Claude:
    """A made-up conversation in Claude Code's shapes. Request n takes 1000 tokens in and 10 out."""

    def __init__(self, checkout, model="claude-sonnet-4-5", cwd=None, hooks=True):
        self.checkout, self.model, self.cwd, self.hooks = checkout, model, cwd or checkout.path, hooks
        self.id, self.requests = str(uuid.uuid4()), 0
        self.log = Path(checkout.env["HOME"], ".claude/projects/project", f"{self.id}.jsonl")
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.fire("SessionStart", source="startup")

    def fire(self, event, **fields):
        common = {
            "session_id": self.id,
            "transcript_path": str(self.log),
            "cwd": str(self.cwd),
            "hook_event_name": event,
        }
        if self.hooks:
            fire(self.checkout, "claude", event, common | fields, self.cwd)

    def write_log(self, kind, message, **fields):
        record = {"type": kind, "message": message, "sessionId": self.id, "cwd": str(self.cwd)}
        with self.log.open("a") as file:
            print(json.dumps(record | fields | {"timestamp": datetime.now(UTC).isoformat()}), file=file)

    def request(self, *content):
        self.requests += 1
        usage = {"input_tokens": 1000, "output_tokens": 10}
        self.write_log(
            "assistant",
            {"id": f"msg{self.requests}", "model": self.model, "usage": usage, "content": content},
        )

    def prompt(self, text="do it"):
        self.fire("UserPromptSubmit", prompt=text)
        self.write_log("user", {"content": text})
        return self

    def call(self, name, arguments, action):
        call = f"call{self.requests}"
        self.request({"type": "tool_use", "id": call, "name": name, "input": arguments})
        fields = {"tool_name": name, "tool_input": arguments, "tool_use_id": call, "model": self.model}
        self.fire("PreToolUse", **fields)
        response = {"stdout": action()}
        self.fire("PostToolUse", tool_response=response, **fields)
        result = {"type": "tool_result", "tool_use_id": call, "content": response["stdout"]}
        decision = {"decision": "accept", "source": "config"}
        self.write_log("user", {"content": [result]}, toolUseResult=response, permissionDecision=decision)
        return self

    def bash(self, command):
        return self.call("Bash", {"command": command}, lambda: self.checkout.sh(f"cd {self.cwd}\n{command}"))

    def write(self, name, content):
        return self.call(
            "Write",
            {"file_path": str(self.checkout.path / name), "content": content},
            lambda: self.checkout.write(name, content),
        )

    def stop(self, answer="done"):
        self.request({"type": "text", "text": answer})
        self.fire("Stop", last_assistant_message=answer)
        return self

    def turn(self, *commands):
        self.prompt(f"do it {self.requests}")
        for command in commands:
            self.bash(command)
        return self.stop()

    def end(self):
        self.fire("SessionEnd")


def journal(checkout):
    """Each event of every session here, as its type, its source and its payload's fields."""
    files = sorted(
        checkout.path.glob(".git/receipt/sessions/*/events.jsonl"), key=lambda path: path.stat().st_mtime
    )
    lines = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    return [
        {"type": line["event"]["type"], "source": line["event"]["source"], **line["payload"]}
        for line in lines
    ]


def manifests(checkout, commit="HEAD"):
    import base64

    lines = checkout.sh(f"git notes --ref=receipts show {commit}").splitlines()
    found = (
        json.loads(base64.b64decode(json.loads(line)["dsseEnvelope"]["payload"]))["predicate"]
        for line in lines
    )
    return sorted(found, key=lambda manifest: manifest["sealed_at"])


def authors(checkout, name):
    """Of the lines that a receipt covers."""
    lines = checkout.json(f"blame {name}")["lines"]
    return {
        line["text"]: f"{line['agent']} ({line['model']})" if line["agent"] else line["by"]
        for line in lines
        if line["covered"]
    }
