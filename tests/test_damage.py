"""A fault in the recorder's own state costs at most the commit that it hit, and is never silent."""

import fcntl
import os

import pytest

SESSION = ".git/receipt/sessions/$(tr -d '\"' < .git/receipt/open)"


def test_a_refused_commit_costs_only_its_own_receipt(ana):
    deep = "d/" * 201
    ana.sh(f"git receipt start; mkdir -p {deep}; echo x > {deep}f")
    assert "folders deep" in ana.says("git add -A; git commit -qm deep; git rm -rq d; git commit -qm gone")
    ana.plain("a.txt", 1)
    assert "recorder-failed" in ana.passes()["coverage"]["reasons"]
    ana.sh("git receipt stop")
    ana.record("a.txt", 2)
    ana.passes()


@pytest.mark.parametrize("ref", ["notes/receipts", "receipts-spare/*", "receipts/local/*"])
def test_a_stale_lock_on_one_of_our_refs_is_removed(ana, ref):
    ana.record("a.txt", 1)
    ana.sh(f"touch -d '1 hour ago' $(echo .git/refs/{ref}).lock")
    ana.record("a.txt", 2)
    assert ana.sh("find .git -name '*.lock'") == ""
    assert ana.sh("git notes --ref=receipts show")


def test_a_stuck_writer_does_not_hold_up_a_commit(ana):
    ana.sh("git receipt start")
    with (ana.path / ".git/receipt/lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.utime(lock.fileno(), (0, 0))
        assert "still writing" in ana.says("echo x >> a.txt; git commit -qam work")
    ana.passes()


@pytest.mark.parametrize(
    "damage",
    [
        f"truncate -s -300 {SESSION}/events.jsonl",
        f"sed -i '$d' {SESSION}/events.jsonl",
        f": > {SESSION}/events.jsonl",
        f"rm {SESSION}/events.jsonl",
        f'sed -i \'s/"duration_ms":./"duration_ms":x/\' {SESSION}/events.jsonl',
        f"echo junk > {SESSION}/tally.json",
        f"echo junk > {SESSION}/start.json",
        "echo junk > .git/receipt/open",
    ],
)
def test_a_damaged_session_goes_on_with_a_gap(ana, damage):
    ana.sh("git receipt start; echo x >> a.txt; git commit -qam one; git receipt gate -- true")
    ana.sh(
        f"echo y >> c.txt; git receipt gate -- true; git receipt gate -- true; git checkout -q c.txt; {damage}"
    )
    ana.sh("git receipt status; git receipt mark after")
    ana.plain("a.txt", 1)
    assert {"recorder-failed", "state-damaged"} & set(ana.passes()["coverage"]["reasons"])
    ana.push()
    ana.world.clone().passes("HEAD~2..")


def test_no_damaged_file_keeps_a_sealed_receipt_from_being_published(world, ana):
    first = ana.record("a.txt", 1)
    ana.sh("git receipt start; git receipt gate -- true; echo x >> b.txt; git receipt stop")
    ana.sh("find .git/receipt -name '*.json' -o -path '*/stopped/*' | while read f; do : > $f; done")
    assert "damaged" in ana.sh("git receipt doctor", 1)
    ana.sh("git push -q")
    world.clone().passes(first)
    ana.sh("git receipt attach; git receipt doctor")
