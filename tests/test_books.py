"""Each request and each tool call counts once, and what is known to be missing is a gap."""

import stat
from pathlib import Path
from typing import NamedTuple

import pytest
from agent import Claude, fire, journal, manifests
from agent_logs import ClaudeLog, CodexLog, CopilotLog, GeminiLog, write

from git_receipt.agents import claude as claude_adapter
from git_receipt.agents import copilot as copilot_adapter
from git_receipt.agents import facts
from git_receipt.agents import gemini as gemini_adapter
from git_receipt.agents.registry import Registry


class Books(NamedTuple):
    tokens: int
    # Each call's kind, with a star if a subagent made it.
    calls: str = ""
    gaps: tuple[str, ...] = ()


def of_type(checkout, kind):
    return [event for event in journal(checkout) if event["type"] == kind]


def books(checkout):
    calls = (
        call["tool"] + ("*" if call["by_subagent"] else "") for call in of_type(checkout, "tool.proposed")
    )
    return Books(
        sum(event["tokens"]["input"] for event in of_type(checkout, "model.usage")),
        " ".join(sorted(calls)),
        tuple(gap["reason"] for gap in of_type(checkout, "gap") if gap["reason"] != "no-hooks"),
    )


def imported(checkout, *logs):
    for log in logs:
        checkout.sh(f"git receipt import {log}")
    return books(checkout)


@pytest.fixture
def repo(ana):
    ana.sh("git receipt start")
    return ana


@pytest.fixture
def folder(world, repo):
    return world.root / "logs"


def registry(checkout):
    return Path(checkout.env["HOME"], ".local/state/git-receipt/counted.sqlite")


def test_a_log_counts_in_the_first_repository_that_imports_it(world, repo, folder):
    log = ClaudeLog("one")
    path = write(folder / "one.jsonl", log.request("m1", 100, "ls"), log.result("m1"), log.total(300))
    assert imported(repo, path, path) == Books(300, "shell")
    other = world.clone("other")
    other.env = repo.env
    assert "Left out 1 request that another repository" in other.says(
        f"git receipt start; git receipt import {path}"
    )
    assert books(other) == Books(0)
    assert stat.S_IMODE(registry(repo).stat().st_mode) == 0o600
    assert str(world.root).encode() not in registry(repo).read_bytes()


def test_conversations_that_number_their_requests_alike_both_count(repo, folder):
    logs = [write(folder / f"{name}.jsonl", ClaudeLog(name).request("m1", 100, "ls")) for name in "ab"]
    assert imported(repo, *logs) == Books(200, "shell shell")


@pytest.mark.parametrize("damage", ["echo this is no database at all > $LEDGER", "mkdir $LEDGER"])
def test_a_ledger_that_cannot_be_used_loses_nothing(repo, folder, damage):
    repo.sh(f"mkdir -p $(dirname $LEDGER); {damage}", LEDGER=str(registry(repo)))
    path = write(folder / "one.jsonl", ClaudeLog("one").request("m1", 100, "ls"))
    assert imported(repo, path, path) == Books(100, "shell")


def test_a_claim_whose_round_was_never_saved_can_be_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    first = Registry("one", Path("/a"), 0)
    with first.writing():
        first.claim(b"key")
    views = [("one", "/a", 0), ("one", "/a", 1), ("one", "/b", 0), ("two", "/a", 0)]
    holders = []
    for conversation, worktree, saves in views:
        view = Registry(conversation, Path(worktree), saves)
        with view.writing():
            holders.append(view.holder(b"key"))
    assert holders == ["nobody", "counted", "worktree", "conversation"]


def test_a_fuller_count_adds_only_the_difference(repo, folder):
    log = ClaudeLog("one")
    path = write(folder / "one.jsonl", log.request("m1", 100))
    imported(repo, path)
    assert imported(repo, write(path, log.request("m1", 300))) == Books(300)


@pytest.mark.parametrize(("total", "inherits"), [(1500, "the parent's total"), (800, "nothing")])
def test_a_fork_repeats_neither_requests_nor_calls(repo, folder, total, inherits):
    parent, fork = ClaudeLog("parent"), ClaudeLog("fork")
    history = [parent.request("m1", 100, "ls"), parent.result("m1")]
    write(folder / "parent/subagents/agent-a.jsonl", parent.request("s1", 200))
    # A title took 400 tokens, which only the total shows.
    first = write(folder / "parent.jsonl", *history, parent.total(700))
    write(folder / "fork.jsonl", *(record | fork.common for record in history), fork.request("m2", 800))
    second = write(folder / "fork.jsonl", fork.total(total))
    assert imported(repo, first, second) == Books(1500, "shell"), inherits


