"""What must hold under every client. The shell commands hold the marker, since their text is never published."""

import pytest
from rig.clients import CLIENTS, PROJECT, WORK
from rig.script import MARKER

CALC = "def add(a, b):\n    return a + b\n"
PUBLISH = "git add -A && git commit -m Work && git push origin HEAD:main"


def having(feature):
    return pytest.mark.parametrize(
        "name", [name for name, client in CLIENTS.items() if getattr(client, feature)]
    )


def test_a_commit_and_push_by_the_agent(machine, client, audit):
    machine.converse(
        client.read(f"{PROJECT}/README.md"),
        client.write(f"{PROJECT}/calc.py", CALC),
        client.shell(f"echo 'x = 1' > more.py && echo {MARKER}command"),
        client.shell("git add -A && git commit -m Work"),
        client.shell("git push"),
    )
    audit.check(["calc.py", "more.py"])


@having("delegate")
def test_a_subagents_work(machine, client, audit):
    machine.converse(
        *client.delegate,
        client.write(f"{PROJECT}/calc.py", CALC),
        subagent=[
            client.write(f"{PROJECT}/helped.py", "y = 2\n"),
            client.shell(f"echo 'x = 1' > more.py && echo {MARKER}command"),
            *client.subagent_ending,
        ],
    )
    machine.shell(PUBLISH)
    audit.check(["calc.py", "helped.py", "more.py"])


def test_a_second_worktree(machine, client, audit):
    machine.converse(
        client.shell("git worktree add -b topic ../wt"),
        client.shell(
            f"cd ../wt && echo 'x = 1' > more.py && echo {MARKER}command && git add -A && git commit -m Work"
        ),
    )
    machine.shell("git push origin HEAD:main", f"{WORK}/wt")
    audit.check(["more.py"], worktrees=[f"{WORK}/wt"])


@having("hooks_file")
def test_the_hooks_print_nothing_and_exit_with_0(machine, client):
    """Some clients drop a hook's output, and Codex hands it to the model unmarked, so it is caught at its source."""
    machine.rewrite_hooks(lambda command: f"({command}) >> ~/printed 2>&1; echo $? >> ~/exits")
    machine.converse(client.write(f"{PROJECT}/calc.py", CALC), client.shell("false"), client.shell(PUBLISH))
    assert (machine.home / "printed").read_text() == ""
    assert set((machine.home / "exits").read_text().split()) == {"0"}


def first_commit(machine):
    run = machine.converse(machine.client.write(f"{PROJECT}/calc.py", CALC))
    machine.shell("git add -A && git commit -m First")
    return run


def go_on(machine, options):
    """Publishes the work of another run, which must know of the one in `first_commit`."""
    run = machine.converse(machine.client.shell("echo 'x = 1' > more.py"), options=options)
    assert any("return a + b" in request.body for request in run.requests)
    machine.shell(PUBLISH)


@having("resume")
def test_a_resumed_conversation(machine, client, audit):
    first_commit(machine)
    go_on(machine, client.resume)
    audit.check(["calc.py", "more.py"])


@having("fork")
def test_a_forked_conversation(machine, client, audit):
    go_on(machine, client.fork(first_commit(machine)))
    audit.check(["calc.py", "more.py"])


def test_a_start_above_the_repository(machine, client, audit):
    machine.converse(
        client.write(f"{PROJECT}/calc.py", CALC),
        client.shell("cd project && echo 'x = 1' > more.py && git add -A && git commit -m Work"),
        folder=WORK,
    )
    machine.shell("git push")
    audit.check(["calc.py", "more.py"])


def test_two_repositories_in_one_turn(machine, client, audit):
    other = f"{WORK}/other"
    machine.repository(other)
    machine.converse(
        client.write(f"{PROJECT}/calc.py", CALC),
        client.write(f"{other}/helped.py", "y = 2\n"),
        client.shell("cd ../other && echo 'x = 1' > more.py"),
    )
    machine.shell(PUBLISH)
    machine.shell(PUBLISH, other)
    audit.check(["calc.py", "helped.py", "more.py"], repositories=[PROJECT, other])


def test_a_repository_that_is_only_read_gets_nothing(machine, client, audit):
    other = f"{WORK}/other"
    machine.repository(other)
    machine.converse(
        client.read(f"{other}/README.md"),
        client.write(f"{PROJECT}/calc.py", CALC),
        client.shell("cd ../other && git log --oneline"),
    )
    machine.shell(PUBLISH)
    machine.shell(f"echo 'by hand' > notes.txt && {PUBLISH}", other)
    audit.check(["calc.py"])
    clone = audit.clone(other)
    clone.passes()
    assert [event["type"] for event in clone.json("replay")["events"] if event["source"] == client.name] == []
    assert clone.json("show")["cost"]["input_tokens"] == 0


def test_a_repository_that_never_opted_in_gets_nothing(machine, client, audit):
    other = f"{WORK}/other"
    machine.repository(other, recorded=False)
    machine.converse(client.write(f"{other}/private.py", CALC), client.shell(PUBLISH), folder=other)
    assert machine.shell("git show --format= --name-only origin/main", other) == "private.py\n"
    assert machine.shell("find .git -ipath '*receipt*'; git ls-remote origin 'refs/receipts/*'", other) == ""
    machine.converse(client.write(f"{PROJECT}/calc.py", CALC))
    machine.shell(PUBLISH)
    # The project's receipt pays for the second run alone.
    del machine.runs[0]
    audit.check(["calc.py"])
