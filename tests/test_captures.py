"""Payloads and logs captured from the real clients, replayed through the installed hook."""

import json
from pathlib import Path

import pytest
from agent import fire, journal
from world import ROOT

CAPTURES = ROOT.parent / "shared/agents"
pytestmark = pytest.mark.skipif(not CAPTURES.is_dir(), reason="the captures of real agents are not here")

# For each shell command, in order: its exit code, or ? if unknown, or - if it never ran; then who allowed (+) or
# denied (!) it, where the client tells.
SHELL = {
    "claude": "0+rule 3+rule ?+rule -!rule -!unattended 0+rule 0+rule 0+rule",
    "claude/auto-mode-denied": "-!classifier",
    "claude/interactive": "0+rule 0+person -!person",
    "claude/interactive-always": "0+person 0+rule -!person",
    "claude/long-commands": "4+rule 0+rule 0+rule 143+rule 0+rule 5+rule",
    "claude/resume": "0+rule 0+rule",
    "claude/rewrite": "0+rule 0+rule 0+hook -!hook",
    "claude/subagent": "3+rule",
    "codex": "0 0 3 1 1 -!rule -!unattended 0 0 0",
    "codex/direct-tools": "0 0 3 1 1 -!rule -!unattended 0 0 0",
    "codex/interactive": "0 0+unknown -!person",
    "codex/long-commands": "4 0 0 143 0 5",
    "codex/rewrite": "0 0 0+unknown -!hook",
    "codex/sandbox-denied": "1 1 0 128",
    "gemini": "0 3 1 -!rule -!rule 0 0 0",
    "gemini/interactive": "0 0+person -!person",
    # The last but one printed "Exit Code: 9" and succeeded.
    "gemini/long-commands": "? 0 0 143 0 5",
    "gemini/resume": "0 0",
    "gemini/rewrite": "0 -!rule -!rule -!hook",
    "copilot": "0 3 1 -!rule -!unattended 0 0 0",
    "copilot/interactive": "0 0+person -!unknown",
    "copilot/long-commands": "4 0 0 1 0 5",
    "copilot/pascal-case": "0 3 1 -!rule -!unattended 0 0 0",
    "copilot/rewrite": "0 0 0+unknown -!hook",
}


def local(checkout, path):
    return (
        path.read_text()
        .replace("/home/dev/project", str(checkout.path))
        .replace("/home/dev", checkout.env["HOME"])
    )


def replay(checkout, capture, twice=False):
    folder, agent = CAPTURES / capture, capture.partition("/")[0]
    checkout.sh(f"git receipt install {agent} claude")
    payloads = [json.loads(line) for line in local(checkout, folder / "hooks.jsonl").splitlines()]
    names = (
        (folder / "hook-names.txt").read_text().split()
        if agent == "copilot"
        else [p["hook_event_name"] for p in payloads]
    )
    session = payloads[0].get("session_id") or payloads[0]["sessionId"]
    named = [p["transcript_path"] for p in payloads if p.get("transcript_path")]
    log = Path(
        named[-1] if named else f"{checkout.env['HOME']}/.copilot/session-state/{session}/events.jsonl"
    )
    for source in (folder / "session.jsonl", *folder.glob("subagents/*.jsonl")):
        target = log if source.parent == folder else log.with_suffix("") / "subagents" / source.name
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(local(checkout, source))
    for name, payload in zip(names, payloads, strict=True):
        # That dialect is what Copilot sends to hooks that were set up for Claude.
        for _ in range(1 + twice):
            fire(checkout, "claude" if capture.endswith("pascal-case") else agent, name, payload)
    checkout.sh("git receipt attach", code=None)
    assert checkout.json("status")["failures"] == []
    assert not list(checkout.path.glob(".git/receipt/spool/*"))
    return journal(checkout)


def shell_calls(events):
    def story(call):
        steps = {event["type"]: event for event in events if event.get("call") == call}
        code = steps.get("command.exit", {}).get("exit_code")
        decision = steps.get("decision")
        ran = ("?" if code is None else str(code)) if "command.start" in steps else "-"
        return ran + (f"{'+' if decision['allow'] else '!'}{decision['by']}" if decision else "")

    return " ".join(
        story(event["call"])
        for event in events
        if event["type"] == "tool.proposed" and event["tool"] == "shell"
    )


def check_tokens(capture, events):
    served = [
        json.loads(line) for line in (CAPTURES / capture / "served-usage.jsonl").read_text().splitlines()
    ]
    # Codex does not log its request for a title. Gemini's mock adds a token of thought a request.
    served = [request for request in served if request["main"] or capture.startswith("claude")]
    thoughts = sum(request["n"] for request in served) * capture.startswith("gemini")
    counted = [event["tokens"] for event in events if event["type"] == "model.usage"]
    expected = [sum(request[key] for request in served) for key in ("input", "cached", "output")]
    assert [sum(tokens[key] for tokens in counted) for key in ("input", "cache_read", "output")] == [
        *expected[:2],
        expected[2] + thoughts,
    ]


def test_every_capture_is_listed():
    found = {str(path.parent.relative_to(CAPTURES)) for path in CAPTURES.rglob("hooks.jsonl")}
    assert {name for name in found if not name.startswith(("opencode", "faults"))} == SHELL.keys()


@pytest.mark.parametrize("capture", SHELL)
def test_a_capture_through_the_hook(ana, capture):
    events = replay(ana, capture)
    assert shell_calls(events) == SHELL[capture]
    check_tokens(capture, events)
    assert [event for event in events if event["type"] == "gap"] == []
    assert {event["source"] for event in events} == {"recorder", capture.partition("/")[0]}
    assert sum(event.get("rewritten", False) for event in events) == capture.endswith("rewrite")
    assert sum(event["type"].startswith("subagent") for event in events) == 2 * capture.endswith("subagent")
    if "/" not in capture:
        kinds = [event["type"] for event in events]
        assert (kinds.count("file.written"), kinds.count("file.read")) == (2, capture != "codex")


@pytest.mark.parametrize("capture", ["claude", "codex", "gemini", "copilot"])
def test_one_event_through_two_hooks_counts_once(ana, capture):
    events = replay(ana, capture, twice=True)
    assert shell_calls(events) == SHELL[capture]
    assert [event["type"] for event in events if event["type"].startswith("turn")] == [
        "turn.start",
        "turn.end",
    ]
    check_tokens(capture, events)


@pytest.mark.parametrize("capture", SHELL)
def test_a_log_alone(ana, capture):
    ana.sh("git receipt start" + f"; git receipt import {CAPTURES / capture / 'session.jsonl'}" * 2)
    events = journal(ana)
    check_tokens(capture, events)
    if capture != "claude/subagent":
        codes = [
            [call.partition("+")[0] for call in calls.split()]
            for calls in (shell_calls(events), SHELL[capture])
        ]
        assert codes[0] == codes[1]
    assert ana.json("status")["session"]["gaps"] == ["no-hooks"]
