"""The OpenCode plugin, under plain Node, with a hand-made sequence of OpenCode's hooks and events."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from agent import authors, journal, manifests

NODE = shutil.which("node")
pytestmark = pytest.mark.skipif(NODE is None, reason="needs node")

# Like OpenCode, it awaits hooks and not events, and exits as soon as the session is idle.
HOST = """
import { execSync } from "node:child_process"
import { GitReceipt } from "./plugin.mjs"

const directory = process.cwd()
const known = { main: { id: "main", directory }, child: { id: "child", parentID: "main", directory } }
const client = { session: { get: async ({ path }) => ({ data: known[path.id] }) } }
const hooks = await GitReceipt({ client, directory })
let serial = 0
const emit = (type, sessionID, more) => void hooks.event({ event: { type, properties: { sessionID, ...more } } })
const part = (sessionID, part) => emit("message.part.updated", sessionID, { part })
const idle = (sessionID) => emit("session.idle", sessionID)
const prompt = (sessionID) =>
  hooks["chat.message"](
    { sessionID },
    { message: { id: `m${serial++}`, model: { modelID: "gpt-4.1" } }, parts: [{ type: "text", text: "go" }] },
  )

function request(sessionID, { completed, finishes = true } = {}) {
  const messageID = `m${serial++}`
  emit("message.updated", sessionID, { info: { id: messageID, role: "assistant", modelID: "gpt-4.1", time: { completed } } })
  part(sessionID, { type: "step-start", messageID })
  const tokens = { input: 900, output: 8, reasoning: 2, cache: { read: 100, write: 0 } }
  if (finishes) part(sessionID, { type: "step-finish", id: `p${serial++}`, messageID, tokens })
}

async function bash(sessionID, command, error) {
  const call = { sessionID, callID: "call_0", tool: "bash" }
  await hooks["tool.execute.before"](call, { args: { command } })
  if (!error) {
    await hooks["shell.env"](call)
    execSync(command, { stdio: "ignore" })
  }
  const state = error ? { status: "error", error } : { status: "completed", output: "", metadata: { exit: 0 } }
  part(sessionID, { type: "tool", ...call, state: { ...state, input: { command } } })
}

async function title(isReported) {
  await hooks["chat.params"]({ sessionID: "main", agent: "title" })
  if (!isReported) return
  const [listener] = globalThis.AI_SDK_TELEMETRY_INTEGRATIONS
  const metadata = { sessionId: "main" }
  await listener.onStart({ metadata, messages: [{ role: "user", content: "Generate a title for this conversation:\\n" }] })
  const step = { model: { modelId: "gpt-4.1-mini" }, usage: { inputTokens: 50, outputTokens: 5 } }
  await listener.onStepFinish({ metadata, ...step })
  await listener.onStepFinish({ metadata: { sessionId: "main" }, ...step })
}
"""


def plugin(checkout):
    return Path(checkout.env["HOME"], ".config/opencode/plugins/git-receipt.js")


@pytest.fixture
def ana(world):
    checkout = world.project()
    checkout.sh("git receipt install opencode")
    return checkout


def play(checkout, script):
    folder = checkout.world.root
    shutil.copy(plugin(checkout), folder / "plugin.mjs")
    (folder / "host.mjs").write_text(f"{HOST}\n{script}\nprocess.exit(0)\n")
    done = subprocess.run(
        [NODE, folder / "host.mjs"], cwd=checkout.path, env=checkout.env, capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def sealed(checkout):
    checkout.commit()
    (manifest,) = manifests(checkout)
    return (
        manifest["coverage"]["reasons"],
        manifest["cost"]["input_tokens"],
        manifest["cost"]["output_tokens"],
    )


def test_a_turn_with_a_subagent_refusals_and_a_title(ana):
    play(
        ana,
        """
        await prompt("main"); request("main", { completed: 1 })
        await bash("main", "echo one >> a.txt"); request("main")
        await bash("main", "rm a.txt", "The user has specified a rule which prevents you")
        await bash("main", "rm -r .", "Blocked by another plugin")
        await prompt("child"); await bash("child", "echo two >> a.txt"); request("child"); idle("child")
        await bash("main", "echo three >> a.txt"); request("main"); await title(true); idle("main")
        """,
    )
    ana.sh("echo hand >> a.txt")
    assert sealed(ana) == ([], 3050, 35)
    agent = "opencode (gpt-4.1)"
    assert authors(ana, "a.txt") == {"one": agent, "two": agent, "three": agent, "hand": "between-turns"}
    recorded = journal(ana)
    proposed = [one["by_subagent"] for one in recorded if one["type"] == "tool.proposed"]
    assert proposed == [False, False, False, True, False]
    assert [one["programs"] for one in recorded if one["type"] == "command.start"] == [["echo"]] * 3
    assert [(one["allow"], one["by"]) for one in recorded if one["type"] == "decision"] == [(False, "rule")]
    boundaries = [one["type"] for one in recorded if one["type"].startswith(("turn.", "subagent."))]
    assert boundaries == ["turn.start", "subagent.start", "subagent.stop", "turn.end"]


def test_usage_is_in_before_a_call_that_commits(ana):
    play(ana, 'await prompt("main"); request("main"); await bash("main", "echo 1 > a.txt; git commit -am x")')
    assert manifests(ana)[0]["cost"]["input_tokens"] == 1000


def test_an_exit_in_the_middle_of_a_turn_loses_nothing(ana):
    play(
        ana, 'await prompt("main"); await bash("main", "echo one >> a.txt"); request("main"); request("main")'
    )
    assert sealed(ana) == ([], 2000, 20)


def test_a_command_that_an_exit_cuts_off_has_started(ana):
    play(
        ana,
        """
        const call = { sessionID: "main", callID: "c", tool: "bash" }
        await prompt("main")
        await hooks["tool.execute.before"](call, { args: { command: "make" } })
        await hooks["shell.env"](call)
        """,
    )
    ana.edit("a.txt", 1)
    ana.commit()
    assert [one["programs"] for one in journal(ana) if one["type"] == "command.start"] == [["make"]]


@pytest.mark.parametrize("unseen", ["await title(false)", 'request("main", { finishes: false })'])
def test_a_request_whose_tokens_never_come_is_a_gap(ana, unseen):
    play(
        ana,
        f'await prompt("main"); await bash("main", "echo 1 > a.txt"); request("main"); {unseen}; idle("main")',
    )
    assert sealed(ana) == (["no-usage"], None, None)


def test_it_disturbs_nothing_when_the_recorder_is_gone_or_the_input_is_strange(ana):
    text = plugin(ana).read_text()
    python = json.loads(text.partition("const HOOK = ")[2].partition("\n")[0])[0]
    plugin(ana).write_text(text.replace(python, str(ana.world.root / "gone"), 1))
    play(
        ana,
        """
        for (const hook of Object.values(hooks)) { await hook(); await hook({}, {}); await hook({ event: {} }) }
        await prompt("main"); await bash("main", "echo ran > a.txt"); request("main"); idle("main")
        """,
    )
    assert ana.read("a.txt") == "ran\n"


def test_uninstall_removes_the_plugin(ana):
    ana.sh("git receipt uninstall opencode")
    assert not plugin(ana).exists()
