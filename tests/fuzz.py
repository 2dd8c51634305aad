"""Fuzzes the parsers with atheris (`pip install atheris`), in a scratch HOME.

    python tests/fuzz.py TARGET [-max_total_time=60]

A parser may refuse its input with the product's own errors. Anything else is a finding: put it in test_parsers.py.
"""

import base64
import json
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import FunctionType

import msgspec
from world import World

from git_receipt.agents import commands, known, logs
from git_receipt.agents.reader import Reader
from git_receipt.checks import junit, language, plan, summaries
from git_receipt.errors import ReceiptError
from git_receipt.evidence import chain
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.policy import allowed_signers, model
from git_receipt.record.session import Session
from git_receipt.report import block
from git_receipt.store import export
from git_receipt.verifier.commit import Verifier


def leaves(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from leaves(node[key])


ODD = [
    None,
    True,
    -1,
    1 << 70,
    1.5,
    "",
    "x",
    "\ud800",
    "\0",
    [],
    {},
    [[]],
    {"x": None},
    "0001-01-01T00:00:00+09:00",
    "../" * 9,
]


def bent(document, data):
    """Two bytes choose a field and what becomes of it; the rest may become its text."""
    for at in range(0, min(len(data) - 1, 6), 2):
        if places := list(leaves(document)):
            node, key = places[data[at] % len(places)]
            if data[at + 1] == 255:
                del node[key]
            else:
                node[key] = (
                    json.loads(json.dumps(ODD[data[at + 1]]))
                    if data[at + 1] < len(ODD)
                    else data[6:].decode(errors="replace")
                )
    return document


def spelled(data, pieces):
    """Text in which each byte past ASCII stands for a piece of the language, which a fuzzer would seldom find."""
    return "".join(chr(byte) if byte < 128 else pieces[byte % len(pieces)] for byte in data)


SHELL = (
    "pytest ,go test ,make ,npm run ,test ,cargo ,mvn ,ruff ,./ci.sh ,git ,commit ,stash ,pop ,checkout ,-m ,-F ,- ,-- ,-C ,"
    "cd ,sed -i ,cp ,rm ,cat ,tee ,head ,grep ,echo ,a.py ,test.log ,bash -c ,env ,xargs ,time ,set -e;,exit ,export ,A=,$A,"
    " && , || , | ,; , > , 2>&1 ,<<E\n,\nE\n,<<<,$(,(,),{ ,; },if ,; then ,; fi,for a in ,; do ,; done,\",',\ud800,\ue001"
).split(",")
OUTPUT = (
    "\n|5 |99999999999 |passed|failed|skipped|, | in 0.1s|=== |Tests: |total|ok  \t|FAIL|--- PASS: |a\t0.1s|test result: |ok. |"
    "; |Ran 5 tests|OK|Tests run: 5|Failures: 1|BUILD SUCCESS|examples|# pass |Found |errors|make: *** |not found|\x1b[0m"
).split("|")
XML = (
    "<testsuites>|</testsuites>|<testsuite>|</testsuite>|<testcase/>|<testcase>|</testcase>|<failure/>|<error/>|<skipped/>|"
    "<testcase |<testsuite |time='|tests='|'>|'/>|<?xml version='1.0' encoding='|utf-16|'?>|<!DOCTYPE a [|]>|&a;"
).split("|")
ENGLISH = (
    "all |All |tests |test |pass|passed |passing|fail|lint |build |types |clean|green|not |should |are |and |the |5 |5/5 |"
    "99999999999999999999 |. |, |: |\n|- [x] |- [ ] |```|`|**|\u2705|(|)|\ud800"
).split("|")


class Targets:
    def __init__(self, root):

        self.ana = World(root).project(policy='[gates.test]\nrun = "true"\n')
        self.ana.record("a.txt", 1)
        self.ana.sh("git receipt export -o ../export; git receipt start")
        self.text = self.ana.sh("git receipt show --format block").encode()
        self.note = self.ana.sh("git notes --ref=receipts show")
        os.environ.update(self.ana.env)
        self.clone = Clone(Repo.discover(self.ana.path))
        self.verifier = Verifier(self.clone)
        self.session = Session.required(self.clone.repo)

    def notes(self, data):

        bundle = json.loads(self.note)
        payload = json.dumps(
            bent(json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"])), data), separators=(",", ":")
        )
        inner = bundle | {
            "dsseEnvelope": bundle["dsseEnvelope"] | {"payload": base64.b64encode(payload.encode()).decode()}
        }
        for raw in (
            data,
            *(json.dumps(b, separators=(",", ":")).encode() for b in (inner, bent(bundle, data))),
        ):
            self.verifier.audit([Receipt(raw, self.clone.store.artifact)], None)

    def block(self, data):

        spot = int.from_bytes(data[:2]) % len(self.text)
        block.read(self.text[:spot] + data[3:] + self.text[spot + sum(data[2:3]) :])

    def export(self, data):

        folder = self.ana.world.root / "export"
        contents = json.dumps(
            bent({"format": 1, "base": None, "tip": "0" * 40, "range": False}, data)
        ).encode()
        (folder / "export.json").write_bytes(contents if len(data) % 2 else data)
        assert export.read(self.clone.trees, folder).contents.revision

    def settings(self, data):

        list(allowed_signers.read(b"a@b " + data + b" ssh-ed25519 AAAA"))
        model.parse(data + (self.ana.path / model.FILE).read_bytes(), "policy")

    def logs(self, data):

        agent, records = list(RECORDS.items())[len(data) % len(RECORDS)]
        log = self.ana.world.root / "log.jsonl"
        log.write_bytes(
            "".join(
                json.dumps(record) + "\n" for record in bent(json.loads(json.dumps(records)), data)
            ).encode()
            + data
        )
        logs.identify(log)
        reader = Reader(self.session, known.ADAPTERS[agent], os.urandom(8).hex())
        reader.state.log = str(log)
        reader.read_log(final=True)
        reader.save(turn_over=True)
        # Whatever went in, what was written must be an event that a verifier accepts.
        for line in self.session.journal.path.read_bytes().splitlines():
            chain.read_line(line)
        self.session.journal.path.write_bytes(b"")
        for path in (
            self.session.withheld.path,
            *(self.clone.repo.git_dir / "receipt/conversations").iterdir(),
        ):
            path.unlink(missing_ok=True)

    def shell(self, data):

        command, _, output = spelled(data, SHELL).partition("\0")
        commands.summarise(command)
        made = plan.with_output(plan.of(command, "/app/src", "/app"), output + spelled(data, OUTPUT), False)
        assert msgspec.json.decode(msgspec.json.encode(made), type=plan.Plan) == made
        for exit_code in (0, 1, None):
            plan.steps(made, exit_code, has_ended=True)

    def summaries(self, data):

        for summary in summaries.read(spelled(data, OUTPUT)):
            assert all(
                count is None or count >= 0 for count in (summary.passed, summary.failed, summary.skipped)
            )

    def statements(self, data):

        kinds = [said.kind for said in language.statements(spelled(data, ENGLISH))]
        assert len(kinds) == len(set(kinds))

    def junit(self, data):

        folder = self.ana.world.root
        text = spelled(data, XML)
        for report in (text, f"<testsuite>{text}</testsuite>"):
            (folder / "junit.xml").write_bytes(report.encode())
            with suppress(junit.Unreadable):
                summary = junit.read(folder, "junit.xml", ["junit.xml"])
                assert summary.passed + summary.failed + summary.skipped <= report.count("testcase")

    def run(self, target, data):

        # No log may stop a receipt, even with a clear error.
        with suppress(*[ReceiptError] * (target != "logs")):
            getattr(self, target)(data)


NAMES = ("notes", "block", "export", "settings", "logs", "shell", "summaries", "statements", "junit")
AT = {"timestamp": "2027-01-01T00:00:00Z"}
RECORDS = {
    "claude": [
        AT
        | {
            "type": "assistant",
            "sessionId": "s",
            "cwd": "/",
            "message": {
                "id": "m",
                "model": "claude-sonnet-4-5",
                "usage": {"input_tokens": 5, "output_tokens": 1, "cache_read_input_tokens": 2},
                "content": [
                    {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "rm x"}},
                    {"type": "tool_use", "id": "b", "name": "Read", "input": {"file_path": "a.txt"}},
                ],
            },
        },
        {
            "type": "user",
            "permissionDecision": {"decision": "accept", "source": "config"},
            "message": {
                "content": [
                    {
                        "type": "tool_result",
                        "tool_use_id": id,
                        "content": "Exit code 3",
                        "is_error": id == "a",
                    }
                    for id in "ab"
                ]
            },
        },
    ],
    "codex": [
        AT
        | {
            "type": "token_usage_record",
            "payload": {
                "response_id": "r",
                "model": "gpt-5",
                "usage": {"input_tokens": 5, "output_tokens": 1},
            },
        },
        {
            "type": "e",
            "payload": {
                "type": "function_call",
                "name": "exec_command",
                "call_id": "c",
                "arguments": '{"cmd": "ls"}',
            },
        },
        {
            "type": "e",
            "payload": {
                "type": "function_call_output",
                "call_id": "c",
                "output": "Command blocked by PreToolUse hook",
            },
        },
        *(
            {
                "type": "e",
                "payload": {
                    "type": "item_completed",
                    "item": {"id": item["type"], "status": "completed"} | item,
                },
            }
            for item in (
                {"type": "CommandExecution", "command": ["sh", "-c", "ls"], "exit_code": 0},
                {"type": "FileChange", "changes": {"a": 1}},
            )
        ),
    ],
    "gemini": [
        AT
        | {
            "type": "gemini",
            "id": "m",
            "model": "gemini-2.5-pro",
            "tokens": {"input": 5, "output": 1, "cached": 1},
            "toolCalls": [
                {"id": "a", "name": "run_shell_command", "args": {"command": "ls"}, "status": "success"}
            ],
        }
    ],
    "copilot": [
        AT
        | {
            "type": "session.usage_record",
            "id": "u",
            "data": {"usage": {"model": "gpt-4.1", "inputTokens": 5, "outputTokens": 1}},
        },
        {
            "type": "tool.execution_start",
            "data": {"toolCallId": "a", "model": "m", "toolName": "bash", "arguments": {"command": "ls"}},
        },
        {
            "type": "permission.requested",
            "data": {"requestId": "p", "permissionRequest": {"toolCallId": "a"}},
        },
        {"type": "permission.completed", "data": {"requestId": "p", "result": {"kind": "approved"}}},
        {
            "type": "tool.execution_complete",
            "data": {"toolCallId": "a", "success": True, "shellExecution": {"exitCode": 0}},
        },
    ],
}

if __name__ == "__main__":
    import atheris

    for name, module in list(sys.modules.items()):
        for value in vars(module).values() if name.startswith("git_receipt") else ():
            for function in vars(value).values() if isinstance(value, type) else [value]:
                if isinstance(function, FunctionType) and function.__module__ == name:
                    atheris.instrument_func(function)
    target = sys.argv.pop(1)
    with tempfile.TemporaryDirectory() as folder:
        targets = Targets(Path(folder))
        os.fsync = lambda _: None
        atheris.Setup(sys.argv, lambda data: targets.run(target, data))
        atheris.Fuzz()
