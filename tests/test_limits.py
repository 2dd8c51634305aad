"""Input past a limit is refused under a cap on memory and processor time, and recording goes on."""

import json

import pytest
import rfc8785
from agent import Claude
from forgery import Forgery, sha256

pytestmark = [pytest.mark.slow, pytest.mark.process]

CAPPED = "ulimit -v 1500000 -t 30; "


def test_a_huge_note(ana):
    ana.plain("a.txt", 1)
    ana.sh("git notes --ref=receipts add -C $(head -c 200000000 /dev/zero | git hash-object -w --stdin)")
    assert "no receipt" in ana.sh("ulimit -v 300000; git receipt verify", 1)


def test_a_huge_or_deep_artifact_or_bundle(ana):
    ana.record("a.txt", 1)
    ana.push()
    for data, reason in ((b" " * (65 << 20), "too-large"), (b"[" * 1_000_000, "malformed")):
        forgery = Forgery(ana)
        forgery.replace("patch", data)
        assert reason in forgery.store().sh(CAPPED + "git receipt verify --offline", 1)
    forgery = Forgery(ana)
    for raw in (b" " * (5 << 20) + b"{}", b'{"x":' * 500_000):
        assert "malformed" in forgery.store(raw=raw).sh(CAPPED + "git receipt verify --offline", 1)
    forgery.manifest["sessions"][0]["count"] = 2_000_001
    forgery.store().fails("integrity", "too-large", "--offline")


@pytest.mark.parametrize(("width", "depth"), [(100, 8), (1, 250)])
def test_a_tree_that_stands_for_too_many_paths(ana, width, depth):
    bomb = ana.sh(
        f"""entry="100644 blob $(git rev-parse HEAD:a.txt)"
        for _ in $(seq {depth}); do entry="40000 tree $(seq -f "$entry\t%g" {width} | git mktree)"; done
        git commit-tree -p HEAD -m bomb $(printf '%s\\tcommits\\n' "$entry" | git mktree)"""
    )
    assert "split it" in ana.says(CAPPED + f"git receipt verify {bomb}", 2)
    ana.sh(f"git update-ref refs/receipts/bomb {bomb}")
    ana.sh(
        CAPPED
        + "git receipt start; echo x >> a.txt; git receipt stop; git commit -qam work; git receipt verify"
    )
    ana.plain("b.txt", 1)
    ana.sh(CAPPED + "git receipt verify", 1)


def test_a_commit_of_too_many_paths_is_a_gap(ana):
    entries = 'seq -f "100644 $(git rev-parse HEAD:a.txt)\tmany/%g" 100001 | git update-index --index-info'
    ana.sh(CAPPED + f"git receipt start; {entries}; git commit -qm many")
    assert "100000 paths" in ana.says(CAPPED + "git receipt amend", 2)
    ana.sh("echo x >> a.txt; git commit -qm work a.txt")
    assert "too-many-paths" in ana.passes()["coverage"]["reasons"]


def test_a_huge_payload_is_a_gap(ana):
    ana.sh("git receipt install claude")
    claude = Claude(ana).prompt().bash("echo x >> a.txt")
    claude.fire("PostToolUse", tool_response="x" * (40 << 20))
    claude.stop()
    ana.sh(CAPPED + "git commit -qam work")
    assert ana.passes()["coverage"]["reasons"] == ["payload-unreadable"]


def test_a_full_session_takes_no_more_events_and_says_so(ana):
    ana.sh("git receipt install claude; git receipt start")
    (path,) = ana.path.glob(".git/receipt/sessions/*/events.jsonl")
    line = json.loads(path.read_text())
    line["event"] |= {"sequence": 1_900_000, "previous_event_sha256": sha256(b"")}
    path.write_bytes(rfc8785.dumps(line) + b"\n")
    assert "git receipt stop" in ana.says("git receipt mark x", 2)
    Claude(ana).turn("true").end()
    session = ana.json("status")["session"]
    assert (session["gaps"], session["events"]) == (["too-many-events"], 1_900_002)


def test_endless_gate_output_a_huge_policy_and_a_huge_block(ana):
    ana.sh("ulimit -v 500000; git receipt start; git receipt gate -- 'yes | head -c 1000000000' > /dev/null")
    ana.sh("yes '# comment' | head -c 2000000 > ../policy.toml")
    assert "is over" in ana.says(CAPPED + "git receipt verify --policy ../policy.toml", 2)
    assert "is over" in ana.says(CAPPED + "yes | git receipt verify --block -", 2)
