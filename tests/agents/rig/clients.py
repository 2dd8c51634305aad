"""How each real client is installed, set up and started, and what it calls its tools.

A new client needs one entry in CLIENTS. The tests and the benchmark take it from there.
"""

import json
import platform
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rig.jail import HOME
from rig.model import URL
from rig.script import TASK, Call, Run

# Every repository is in this folder, which the clients trust and may write to.
WORK = f"{HOME}/work"
PROJECT = f"{WORK}/project"

_KEY = "dummy-key-for-the-scripted-model"
_PLATFORM = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


@dataclass(frozen=True, kw_only=True)
class Client:
    # As `git receipt install` takes it.
    name: str
    package: str
    version: str
    # Under node_modules. No install script has run, so for some this is the platform's own binary.
    program: str
    # The words before the prompt, with a place for the options of one run.
    arguments: str
    model: str
    environment: dict[str, str]
    # By their paths in HOME.
    files: dict[str, str]
    # The JSON file in HOME that gets our hooks, if they are commands.
    hooks_file: str | None = None
    # It reports through `git receipt event`, so `install` has nothing to set up for it.
    uses_shim: bool = False
    shell: Callable[[str], Call]
    read: Callable[[str], Call]
    # Creates a file, from its path and its text.
    write: Callable[[str, str], Call]
    # The calls that give TASK to a subagent and wait for it, and those that the subagent must end with.
    delegate: tuple[Call, ...] = ()
    subagent_ending: tuple[Call, ...] = ()
    # The options that go on with the last conversation, and those for a copy of a run's conversation.
    resume: str | None = None
    fork: Callable[[Run], str] | None = None


def _shell(tool: str) -> Callable[[str], Call]:
    return lambda command: Call("shell", tool, {"command": command, "description": "Run a command"})


def claude_subagent(**options: object) -> Call:
    """Claude's call for a subagent."""
    arguments = {"description": "Help", "prompt": TASK, "subagent_type": "general-purpose"}
    return Call("subagent", "Agent", {**arguments, "run_in_background": False, **options})


def codex_shell(command: str, **options: str) -> Call:
    """Codex's default models call their tools from JavaScript."""
    return Call(
        "shell", "exec", f"text(await tools.exec_command({json.dumps({'cmd': command, **options})}));"
    )


def _codex_write(path: str, text: str) -> Call:
    lines = "".join(f"+{line}\n" for line in text.splitlines())
    patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
    return Call("write", "exec", f"text(await tools.apply_patch({json.dumps(patch)}));")


def _codex_fork(run: Run) -> str:
    (thread,) = re.findall(r'"thread.started","thread_id":"(.+?)"', run.output)
    return f"fork {thread}"


CLAUDE = Client(
    name="claude",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    program=f"@anthropic-ai/claude-code-{_PLATFORM}/claude",
    arguments="--model {model} --permission-mode manual --output-format json {options} -p",
    model="claude-sonnet-4-6",
    environment={
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": _KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_AUTOUPDATER": "1",
    },
    files={
        ".claude/settings.json": json.dumps(
            {"permissions": {"allow": "Read Write Edit Agent Bash".split(), "additionalDirectories": [WORK]}}
        )
    },
    hooks_file=".claude/settings.json",
    shell=_shell("Bash"),
    read=lambda path: Call("read", "Read", {"file_path": path}),
    write=lambda path, text: Call("write", "Write", {"file_path": path, "content": text}),
    delegate=(claude_subagent(),),
    resume="--continue",
    fork=lambda _: "--continue --fork-session",
)

CODEX = Client(
    name="codex",
    package="@openai/codex",
    version="0.177.4",
    program=".bin/codex",
    # Nobody is there to accept the hooks in Codex's review.
    arguments="exec --json --model {model} --skip-git-repo-check --dangerously-bypass-hook-trust {options}",
    model="gpt-6.3-astra",
    environment={"SCRIPTED_API_KEY": _KEY},
    files={
        ".codex/config.toml": f"""
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, daemon_updates = false }}
projects."{WORK}".trust_level = "trusted"
projects."{PROJECT}".trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{URL}/v1"
env_key = "SCRIPTED_API_KEY"
wire_api = "responses"
"""
    },
    hooks_file=".codex/hooks.json",
    shell=codex_shell,
    read=lambda path: codex_shell(f"cat {path}"),
    write=_codex_write,
    delegate=(
        Call(
            "subagent",
            "collaboration.spawn_agent",
            {"task_name": "help", "message": TASK, "fork_turns": "none"},
        ),
        Call("other", "collaboration.wait_agent", {"timeout_ms": 120_000}),
    ),
    resume="resume --last",
    fork=_codex_fork,
)

