"""The receipts follow an agent's own push by the end of its turn, whether or not git's hooks could run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from agent import Claude, authors
from world import NO_HOOKS, eventually

from git_receipt.agents import pushed
from git_receipt.git.repo import Repo
from git_receipt.record import pushes

COMMIT = f"echo work >> a.txt; {NO_HOOKS} commit -qam work"
GATE = '[gates.test]\nrun = "echo ran >> ../runs; while [ -e ../hold ]; do sleep 0.05; done"\n'


def installed(world, policy=""):
    checkout = world.project(policy=policy)
    checkout.env["TMPDIR"] = str(world.root)
    checkout.sh("git receipt install claude")
    return checkout


@pytest.fixture
def ana(world):
    return installed(world)


def tokens(checkout, rev=""):
    return checkout.json(f"show {rev}")["cost"]["input_tokens"]


def count_contacts(checkout, world):
    """Returns the file that gets a line for each connection to origin."""
    log = world.root / "contacts"
    for service in ("upload", "receive"):
        checkout.sh(f"git config remote.origin.{service}pack 'echo >> {log}; git {service}-pack'")
    return log


@pytest.mark.parametrize("git", ["git", NO_HOOKS], ids=["hooks", "no-hooks"])
@pytest.mark.parametrize(
    "push", ["{git} push -q", "{git} -C . push -q {url} HEAD:main", "sh ../by-name", "sh ../by-url"]
)
def test_the_whole_turn_follows_its_push(world, ana, git, push):
    (world.root / "by-name").write_text(f"{git} push -q")
    (world.root / "by-url").write_text(f"{git} push file://{world.origin} HEAD:main 2>&1")
    claude = Claude(ana).turn(COMMIT, push.format(git=git, url=f"file://{world.origin}"), "true")
    visitor = world.clone()
    visitor.passes()
    assert tokens(visitor) == claude.requests * 1000
    assert "FAULT" not in ana.says("git receipt doctor")


def test_an_empty_hooks_path_is_no_failure(world, ana):
    """Hooks in git's config run all the same, and so does a hook manager's call."""
    git = "git -c core.hooksPath="
    pre_push = f"{git} receipt hook pre-push origin </dev/null 2>../said"
    Claude(ana).turn(f"echo work >> a.txt; {git} commit -qam work; {git} push -q; {pre_push}")
    assert world.clone().passes()["coverage"]["level"] == "full" and "fatal" not in ana.read("../said")


def test_what_only_a_total_shows_is_not_priced_as_one_long_request(ana):
    claude = Claude(ana).turn(COMMIT)
    total = {
        "inputTokens": 302_000,
        "outputTokens": 20,
        "cacheReadInputTokens": 0,
        "cacheCreationInputTokens": 0,
    }
    claude.write_log("cost-state", {}, modelUsage={claude.model: total})
    claude.end()
    cost = ana.json("show")["cost"]
    assert (cost["input_tokens"], cost["usd"]) == (302_000, None)


def test_a_second_remote_gets_receipts_that_the_first_has_had(world, ana):
    other = world.root / "other.git"
    ana.sh(f"git init -q --bare {other}; git remote add other {other}")
    Claude(ana).turn(COMMIT, "git push -q").turn(f"{NO_HOOKS} push -q other")
    world.clone(url=f"file://{other}").passes()


def test_what_is_paid_for_at_the_exit_follows_too(world, ana):
    claude = Claude(ana).turn(COMMIT, f"{NO_HOOKS} push -q").turn("true")
    claude.end()
    eventually(lambda: tokens(world.clone()) == claude.requests * 1000)


def test_nothing_is_published_for_a_commit_that_the_remote_lacks(world, ana):
    Claude(ana).turn(COMMIT, f"{NO_HOOKS} push -q", f"echo x > hidden.txt; git add -A; {COMMIT}")
    world.clone().passes()
    assert b"hidden.txt" not in world.published() and ana.head.encode() not in world.published()


def test_a_turn_that_pushed_nothing_contacts_no_remote(world, ana):
    claude = Claude(ana).turn(COMMIT, f"{NO_HOOKS} push -q")
    world.upstream("echo more >> b.txt")
    contacts = count_contacts(ana, world)
    claude.turn(COMMIT, "git fetch -q", "echo git push", f"{NO_HOOKS} push -qf --dry-run").end()
    ana.sh("git receipt status")
    assert contacts.read_text() == "\n\n"


def test_nor_does_a_turn_during_which_another_worktree_pushed(world, ana):
    ana.sh("git worktree add -q ../other -b other")
    claude = Claude(ana).prompt()
    ana.sh("cd ../other; echo x >> b.txt; git commit -qam other; git push -q")
    contacts = count_contacts(ana, world)
    claude.stop().end()
    assert not contacts.exists()


def test_a_push_late_in_a_long_turn_is_followed(world, ana):
    ana.write("../ship", f"{NO_HOOKS} push -q")
    claude = Claude(ana).prompt().bash(COMMIT).bash("sh ../ship")
    (turn,) = ana.path.glob(".git/receipt/turns/*")
    turn.write_text(json.dumps(json.loads(turn.read_text()) | {"heard": 0}))
    claude.stop()
    world.clone().passes()


def test_a_remote_that_fails_is_asked_once_and_nobody_is_prompted(world, ana):
    asked = world.root / "asked"
    fill = f"echo url=https://forge.invalid | git credential fill; echo >> {world.root}/tried; false"
    ana.write("../askpass", f"#!/bin/sh\necho >> {asked}\n")
    ana.sh(f"chmod +x ../askpass; git config remote.origin.uploadpack '{fill}'")
    ana.env["GIT_ASKPASS"] = str(world.root / "askpass")
    Claude(ana).turn(COMMIT, f"{NO_HOOKS} push -q").turn("true")
    assert (world.root / "tried").read_text() == "\n" and not asked.exists()
    assert "Unpublished" in ana.says("git receipt status")


def test_a_push_from_a_sandbox_is_quiet_and_is_followed_and_runs_no_gate_outside_it(world):
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode
    ):
        pytest.skip("this system cannot make a read-only mount")
    ana = world.project(policy=GATE)
    ana.sh("git receipt install claude")
    ana.plain("a.txt", 1)
    # The warm server is outside the mount, and the hook must run inside it.
    script = "mount --bind .git .git; mount -o remount,bind,ro .git; git push -q 2>../said"
    ana.sh("sed -i 's|^program=.*|program=none|' .git/receipt/git-hook.sh")
    ana.write("../sandboxed", f"PATH={Path(sys.executable).parent}:$PATH; {script}")
    Claude(ana).turn("unshare -rm sh -e ../sandboxed")
    said = ana.read("../said")
    assert "Read-only file system" in said and "git-receipt" not in said
    assert world.clone().fails("gates", "missing")["layers"]["patch"]["status"] == "pass"
    assert not (ana.path / "../runs").exists()
    ana.sh("git receipt init; git push -q")
    world.clone().passes()


@pytest.mark.parametrize("branch", ["main", "work"])
def test_the_gates_run_after_a_push_that_ran_no_hook(world, branch):
    ana = installed(world, GATE)
    (world.root / "hold").touch()
    Claude(ana).turn(f"git checkout -qB {branch}", COMMIT, f"{NO_HOOKS} push -q")
    assert world.clone(options=f"-b {branch}").report()["commits"][0]["layers"]["patch"]["status"] == "pass"
    (world.root / "hold").unlink()
    eventually(lambda: world.clone(options=f"-b {branch}").report()["ok"])
    assert ana.read("../runs") == "ran\n"


@pytest.mark.parametrize("how", ["--no-verify", "unapproved"])
def test_gates_that_the_push_would_not_have_run_do_not_run(world, how):
    ana = world.project()
    ana.sh("git receipt install claude")
    ana.add_policy(bottom=GATE)
    ana.sh(f"{NO_HOOKS} commit -qam gate; {NO_HOOKS} push -q; git checkout -qb work")
    if how == "--no-verify":
        ana.sh("git receipt install claude")
    Claude(ana).turn(COMMIT, f"{NO_HOOKS} push -q {how.replace('unapproved', '')}")
    world.clone(options="-b work").fails("gates", "missing")
    assert not (world.root / "runs").exists()


def test_commits_that_ran_no_hook_each_pay_for_their_part_of_the_turn(world, ana):
    base = ana.head
    claude = Claude(ana).turn(
        "git checkout -qb work",
        COMMIT,
        f"echo new > new.txt; git add -A; {NO_HOOKS} commit -qm more",
        f"{NO_HOOKS} commit -q --amend -m reworded",
        f"{NO_HOOKS} -c user.name=Ana rebase -qf main",
        f"{NO_HOOKS} push -q",
    )
    visitor = world.clone(options="-b work")
    visitor.passes(f"{base}..HEAD")
    assert authors(visitor, "new.txt") == {"new": "claude (claude-sonnet-4-5)"}
    assert (tokens(visitor, "HEAD~"), tokens(visitor, f"{base}..HEAD")) == (2000, claude.requests * 1000)


@pytest.mark.parametrize(
    ("agent", "command", "output", "remotes"),
    [
        ("gemini", "git push -u -o ci.skip 2>&1 | tail", "", ["origin"]),
        ("gemini", "git add . && git -C . push ../x.git HEAD >log", "", ["../x.git"]),
        ("gemini", "gh pr create --fill", "", ["origin"]),
        ("gemini", "git push $WHERE", "To host:x\n * [new branch]      a -> a\n", ["host:x"]),
        ("gemini", "git push 'ext::sh -c true'", "", []),
        ("gemini", "./ship", "To host:x\n ! [rejected]  a -> a\n", []),
        ("gemini", "cat log", "To host:x\n   1234567..89abcde  a -> a\n", []),
        ("gemini", "curl host", "To host:x\n   1234567..89abcde  a -> a\n", []),
        ("codex", "git push host:x", "", []),
        ("codex", "git push origin main", "", ["origin"]),
    ],
)
def test_where_a_command_pushed(world, monkeypatch, agent, command, output, remotes):
    checkout = world.project()
    monkeypatch.setenv("HOME", checkout.env["HOME"])
    repo = Repo.discover(checkout.path)
    pushed.notice(repo, agent, command, json.dumps({"output": output}).encode())
    assert [note.remote for note in pushes.noted(repo)] == remotes
