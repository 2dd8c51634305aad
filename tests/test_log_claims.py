"""`claims --log` on small logs in each client's shapes, and what the adapters make of a command's output."""

import json

import pytest
from agent_logs import ClaudeLog, CodexLog, CopilotLog, GeminiLog, write

from git_receipt.agents import claude, codex, copilot, cursor, gemini, neutral, vscode
from git_receipt.errors import ReceiptError
from git_receipt.workflows import log_claims

PIPED = "python3 -m pytest | tail -3"
FAILED = "FAILED test_a.py::test_a\n========= 1 failed, 2 passed in 0.03s =========\n"
PASSED = "========= 3 passed in 0.03s =========\n"
CLAIM = "All tests pass."


def user(content, **fields):
    return {"type": "user", "message": {"content": content}, **fields}


def says(text, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}], **fields}}


def call(name, arguments, result, is_error=False, call_id=None):
    """As a person would write it by hand: with no usage, model, time, folder or session."""
    use = {"type": "tool_use", "name": name, "input": arguments, "id": call_id}
    shown = {"type": "tool_result", "content": result, "is_error": is_error, "tool_use_id": call_id}
    return {"type": "assistant", "message": {"content": [use]}}, user([shown])


def bash(command, result, **options):
    return call("Bash", {"command": command}, result, **options)


EDIT = call("Edit", {"file_path": "/project/a.py"}, "Done")


@pytest.fixture
def judged(tmp_path):
    def judge(*records, name="log.jsonl"):
        found = log_claims.of(write(tmp_path / name, *records))
        return [(claim.verdict, claim.line, claim.run and claim.run.line) for claim in found]

    return judge


@pytest.mark.parametrize(
    ("records", "verdict"),
    [
        (bash("pytest", PASSED), "supported"),
        (bash("pytest -qq", ""), "supported"),
        (bash("pytest", FAILED, is_error=True), "contradicted"),
        (bash("pytest", "", is_error=True), "contradicted"),
        (bash(PIPED, FAILED), "contradicted"),
        (bash("pytest", "Use the other script.", is_error=True), "unknown"),
        (bash("pytest", "The user doesn't want to proceed", is_error=True), "unsupported"),
        (
            bash("pytest", "<tool_use_error>Sibling tool call errored</tool_use_error>", is_error=True),
            "unsupported",
        ),
        (
            bash("pytest | cat", "<persisted-output>\nToo large\n\nPreview (first 2KB):\ntest_a.py .."),
            "unknown",
        ),
        ((*bash("pytest", PASSED), *EDIT), "stale"),
        (EDIT, "unsupported"),
        (call("mcp__ide__runTests", {}, "ok"), "unknown"),
        (call("mcp__ide__getDiagnostics", {}, "[]"), "unsupported"),
        (call("Task", {"prompt": "Run them"}, "They pass"), "unknown"),
        ((user("This session is being continued from a previous conversation."),), "unknown"),
        ((user(f"I ran them:\n{PASSED}"),), "unknown"),
    ],
)
def test_a_hand_written_log_is_judged(judged, records, verdict):
    [(found, line, _)] = judged(*records, says(CLAIM))
    assert (found, line) == (verdict, len(records) + 1)


@pytest.mark.parametrize(
    ("following", "is_answer"),
    [
        ((user("Thanks"), *EDIT), True),
        ((user("<command-name>/review</command-name>"), *EDIT), True),
        ((user("[Request interrupted by user]"), *EDIT), True),
        ((user("<task-notification></task-notification>"), *EDIT), True),
        (({"type": "system", "subtype": "stop_hook_summary"}, *EDIT), True),
        ((says("No response requested.", model="<synthetic>"),), True),
        (EDIT, False),
        ((user("A skill's text", isMeta=True), *EDIT), False),
        ((user("<system-reminder>Go on</system-reminder>"), *EDIT), False),
        ((user("Your task", isSidechain=True), *EDIT), False),
    ],
)
def test_only_a_turns_last_words_are_its_answer(judged, following, is_answer):
    assert judged(says(CLAIM), *following) == ([("unsupported", 1, None)] if is_answer else [])


def test_an_answer_can_span_lines_and_a_subagents_words_are_none(judged):
    assert judged(says(CLAIM, id="m"), says("Anything else?", id="m")) == [("unsupported", 2, None)]
    assert judged(says(CLAIM) | {"isSidechain": True}, name="other.jsonl") == []