@pytest.mark.parametrize(
    ("name", "total", "expected"),
    [
        (f"us.anthropic.{ClaudeLog.MODEL}-v1:0", 1000, Books(1000)),
        ("claude-sonnet-4-5@20250929", 1200, Books(1200)),
        ("claude-sonnet-4-5[1m]", 1000, Books(1000)),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/x1", 1200, Books(1200)),
        (ClaudeLog.MODEL, 900, Books(1000, gaps=("log-unbalanced",))),
    ],
)
def test_requests_are_checked_against_the_total(repo, folder, name, total, expected):
    log = ClaudeLog("one")
    assert (
        imported(repo, write(folder / "one.jsonl", log.request("m1", 1000), log.total(total, name)))
        == expected
    )
    assert {event["model"] for event in of_type(repo, "model.usage")} == {ClaudeLog.MODEL}


def test_a_subagent_after_a_resume_is_not_held_against_the_earlier_total(repo, folder):
    log = ClaudeLog("one")
    path = write(folder / "one.jsonl", log.request("m1", 100), log.total(100), log.request("m2", 200))
    write(folder / "one/subagents/workflows/w/agent-a.jsonl", log.request("s1", 400, "ls"))
    assert imported(repo, write(path, log.total(700))) == Books(700, "shell*")


def test_a_total_that_is_written_after_clear_is_counted(ana):
    ana.sh("git receipt install claude")
    first = Claude(ana).turn("echo x >> a.txt")
    first.fire("SessionEnd", reason="clear")
    write(first.log, ClaudeLog(first.id).total(5000, first.model))
    Claude(ana).turn("echo y >> a.txt").end()
    ana.commit()
    assert manifests(ana)[0]["cost"]["input_tokens"] == 7000


@pytest.mark.parametrize(
    ("has_progress", "sublog", "expected"),
    [
        (True, None, Books(700, "shell* subagent")),
        (True, "agent-a.jsonl", Books(700, "shell* subagent")),
        (False, "agent-a.jsonl", Books(700, "shell* subagent")),
        (False, "one/subagents/agent-a.jsonl", Books(700, "shell* subagent")),
        (False, None, Books(100, "subagent", ("log-missing",))),
    ],
)
def test_an_older_claudes_subagent(repo, folder, has_progress, sublog, expected):
    log = ClaudeLog("one")
    path = write(folder / "one.jsonl", log.request("m1", 100, "-", tool="Task"))
    work, last = [log.request("s1", 200, "ls"), log.result("s1")], log.request("s2", 400)
    if has_progress:
        write(path, *(log.progress("a", record) for record in work))
    if sublog:
        write(folder / sublog, *work, last)
    write(folder / "agent-b.jsonl", ClaudeLog("another").request("x", 800))
    result = {
        "agentId": "a",
        "status": "completed",
        "totalToolUseCount": 1,
        "usage": last["message"]["usage"],
    }
    assert imported(repo, write(path, log.result("m1", result))) == expected


def test_a_refused_command_in_an_older_log_never_started(repo, folder):
    log, path = ClaudeLog("one"), folder / "one.jsonl"
    errors = [
        "The user doesn't want to proceed with this tool use.",
        "[Request interrupted by user for tool use]",
        "Permission to use Bash with command rm x has been denied.",
        "PreToolUse:Bash hook error: no",
        "Our own hook's words",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "Exit code 2\nThe user doesn't want to proceed",
    ]
    for number, error in enumerate(errors):
        write(path, log.request(f"m{number}", 100, f"rm {number}"), log.result(f"m{number}", error=error))
    imported(repo, path)
    assert [event["by"] for event in of_type(repo, "decision")] == ["person", "person", "rule", "hook"]
    assert len(of_type(repo, "command.start")) == 1
    assert [event["exit_code"] for event in of_type(repo, "command.exit")] == [2]


def test_tiers_reach_the_events(repo, folder):
    claude, codex = ClaudeLog("one"), CodexLog(folder, "two")
    requests = [claude.request("m1", 100, speed="fast"), claude.request("m2", 100, service_tier="standard")]
    settings = codex.event("thread_settings_applied", thread_settings={"service_tier": "priority"})
    write(codex.path, codex.meta(), settings, codex.request("r1", 100))
    imported(repo, write(folder / "one.jsonl", *requests), codex.path)
    assert [event.get("tier") for event in of_type(repo, "model.usage")] == ["fast", None, "priority"]


@pytest.mark.parametrize("is_lost", [False, True])
def test_codexs_nested_subagents(repo, folder, is_lost):
    root, child, grandchild = (CodexLog(folder, name) for name in ("root", "child", "grandchild"))
    grandchild.path = folder / "sessions/2026/03/02/rollout-2026-03-02T00-00-00-grandchild.jsonl"
    write(root.path, root.meta(), root.request("r1", 100), *root.spawn("c1", "child"))
    copied = root.command("c0", "ls", 0) | {"ordinal": 1}
    own = [child.request("r2", 200), *child.spawn("c2", "grandchild")]
    meta = child.meta("root", subagent_history_start_ordinal=2)
    write(child.path, meta, copied, *(record | {"ordinal": 2} for record in own))
    if is_lost:
        assert imported(repo, root.path) == Books(300, "subagent subagent*", ("log-missing",))
        return
    write(
        grandchild.path,
        grandchild.meta("root"),
        grandchild.request("r3", 400),
        grandchild.command("c3", "make", 1),
    )
    assert imported(repo, root.path, child.path) == Books(700, "shell* subagent subagent*")
    assert [event["exit_code"] for event in of_type(repo, "command.exit")] == [1]


