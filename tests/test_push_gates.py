"""After `install`, a push runs the gates that are due, and only those that it may."""

import os
import pty
import signal
import subprocess

import pytest
from world import POLICY, eventually

COMMAND = "echo ran >> ../runs; while [ -e ../hold ]; do sleep 0.05; done; ! grep -q BROKEN a.txt"
GATE = f'[gates.test]\nrun = "{COMMAND}"\n'


@pytest.fixture
def ana(world):
    checkout = world.project(policy=GATE)
    assert COMMAND in checkout.says("git receipt install; git checkout -qb work")
    return checkout


def runs(world):
    path = world.root / "runs"
    return len(path.read_text().split()) if path.exists() else 0


def reviewer(world):
    return world.clone(options="-b work")


def test_a_push_runs_the_gate_once_and_a_scratch_file_does_no_harm(world, ana):
    ana.plain("a.txt", 1)
    ana.write("scratch", "notes")
    assert "gate test: passed" in ana.says("git push -q")
    assert reviewer(world).report()["ok"]
    ana.sh("git commit -q --amend -m reworded; git push -qf; git push -q")
    assert runs(world) == 1 and world.land("work").report()["ok"]


def test_a_failure_warns_and_refuses_only_under_enforce(world, ana):
    ana.plain("a.txt", 1, "BROKEN")
    assert "failed with exit code 1" in ana.says("git -c receipt.enforce=true push -q", 1)
    assert "will not verify" in ana.says("git push -q")
    reviewer(world).fails("gates", "failed")


@pytest.mark.parametrize(
    "script",
    ["git -c receipt.pushGates=false push -q", "git push -q --dry-run", "git receipt push origin HEAD"],
)
def test_these_run_none(world, ana, script):
    ana.plain("a.txt", 1)
    ana.sh(script)
    assert runs(world) == 0


@pytest.mark.parametrize(("policy", "command"), [(GATE, "init"), (GATE + 'by = ["ci"]\n', "install")])
def test_nor_does_init_alone_or_a_gate_of_cis(world, policy, command):
    ana = world.project(policy=policy)
    ana.sh(f"git receipt {command}; git receipt start; echo x >> a.txt; git commit -qam work; git push -q")
    assert runs(world) == 0


def test_a_later_push_makes_up_for_no_verify(world, ana):
    ana.plain("a.txt", 1)
    ana.sh("git push -q --no-verify; git push -q")
    assert runs(world) == 1
    eventually(lambda: reviewer(world).report()["ok"])


@pytest.mark.parametrize(
    ("spoil", "why", "mend"),
    [
        ("git checkout -q main", "not checked out", "git checkout -q work"),
        ("echo more >> b.txt", "uncommitted edits", "git stash -q"),
    ],
)
def test_a_run_that_could_not_count_is_not_made(world, ana, spoil, why, mend):
    ana.plain("a.txt", 1)
    assert why in ana.says(f"{spoil}; git push -q origin work") and runs(world) == 0
    ana.sh(f"{mend}; git receipt gate")
    reviewer(world).passes()


def change_the_command(world, ana):
    world.upstream(f"sed -i 's/echo ran/echo changed/' {POLICY}")
    ana.sh("git pull -q origin main")
    ana.plain("a.txt", 1)


def test_a_changed_command_waits_for_approval(world, ana):
    change_the_command(world, ana)
    assert "new to you: echo changed" in ana.says("git push -q") and runs(world) == 0
    ana.sh("git receipt gate")
    ana.plain("a.txt", 2)
    ana.push()
    assert runs(world) == 2
    reviewer(world).passes("origin/main..")


@pytest.mark.process
@pytest.mark.parametrize("answer", ["y", "n"])
def test_at_a_terminal_it_is_asked_about(world, ana, answer):
    change_the_command(world, ana)
    child, terminal = pty.fork()
    if not child:
        os.chdir(ana.path)
        os.execvpe("git", ["git", "push", "-q"], ana.env)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(terminal, 1000)
    os.write(terminal, f"{answer}\n".encode())
    assert os.waitpid(child, 0)[1] == 0
    os.close(terminal)
    assert b"echo changed" in shown and runs(world) == (answer == "y")


@pytest.mark.parametrize(
    "take", ["git pull -q origin theirs", "git pull -q --squash origin theirs; git commit -qm s"]
)
def test_a_strangers_code_is_not_run_even_under_our_name(world, ana, take):
    world.clone("eve").sh(
        "git config user.name ana; git config user.email ana@example.com\n"
        "git checkout -qb theirs; echo x >> b.txt; git commit -qam x; git push -q origin theirs"
    )
    ana.sh(take)
    ana.plain("a.txt", 1)
    assert "no trusted signer answers" in ana.says("git push -q") and runs(world) == 0


def test_a_trusted_colleagues_code_is(world, ana):
    ben = world.colleague(ana)
    ben.sh("git checkout -qb theirs")
    ben.record("b.txt", 1)
    ben.push()
    ana.sh("git pull -q origin theirs")
    ana.plain("a.txt", 1)
    assert "gate test: passed" in ana.says("git push -q")
    reviewer(world).passes("origin/main..")


@pytest.mark.process
def test_a_slow_gate_ends_in_the_background_and_ci_waits_for_it(world, ana):
    head = ana.plain("a.txt", 1)
    said = ana.says("touch ../hold; git -c receipt.gateWait=0 push -q")
    assert "in the background" in said and "will not verify" not in said
    job = reviewer(world)
    variables = {
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": head,
        "CI_COMMIT_BRANCH": "work",
        "CI_COMMIT_BEFORE_SHA": "0" * 40,
        "CI_DEFAULT_BRANCH": "main",
    }
    command = ["git", "receipt", "ci"]
    with subprocess.Popen(
        command, cwd=job.path, env=job.env | variables, stderr=subprocess.PIPE, text=True
    ) as ci:
        first = ci.stderr.readline()
        (world.root / "hold").unlink()
        assert "waiting for its result" in first
    assert ci.returncode == 0 and runs(world) == 1


@pytest.mark.process
def test_ctrl_c_loses_nothing(world, ana):
    ana.plain("a.txt", 1)
    ana.sh("touch ../hold")
    with subprocess.Popen(
        ["git", "push", "-q"],
        cwd=ana.path,
        env=ana.env,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as push:
        eventually(lambda: runs(world))
        os.killpg(push.pid, signal.SIGINT)
        assert b"Traceback" not in push.stderr.read()
    assert push.returncode != 0
    ana.sh("rm ../hold; git push -q")
    assert runs(world) == 1
    reviewer(world).passes()


def test_the_gate_that_install_proposed_needs_no_second_approval(world):
    ana = world.repository()
    ana.write("Makefile", "test:\n\ttrue\n")
    ana.sh(
        f"git receipt install; sed -i -E 's/^# (.gates|run)/\\1/' {POLICY}; git add -A; git commit -qm first"
    )
    ana.sh(
        f"git init -q --bare {world.origin}; git remote add origin {world.origin}; git push -q origin main"
    )
    ana.sh("git checkout -qb work; echo x > a; git add -A; git commit -qm work")
    assert "gate test: passed" in ana.says("git push -q origin work")