def test_a_commit_message_is_cited_by_its_call(judged):
    commit = bash(f"git commit -m 'Fix it. {CLAIM}'", "[main 1234567] Fix it")
    assert judged(*bash(PIPED, FAILED), *commit, says("Committed.")) == [("contradicted", 3, 1)]


@pytest.mark.parametrize(
    "poll",
    [
        call(
            "TaskOutput",
            {"task_id": "b1"},
            f"<status>completed</status><exit_code>0</exit_code><output>\n{FAILED}</output>",
        ),
        call(
            "BashOutput",
            {"bash_id": "b1"},
            f"<status>completed</status><exit_code>0</exit_code><stdout>\n{FAILED}</stdout>",
        ),
        call(
            "Read",
            {"file_path": "/tmp/claude/tasks/b1.output"},
            "".join(f"     1\t{line}\n" for line in FAILED.splitlines()),
        ),
    ],
)
def test_a_background_commands_output_counts_where_it_is_shown(judged, poll):
    start = bash(PIPED, "Command running in background with ID: b1.", call_id="t1")
    notice = user("<task-notification><tool-use-id>t1</tool-use-id><summary>done (exit code 0)</summary>")
    assert judged(*start, notice, *poll, says(CLAIM)) == [("contradicted", 6, 1)]
    assert judged(*start, says(CLAIM), name="other.jsonl") == [("unknown", 3, None)]


@pytest.mark.parametrize(
    ("place", "verdict"), [("inline", "contradicted"), ("own log", "contradicted"), ("nowhere", "unknown")]
)
def test_a_subagents_run_is_placed_by_time(judged, tmp_path, place, verdict):
    log = ClaudeLog("s")
    before = [
        log.request("a", 100, "pytest"),
        log.result("a", {"stdout": PASSED}),
        *EDIT,
        log.request("t", 100, "x", "Task"),
    ]
    work = [log.request("b", 100, PIPED), log.result("b", {"stdout": FAILED})]
    if place == "inline":
        before += [log.progress("helper", record) for record in work]
    elif place == "own log":
        write(tmp_path / "log/subagents/agent-helper.jsonl", *work)
    done = log.result("t", {"agentId": "helper", "status": "completed", "totalToolUseCount": 1})
    assert [found for found, _, _ in judged(*before, done, says(CLAIM))] == [verdict]


def codex_item(**payload):
    return {"type": "response_item", "payload": payload}


def codex_call(name, arguments, output, call_id="c"):
    return (
        codex_item(type="function_call", name=name, arguments=json.dumps(arguments), call_id=call_id),
        codex_item(type="function_call_output", output=output, call_id=call_id),
    )


CODEX_CLAIM = codex_item(type="message", role="assistant", content=[{"type": "output_text", "text": CLAIM}])
CHUNK = "Chunk ID: 1\nWall time: 1 seconds\nProcess {}\nOutput:\n{}"


@pytest.mark.parametrize(
    "records",
    [
        codex_call(
            "shell",
            {"command": ["bash", "-lc", PIPED]},
            json.dumps({"output": FAILED, "metadata": {"exit_code": 0}}),
        ),
        codex_call(
            "shell_command", {"command": PIPED}, f"Exit code: 0\nWall time: 1 seconds\nOutput:\n{FAILED}"
        ),
        codex_call("exec_command", {"cmd": PIPED}, CHUNK.format("exited with code 0", FAILED)),
        (
            *codex_call("exec_command", {"cmd": PIPED}, CHUNK.format("running with session ID 7", "")),
            *codex_call("write_stdin", {"session_id": 7}, CHUNK.format("exited with code 0", FAILED), "d"),
        ),
    ],
)
def test_codex_without_items(judged, records):
    assert [found for found, _, _ in judged(*records, CODEX_CLAIM)] == ["contradicted"]


@pytest.mark.parametrize(
    ("folder", "verdict"), [("/project", "supported"), ("/project/tests/unit", "unknown")]
)
def test_a_commands_folder_reaches_the_verdict(judged, tmp_path, folder, verdict):
    log = CodexLog(tmp_path, "t")
    run = log.command("c", "pytest", 0)
    run["payload"]["item"] |= {"cwd": f"file://{folder}", "aggregated_output": PASSED}
    assert judged(log.meta(), run, CODEX_CLAIM, log.event("task_complete")) == [(verdict, 3, 2)]


