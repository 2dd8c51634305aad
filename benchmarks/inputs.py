"""Generated repositories, histories and agent logs. Receipts are made by the product's own code, in bulk."""

import json
import os
import random
from pathlib import Path
from unittest.mock import patch

from scratch import Scratch

from git_receipt.evidence import canonical, events
from git_receipt.evidence.baseline import Capture
from git_receipt.evidence.patch import Patch
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record.sealing import share, write
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.records import Records
from git_receipt.record.session import Session
from git_receipt.record.start import begin_aside
from git_receipt.store.writer import Writer


def name(number: int) -> str:
    return f"src/d{number // 1000}/e{number // 50 % 20}/f{number}.py"


def text(number: int) -> str:
    return "".join(f"value_{number}_{line} = {line}\n" for line in range(40))


def _blob(path: str, content: str) -> str:
    return f"M 100644 inline {path}\ndata {len(content)}\n{content}\n"


def _commit(number: int, changes: str) -> str:
    return f"commit refs/heads/main\ncommitter bench <bench@example.com> {1_700_000_000 + number} +0000\ndata 2\nc\n{changes}\n"


def project(root: Path, folder: str, files: int, commits: int = 0) -> Scratch:
    """With hooks, a policy, and a remote that has it all. Each commit edits three files."""
    work, chance = Scratch.new(root, folder), random.Random(1)
    work.git("receipt", "init")
    first = _blob(".git-receipt.toml", (work.path / ".git-receipt.toml").read_text())
    stream = [_commit(0, first + "".join(_blob(name(n), text(n)) for n in range(files)))]
    added = [""] * files
    for number in range(1, commits + 1):
        # Low numbers are the hot files.
        chosen = {int(files * chance.random() ** 3) for _ in range(3)}
        for n in chosen:
            added[n] += f"edit_{number} = {chance.random()}\n"
        stream.append(_commit(number, "".join(_blob(name(n), text(n) + added[n]) for n in chosen)))
    work.git("fast-import", "--quiet", stdin="".join(stream).encode())
    work.git("reset", "-q", "--hard")
    work.git("clone", "-q", "--bare", ".", f"../{folder}.git")
    work.git("remote", "add", "origin", f"../{folder}.git")
    work.git("fetch", "-q")
    work.git("remote", "set-head", "origin", "main")
    work.git("branch", "-qu", "origin/main")
    return work


def _calls(count: int) -> list[events.Payload]:
    """Shaped like a shell command's five events."""
    found: list[events.Payload] = []
    while len(found) < count:
        call, detail = os.urandom(4).hex(), os.urandom(32).hex()
        found += [
            events.ToolProposed(call, "shell", ("pytest",), (), False, detail),
            events.Decision(call, True, "rule"),
            events.ToolSent(call, False, detail),
            events.CommandStart(call, ("pytest",), (), detail),
            events.CommandExit(call, 0),
        ]
    return found[:count]


def add_events(work: Scratch, count: int) -> None:
    with patch.dict(os.environ, work.env, clear=True):
        journal = Session.required(Repo.discover(work.path)).journal
        journal.extend(("claude", payload, canonical.timestamp()) for payload in _calls(count))


def add_receipts(work: Scratch, sessions: int, each: int) -> None:
    """One for every commit but the first, with `each` events, and published."""
    commits = work.git("rev-list", "--reverse", "HEAD").split()[1:]
    size = -(-len(commits) // sessions)
    with patch.dict(os.environ, work.env, clear=True), patch("os.fsync"):
        repo = Repo.discover(work.path)
        clone = Clone(repo)
        records = Records(clone)
        lineage = Lineage(records)
        for batch in (commits[start : start + size] for start in range(0, len(commits), size)):
            session, receipts = begin_aside(repo, Capture()), []
            for commit in batch:
                head = session.journal.extend(
                    ("claude", payload, canonical.timestamp()) for payload in _calls(each)
                )
                target = Target.of(clone.trees, commit)
                evidence = Evidence(records, target)
                evidence.add_session(session, share.unpaid(session))
                with patch.object(lineage, "fork", lambda base: base), patch.object(lineage, "head", commit):
                    changes = write.changes(clone, target, dict.fromkeys(target.diff, "session"))
                    receipts.append(write.sign(evidence, lineage, Patch(changes)).receipt)
                session.update(shared=head.count)
            Writer(clone.store).add(receipts)
    for path in work.path.glob(".git/receipt/staged/*"):
        path.unlink()
    work.git("gc", "-q")
    work.git("receipt", "push")
    work.git("-C", f"../{work.path.name}.git", "gc", "-q")


def signed_commits(root: Path, count: int) -> Scratch:
    work = Scratch.new(root, "ssh-signed")
    work.sh(
        f"""ssh-keygen -q -t ed25519 -N '' -f key; echo "bench@example.com $(cat key.pub)" > allowed
        git config gpg.format ssh; git config user.signingKey "$PWD/key"; git config gpg.ssh.allowedSignersFile allowed
        for n in $(seq {count}); do git commit -qS --allow-empty -m $n; done"""
    )
    return work


def claude_log(path: Path, megabytes: int, output_lines: int = 250, claims_every: int = 0) -> None:
    """A request, a shell command and its output, over and over. After so many, a turn ends with a claim."""
    calls = 0
    common = {"sessionId": "bench", "cwd": "/", "timestamp": "2027-01-01T00:00:00.000Z"}
    with path.open("w") as file:
        while (n := file.tell()) < megabytes * 10**6:
            call = {
                "type": "tool_use",
                "id": f"c{n}",
                "name": "Bash",
                "input": {"command": f"pytest -q tests/test_{n}.py | tail"},
            }
            usage = {"input_tokens": 900 + n % 997, "output_tokens": 50, "cache_read_input_tokens": 30_000}
            message = {"id": f"m{n}", "model": "claude-sonnet-4-5", "usage": usage, "content": [call]}
            output = "collected some tests, all passed\n" * output_lines
            result = {"content": [{"type": "tool_result", "tool_use_id": f"c{n}", "content": output}]}
            outcome = {
                "toolUseResult": {"stdout": output},
                "permissionDecision": {"decision": "accept", "source": "config"},
            }
            print(json.dumps(common | {"type": "assistant", "message": message}), file=file)
            print(json.dumps(common | {"type": "user", "message": result} | outcome), file=file)
            calls += 1
            if claims_every and calls % claims_every == 0:
                answer = message | {"id": f"a{n}", "content": [{"type": "text", "text": "All tests pass."}]}
                print(json.dumps(common | {"type": "assistant", "message": answer}), file=file)
                print(json.dumps(common | {"type": "user", "message": {"content": "Go on."}}), file=file)