@pytest.mark.parametrize(("meta", "gaps"), [({"forked_from_id": "x"}, ()), ({}, ("log-unbalanced",))])
def test_codexs_total_may_start_higher_only_in_a_fork(repo, folder, meta, gaps):
    log = CodexLog(folder, "one", total=5000)
    write(log.path, log.meta(**meta), log.request("r1", 100), log.request("r2", 200))
    assert imported(repo, log.path) == Books(300, gaps=gaps)


@pytest.mark.parametrize("is_lost", [False, True])
def test_geminis_nested_subagents(repo, folder, is_lost):
    log = GeminiLog()
    path = write(
        folder / "session-1.jsonl", log.header("one"), log.request("m1", 100, log.delegation("c1", "a"))
    )
    write(
        folder / "one/a.jsonl", log.header("a", "subagent"), log.request("m2", 200, log.delegation("c2", "b"))
    )
    if is_lost:
        assert imported(repo, path) == Books(300, "subagent subagent*", ("log-missing",))
        return
    write(folder / "a/b.jsonl", log.header("b", "subagent"), log.request("m3", 400, log.command("ls", "x")))
    assert imported(repo, path) == Books(700, "shell* subagent subagent*")


@pytest.mark.parametrize(
    ("output", "code", "expected"),
    [("ok", 0, 0), ("bad", 3, 3), ("ok\nExit Code: 3", 0, None), ("ok\nExit Code: 3", 1, 1)],
)
@pytest.mark.parametrize("as_cells", [False, True])
def test_geminis_exit_code_is_not_taken_from_output(output, code, expected, as_cells):
    call = GeminiLog().command("make", output, code)
    if as_cells:
        call["resultDisplay"] = [[{"text": line}, {"text": "   "}] for line in output.splitlines()]
    *_, result = gemini_adapter.from_log(GeminiLog().request("m1", 100, call), {})
    assert result.exit_code == expected


def test_other_output_does_not_pass_for_an_exit_code():
    notice = "<task-notification><tool-use-id>t</tool-use-id><summary>done</summary>exit code 3</summary>"
    *_, result = claude_adapter.from_hook("UserPromptSubmit", {"prompt": notice})
    assert result == facts.Finished("t", None, "ok", None)
    view = {
        "toolName": "view",
        "toolArgs": {},
        "toolResult": {"textResultForLlm": "completed with exit code 3>"},
    }
    [result] = copilot_adapter.from_hook("postToolUse", view | {"sessionId": "s"})
    assert (result.outcome, result.exit_code) == ("ok", None)


@pytest.mark.parametrize(("total", "expected"), [(300, 300), (700, 700), (200, 300)])
def test_copilots_total(repo, folder, total, expected):
    log = CopilotLog()
    path = write(
        folder / "events.jsonl", log.start("one"), log.request(100), log.request(200, "a"), log.total(total)
    )
    assert imported(repo, path) == Books(expected, gaps=("log-unbalanced",) if total < expected else ())


def test_copilots_nested_subagents_are_part_of_the_turn(ana):
    ana.sh("git receipt install copilot")
    log, path = CopilotLog(), Path(ana.env["HOME"], ".copilot/session-state/root/events.jsonl")
    write(path, log.start("root"), log.request(100), log.request(200, "a"), log.request(400, "b"))
    child = {"sessionId": "a", "agentId": "a", "parentAgentId": "root"}
    grandchild = {"sessionId": "b", "agentId": "b", "parentAgentId": "a"}
    call = {"toolName": "bash", "toolArgs": {"command": "ls"}}
    hooks = [
        ("sessionStart", {"source": "new"}),
        ("userPromptSubmitted", {"prompt": "go"}),
        *(("subagentStart", who | {"transcriptPath": str(path)}) for who in (child, grandchild)),
        ("userPromptSubmitted", grandchild | {"prompt": "task"}),
        ("preToolUse", grandchild | call),
        ("agentStop", grandchild),
        *(("subagentStop", who | {"transcriptPath": str(path)}) for who in (grandchild, child)),
        ("agentStop", {}),
        ("sessionEnd", {}),
    ]
    for number, (event, fields) in enumerate(hooks):
        fire(ana, "copilot", event, {"sessionId": "root", "cwd": str(ana.path), "timestamp": number} | fields)
    assert books(ana) == Books(700, "shell*")
    assert [len(of_type(ana, kind)) for kind in ("turn.start", "turn.end", "subagent.start")] == [1, 1, 2]