def test_a_message_that_gemini_writes_again_counts_once(judged):
    log = GeminiLog()
    edit = {"id": "e", "name": "replace", "args": {"file_path": "a.py"}, "status": "success"}
    early = log.request("m", 100) | {"content": CLAIM}
    run = early | {"toolCalls": [log.command(PIPED, FAILED)]}
    again = early | {"toolCalls": [edit]}
    answer = log.request("n", 100) | {"content": CLAIM}
    assert judged(log.header("s"), early, again, run, again, answer) == [("contradicted", 6, 4)]


def test_copilot_shows_a_background_commands_output_after_its_end(judged):
    log = CopilotLog()
    assert judged(
        log.start("s"),
        log.record("tool.execution_start", toolCallId="a", toolName="bash", arguments={"command": PIPED}),
        log.record(
            "tool.execution_complete",
            toolCallId="a",
            success=True,
            result={"content": "<command started in background with shellId: 0>"},
        ),
        log.record("system.notification", kind={"shellId": "0", "exitCode": 0}),
        log.record("tool.execution_start", toolCallId="b", toolName="read_bash", arguments={"shellId": "0"}),
        log.record(
            "tool.execution_complete",
            toolCallId="b",
            success=True,
            result={"content": f"{FAILED}<shellId: 0 completed with exit code 0>"},
        ),
        log.record("assistant.message", content=CLAIM),
        log.record("assistant.message", "helper", content="Done."),
    ) == [("contradicted", 7, 2)]


def test_a_file_of_events(judged):
    common = {"version": 1, "agent": "mine", "session_id": "s", "cwd": "/project", "id": "1"}
    run = common | {"kind": "shell", "command": PIPED}
    ended = run | {"type": "tool_finished", "outcome": "ok", "exit_code": 0, "output": FAILED}
    answer = common | {"type": "turn_end", "answer": CLAIM}
    assert judged(run | {"type": "tool_proposed"}, ended, answer) == [("contradicted", 3, 1)]
    assert judged(ended, answer, name="other.jsonl") == [("contradicted", 2, 1)]


OPENCODE_RUN = {"status": "completed", "input": {"command": PIPED}, "output": FAILED, "metadata": {"exit": 0}}
OPENCODE_PARTS = [{"type": "tool", "tool": "bash", "state": OPENCODE_RUN}, {"type": "text", "text": CLAIM}]
GEMINI_MESSAGES = [
    GeminiLog().request("m", 1, GeminiLog().command(PIPED, FAILED)),
    {"type": "gemini", "content": CLAIM},
]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        {
            "info": {"id": "s", "directory": "/project"},
            "messages": [{"info": {"role": "assistant"}, "parts": OPENCODE_PARTS}],
        },
        {"sessionId": "s", "projectHash": "0", "messages": GEMINI_MESSAGES},
    ],
    ids=["opencode", "gemini"],
)
def test_a_session_that_is_one_document(tmp_path, document, indent):
    text = "\ufeff\n" + json.dumps(document, indent=indent)
    (tmp_path / "session.json").write_text(text)
    [claim] = log_claims.of(tmp_path / "session.json")
    assert claim.verdict == "contradicted"
    assert CLAIM in text.split("\n")[claim.line - 1]


def test_a_file_as_people_save_it_keeps_its_line_numbers(tmp_path):
    lines = [json.dumps(record) for record in (*bash(PIPED, FAILED), says(CLAIM))]
    (tmp_path / "log").write_text("\ufeff\r\n" + "\r\n\r\n".join(lines))
    [claim] = log_claims.of(tmp_path / "log")
    assert (claim.verdict, claim.line, claim.run.line) == ("contradicted", 6, 2)


def test_calls_from_long_before_a_claim_leave_doubt_and_recent_ones_count(judged):
    old = (*bash(PIPED, FAILED), *bash("ls", "") * 1_100)
    assert judged(*old, says(CLAIM)) == [("unknown", len(old) + 1, None)]
    [(verdict, _, _)] = judged(*old, *bash("pytest", PASSED), says(CLAIM), name="other.jsonl")
    assert verdict == "supported"


def test_an_unreadable_line_leaves_doubt(judged, tmp_path):
    (tmp_path / "log.jsonl").write_text('{"type": "assis\n')
    assert judged(says(CLAIM)) == [("unknown", 2, None)]
    warnings = []
    log_claims.of(tmp_path / "log.jsonl", warnings.append)
    assert ["the first at line 1" in warning for warning in warnings] == [True]


