"""Evidence survives crashes, full and read-only disks, racing writers, gc and a wrong clock."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agent import Claude, journal, manifests
from world import World

# CRASH_STRIDE=1 tries every point.
STRIDE = os.environ.get("CRASH_STRIDE", "13")
WORK = "git receipt start; git receipt mark acknowledged; echo x >> a.txt"
COMMIT = "!git commit -qam work"
KEPT = ["verify", "!git receipt replay --type mark | grep acknowledged"]
FROM_CLONE = "!git clone -q ../origin.git ../fresh; cd ../fresh; git receipt verify"
PUBLISHED = f"{WORK}; git receipt stop; git commit -qam work; git push -q; git receipt push"
TOKENS_ONCE = "!git receipt show | grep '2,000 tokens in'"

# What is done first, the command that meets the fault, and what must work after it has been run again.
SCENARIOS = {
    "init": (
        "rm -r .git-receipt.toml ~/.config",
        "init",
        "!git receipt key; git receipt trust | grep ana; git receipt uninstall",
    ),
    "install": ("true", "install claude", "doctor"),
    "start": (
        "echo dirty >> b.txt",
        "start",
        "!echo x >> a.txt",
        "stop",
        "!git commit -qm work a.txt",
        "verify",
    ),
    "mark": (WORK, "mark another", "stop", COMMIT, *KEPT),
    "gate": (WORK, "gate", "stop --no-gates", COMMIT, *KEPT),
    "stop": (WORK, "stop", COMMIT, *KEPT),
    "stop-committed": (f"{WORK}; git commit -qam work", "stop", *KEPT),
    "seal": (f"{WORK}; git receipt stop; git commit -qam work", "hook post-commit", *KEPT),
    "seal-in-session": (f"{WORK}; git receipt gate; git commit -qam work", "hook post-commit", *KEPT),
    "seal-rewrite": (f"{PUBLISHED}; git commit -q --amend -m again", "hook post-rewrite", *KEPT),
    "amend": ("echo x >> a.txt; git commit -qam plain; git receipt gate", "amend", "verify"),
    "vouch": (PUBLISHED, "vouch", "!git receipt verify | grep vouched"),
    "disclose": (PUBLISHED, "disclose --yes", "push", FROM_CLONE),
    "push": (
        f"{WORK}; git receipt stop; git commit -qam work; git push -q; git receipt attach",
        "push",
        FROM_CLONE,
    ),
    "fetch": (
        f"{PUBLISHED}; git for-each-ref --format='delete %(refname)' refs/notes 'refs/receipts*/**' | git update-ref --stdin",
        "fetch",
        "verify --offline",
    ),
    "forget": (PUBLISHED, "forget RECEIPT", "push", "!! git receipt verify"),
    "import": (WORK, "import LOG", "stop", COMMIT, *KEPT, TOKENS_ONCE),
    "turn": (
        WORK,
        "turn",
        "stop",
        COMMIT,
        *KEPT,
        TOKENS_ONCE,
        "!git receipt replay --type command.start | grep -c command | grep -x 1",
    ),
}


@pytest.mark.parametrize("mode", ["kill", "ENOSPC", "EROFS"])
@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.slow
@pytest.mark.process
def test_the_next_command_recovers(tmp_path, scenario, mode, record_property):
    (tmp_path / "world").mkdir()
    ana = World(tmp_path / "world").project(policy='[gates.test]\nrun = "echo fine"\n', hooks=False)
    before, command, *recovery = SCENARIOS[scenario]
    ana.sh(before)
    if scenario == "forget":
        command = command.replace("RECEIPT", ana.passes()["receipts"][0])
    elif scenario == "import":
        command = command.replace("LOG", str(Claude(ana, hooks=False).turn("true").log))
    elif scenario == "turn":
        ana.sh("git receipt install claude")
        claude = Claude(ana).prompt().bash("true")
        claude.request()
        # Spooled as the hook does, but not handed over.
        ana.write(
            ".git/receipt/spool/9000000000000000000-1.claude.SessionEnd", f'{{"session_id":"{claude.id}"}}'
        )
    driver = [
        sys.executable,
        Path(__file__).with_name("faults.py"),
        ana.world.root,
        mode,
        STRIDE,
        command,
        *recovery,
    ]
    done = subprocess.run(
        driver, cwd=ana.path, env=ana.env | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    record_property("points", int(done.stdout))
    assert int(done.stdout) > 0


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], capture_output=True
    ).returncode:
        pytest.skip("a file system cannot be mounted here")
    yield tmp_path
    subprocess.run(["umount", "-l", tmp_path], check=True)


@pytest.mark.parametrize(
    ("spoil", "mend"),
    [
        ("cat /dev/zero > ../filler || true", "rm ../filler"),
        ("mount -o remount,ro ..", "mount -o remount,rw .."),
    ],
)
@pytest.mark.process
def test_a_really_full_or_read_only_disk(small_disk, spoil, mend):
    ana = World(small_disk).project()
    ana.record("b.txt", 1)
    ana.sh(f"git receipt install claude; {WORK}")
    claude = Claude(ana).prompt()
    ana.sh(spoil)
    assert "space" in (said := ana.says("git receipt stop", 2)) or "Read-only" in said
    claude.fire("Stop")
    ana.passes("--offline HEAD")
    ana.sh(f"{mend}; git receipt stop; git commit -qam work; git fsck --no-dangling")
    ana.passes()
    assert "acknowledged" in ana.sh("git receipt replay")


def test_half_a_line_at_the_end_of_the_journal(ana):
    ana.sh(
        f"""{WORK}; for f in .git/receipt/sessions/*/events.jsonl .git/receipt/withheld/*; do printf '{{"ev' >> $f; done"""
    )
    assert ana.json("status")["session"]["events"] == 2
    ana.sh("git receipt mark after; git receipt stop; git commit -qam work")
    assert [event["summary"] for event in ana.json("replay --type mark")["events"]] == [
        "acknowledged",
        "after",
    ]


def test_sixteen_writers_at_once(ana):
    ana.sh("git receipt start")
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: ana.sh(f"git receipt mark {n}; git receipt gate g{n} -- true"), range(16)))
        script = "git worktree add -q --detach ../w{0}"
        ana.sh("; ".join(map(script.format, range(16))))
        script = "cd ../w{0}; git receipt start; echo {0} >> a.txt; git commit -qam {0}; git rev-parse HEAD"
        commits = list(pool.map(lambda n: ana.sh(script.format(n)).split()[-1], range(16)))
    assert sorted(int(event["text"]) for event in journal(ana) if event["type"] == "mark") == list(range(16))
    ana.plain("b.txt", 1)
    for commit in (*commits, "HEAD"):
        ana.passes(commit)
        assert len(manifests(ana, commit)) == 1


def test_gc_at_every_step(gated):
    prune = "git reflog expire --expire-unreachable=now --all; git gc -q --prune=now"
    steps = [
        "echo dirty >> c.txt; git add c.txt",
        "git receipt start",
        "git reset -q; echo x | tee -a a.txt c.txt",
        "git receipt gate",
    ]
    for step in (
        *steps,
        "git commit -qm one a.txt",
        "echo y >> b.txt; git receipt stop",
        "git commit -qam two",
        "git push -q",
    ):
        gated.sh(f"{step}; {prune}")
    gated.world.clone().passes("HEAD~2..", grade="partial")


@pytest.mark.process
def test_a_clock_that_steps_back_cannot_hide_a_failure(world):
    ana = world.project(policy='[gates.test]\nrun = "test ! -e ../broken"\n')
    ana.write(
        "../clock/sitecustomize.py", "import time\nnow = time.time\ntime.time = lambda: now() - 86400\n"
    )
    ana.sh("git receipt start; echo x >> a.txt")
    ana.sh("git receipt stop; git commit -qam work", PYTHONPATH=str(world.root / "clock"))
    ana.passes()
    assert manifests(ana)[0]["cost"]["elapsed_ms"] == 0
    ana.sh("git receipt gate")
    ana.sh("touch ../broken; git receipt gate", 1, PYTHONPATH=str(world.root / "clock"))
    ana.fails("gates", "failed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.process
def test_ctrl_c_in_a_gate(world, number):
    ana = world.project(policy='[gates.test]\nrun = "sleep 600 & echo $!; wait"\n')
    ana.sh(WORK)
    process = subprocess.Popen(
        ["git-receipt", "stop"],
        cwd=ana.path,
        env=ana.env,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    child = int(process.stdout.readline())
    process.send_signal(number)
    process.communicate(timeout=60)
    assert process.returncode == 130 and ana.sh(f"ps -o stat= -p {child} || true")[:1] in ("", "Z")
    ana.sh("git receipt stop --no-gates; git commit -qam work")
    assert "did not finish" in ana.fails("gates", "failed")["layers"]["gates"]["detail"]