GEMINI = Client(
    name="gemini",
    package="@google/gemini-cli",
    version="0.72.0",
    program=".bin/gemini",
    # With a model named, it makes no request to choose one.
    arguments="--model {model} --approval-mode auto_edit --output-format json {options} -p",
    model="gemini-2.5-pro",
    environment={"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": _KEY},
    files={
        ".gemini/settings.json": json.dumps(
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "context": {"includeDirectories": [WORK]},
                "telemetry": {"enabled": False},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            }
        ),
        ".gemini/trustedFolders.json": json.dumps({WORK: "TRUST_FOLDER"}),
        ".gemini/policies/shell.toml": """
[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 100
allowRedirection = true
""",
    },
    hooks_file=".gemini/settings.json",
    shell=_shell("run_shell_command"),
    read=lambda path: Call("read", "read_file", {"file_path": path}),
    write=lambda path, text: Call("write", "write_file", {"file_path": path, "content": text}),
    delegate=(Call("subagent", "invoke_agent", {"agent_name": "generalist", "prompt": TASK}),),
    subagent_ending=(Call("other", "complete_task", {"result": {"response": "Done."}}),),
    resume="--resume latest",
)

COPILOT = Client(
    name="copilot",
    package="@github/copilot",
    version="1.0.102",
    program=".bin/copilot",
    arguments="--model {model} --disable-client-telemetry --allow-all-tools --allow-all-paths {options} -p",
    model="gpt-4.1",
    environment={
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
        "COPILOT_PROVIDER_API_KEY": _KEY,
    },
    files={".copilot/config.json": json.dumps({"trustedFolders": [WORK, PROJECT]})},
    hooks_file=".copilot/hooks/git-receipt.json",
    shell=_shell("bash"),
    read=lambda path: Call("read", "view", {"path": path}),
    write=lambda path, text: Call("write", "create", {"path": path, "file_text": text}),
    delegate=(
        Call(
            "subagent",
            "task",
            {
                "name": "help",
                "description": "Help",
                "prompt": TASK,
                "agent_type": "general-purpose",
                "mode": "sync",
            },
        ),
    ),
    resume="--continue",
)

OPENCODE = Client(
    name="opencode",
    package="opencode-ai",
    version="1.19.5",
    program=f"opencode-{_PLATFORM}/bin/opencode",
    arguments="run --model scripted/{model} {options}",
    model="gpt-4.1",
    environment={
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
        "OPENCODE_DISABLE_SHARE": "1",
        "npm_config_offline": "true",
    },
    files={
        ".config/opencode/opencode.json": json.dumps(
            {
                "autoupdate": False,
                "share": "disabled",
                "enabled_providers": ["scripted"],
                "provider": {
                    "scripted": {
                        "npm": "@ai-sdk/openai-compatible",
                        "options": {"baseURL": f"{URL}/v1", "apiKey": _KEY},
                        "models": {"gpt-4.1": {"name": "gpt-4.1"}},
                    }
                },
                "permission": {"bash": "allow", "external_directory": "allow"},
            }
        )
    },
    shell=_shell("bash"),
    read=lambda path: Call("read", "read", {"filePath": path}),
    write=lambda path, text: Call("write", "write", {"filePath": path, "content": text}),
    delegate=(Call("subagent", "task", {"description": "Help", "prompt": TASK, "subagent_type": "general"}),),
    resume="--continue",
    fork=lambda _: "--continue --fork",
)

PI = Client(
    name="pi",
    package="@earendil-works/pi-coding-agent",
    version="1.12.0",
    program=".bin/pi",
    arguments="--provider scripted --model {model} {options} -p",
    model="gpt-4.1",
    environment={"PI_OFFLINE": "1"},
    files={
        ".pi/agent/models.json": json.dumps(
            {
                "providers": {
                    "scripted": {
                        "baseUrl": f"{URL}/v1",
                        "api": "openai-completions",
                        "apiKey": _KEY,
                        "models": [{"id": "gpt-4.1"}],
                    }
                }
            }
        ),
        ".pi/agent/extensions/git-receipt.js": (
            Path(__file__).parents[3] / "docs/examples/pi.js"
        ).read_text(),
    },
    uses_shim=True,
    shell=lambda command: Call("shell", "bash", {"command": command}),
    read=lambda path: Call("read", "read", {"path": path}),
    write=lambda path, text: Call("write", "write", {"path": path, "content": text}),
    resume="--continue",
)

CLIENTS = {client.name: client for client in (CLAUDE, CODEX, GEMINI, COPILOT, OPENCODE, PI)}