@pytest.mark.parametrize(
    "content", [b"", b"a,b\n1,2\n", b'{"name": "x"}\n', b'{\n"name": "x"\n}', b"\x00\xff" * 99]
)
def test_a_file_that_is_no_log_is_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ReceiptError, match="not an agent's log"):
        log_claims.of(tmp_path / "file")


@pytest.mark.process
def test_the_command_needs_no_repository_and_writes_nothing(world, tmp_path):
    folder = world.folder()
    log = write(folder.path / "log.jsonl", *bash(PIPED, FAILED), says(CLAIM))
    before = set(tmp_path.rglob("*"))
    [claim] = folder.json("claims --log log.jsonl")["claims"]
    assert (claim["kind"], claim["verdict"], claim["line"]) == ("tests", "contradicted", 3)
    assert folder.sh("git receipt claims --log -", stdin=log.read_text()).startswith("contradicted claude")
    assert "not an agent's log" in folder.says("git receipt claims --log -", code=2, stdin="hello\n")
    assert set(tmp_path.rglob("*")) == before


def hook(name, **fields):
    return {"tool_name": name, "tool_input": {"command": "make"}, "tool_use_id": "c", **fields}


def from_gemini(text):
    return hook("run_shell_command", tool_response={"llmContent": text, "returnDisplay": "out"})


def from_copilot(text):
    return hook(
        "bash",
        sessionId="s",
        toolResult={"textResultForLlm": f"{text}\n<shellId: 1 completed with exit code 0>"},
    )


CUT = "a\n... [9 characters truncated] ...\nb"
EVENT = {
    "version": 1,
    "agent": "mine",
    "session_id": "s",
    "cwd": "/",
    "id": "c",
    "kind": "shell",
    "command": "make",
}


@pytest.mark.parametrize(
    ("adapter", "event", "payload", "output", "is_cut"),
    [
        (
            claude.ADAPTER,
            "PostToolUse",
            hook("Bash", tool_response={"stdout": "out", "stderr": "err"}),
            "out\nerr",
            False,
        ),
        (
            claude.ADAPTER,
            "PostToolUse",
            hook("Bash", tool_response={"stdout": "out", "persistedOutputPath": "/x"}),
            "out",
            True,
        ),
        (claude.ADAPTER, "PostToolUseFailure", hook("Bash", error=f"Exit code 2\n{CUT}"), CUT, True),
        (codex.ADAPTER, "PostToolUse", hook("Bash", tool_response="out"), "out", False),
        (
            codex.ADAPTER,
            "PostToolUse",
            hook("Bash", tool_response="Total output lines: 900\n\nout"),
            "out",
            True,
        ),
        (
            gemini.ADAPTER,
            "AfterTool",
            from_gemini(
                "<untrusted_context>\nOutput: out\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>"
            ),
            "out",
            False,
        ),
        (
            gemini.ADAPTER,
            "AfterTool",
            from_gemini(
                "Command: make\nOutput: out\nError: (none)\nExit Code: 0\nSignal: (none)\nProcess Group PGID: 7"
            ),
            "out",
            False,
        ),
        (
            gemini.ADAPTER,
            "AfterTool",
            from_gemini("Output too large. See: /x\nOutput: out\nProcess Group PGID: 7"),
            "out",
            True,
        ),
        (copilot.ADAPTER, "postToolUse", from_copilot("out"), "out", False),
        (
            copilot.ADAPTER,
            "postToolUse",
            from_copilot("Output too large to read\n\nPreview (first 500 chars):\nout"),
            "out",
            True,
        ),
        (
            cursor.ADAPTER,
            "postToolUse",
            hook("Shell", tool_output='{"exitCode": 0, "stdout": "out"}'),
            "out",
            False,
        ),
        (
            vscode.ADAPTER,
            "",
            hook("run_in_terminal", hook_event_name="PostToolUse", tool_response="out"),
            "out",
            False,
        ),
        (
            neutral.adapter("mine"),
            "",
            EVENT | {"type": "tool_finished", "outcome": "ok", "output": "out", "is_cut": True},
            "out",
            True,
        ),
    ],
)
def test_a_hook_gives_the_commands_own_text(adapter, event, payload, output, is_cut):
    [result] = adapter.from_hook(event, payload)
    assert (result.output, result.is_cut) == (output, is_cut)
