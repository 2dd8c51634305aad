"""What only one of the clients does."""

import pytest
from rig.clients import PROJECT, WORK, claude_subagent, codex_shell
from rig.machine import remote

PUBLISH = "git add -A && git commit -m Work && git push origin HEAD:main"


def only(name):
    return pytest.mark.parametrize("name", [name])


@only("claude")
def test_an_isolated_subagent(machine, client, audit):
    machine.converse(
        claude_subagent(isolation="worktree"),
        subagent=[client.shell("echo 'x = 1' > more.py"), client.shell("git add -A && git commit -m Work")],
    )
    machine.shell("git merge --ff-only $(git branch --format='%(refname:short)' --no-merged) && git push")
    audit.check(["more.py"])


@only("claude")
def test_a_background_subagent_that_outlives_the_turn(machine, client, audit):
    machine.converse(
        claude_subagent(run_in_background=True),
        subagent=[client.write(f"{PROJECT}/helped.py", "y = 2\n"), client.shell("echo 'x = 1' > more.py")],
        subagent_is_late=True,
    )
    machine.shell(PUBLISH)
    audit.check(["helped.py", "more.py"])


@only("codex")
def test_a_patchs_own_paths_and_a_commands_workdir(machine, client, audit):
    worktree = f"{WORK}/wt"
    machine.shell(f"git worktree add -b topic {worktree}")
    machine.converse(
        client.write("../wt/helped.py", "y = 2\n"),
        codex_shell("echo 'x = 1' > more.py", workdir=worktree),
    )
    machine.shell(PUBLISH, worktree)
    audit.check(["helped.py", "more.py"], worktrees=[worktree])


@only("codex")
def test_a_push_from_the_sandbox(machine, client, audit):
    """The sandbox lets a command write to the remote, and not to .git."""
    machine.converse(client.write("helped.py", "y = 2\n"))
    machine.shell("git add -A && git commit -m Work")
    machine.converse(
        client.shell("test ! -w .git && git push"),
        options=f"--sandbox workspace-write --add-dir {remote()}",
    )
    # The second conversation changed nothing, so it waits for the next commit with an agent's work.
    audit.check(["helped.py"], paid=slice(1))


@only("gemini")
def test_two_commits_and_an_amend_with_gits_hooks_off(machine, client, audit):
    machine.converse(
        client.write(f"{PROJECT}/helped.py", "y = 2\n"),
        client.shell("git add -A && git commit -m First"),
        client.write(f"{PROJECT}/more.py", "x = 1\n"),
        client.shell("git add -A && git commit -m Second"),
        client.shell("git commit --amend -m 'Second, reworded'"),
    )
    machine.shell("git push")
    audit.check(["helped.py", "more.py"])
