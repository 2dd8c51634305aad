"""An agent's work is recorded where it happened, and each request and call counts once."""

import json
import os
import time

import pytest
from agent import Claude, authors, journal
from agent_payload import Payload, Reach

AGENT = "claude (claude-sonnet-4-5)"


@pytest.fixture
def main(ana):
    ana.sh("git receipt install claude; git checkout -qb work")
    return ana


def beside(checkout, name):
    return type(checkout)(checkout.world, checkout.path.parent / name, checkout.person)


def second_repository(world, name="two", install=True):
    other = world.folder(name=name)
    other.sh("git init -q; echo 1 > x.py")
    other.sh(("git receipt install claude; " if install else "") + "git add -A; git commit -qm first")
    return other


def tokens(checkout, revisions="HEAD"):
    return checkout.json(f"show {revisions}")["cost"]["input_tokens"]


def count(checkout, kind):
    return sum(event["type"] == kind for event in journal(checkout))


@pytest.mark.parametrize(
    "commands",
    [
        ["git worktree add -q -b side ../w", "cd ../w && echo new >> a.txt && git commit -qam side"],
        ["git worktree add -q -b side ../w && cd ../w && echo new >> a.txt && git commit -qam side"],
        ["git worktree add -q w -b side; ln -s $PWD/w ..", "cd w; echo new >> a.txt; git commit -qam side"],
        ["git worktree add -q ../w -b side", "echo new >> ../w/a.txt", "git -C ../w commit -qam side"],
        [
            "git worktree add -qb side '../w'; (cd \"../w\"; echo new >> a.txt)",
            "git -C ../w commit -qam side",
        ],
    ],
)
def test_a_second_worktree_has_the_lines_and_all_the_tokens(main, commands):
    claude = Claude(main)
    claude.turn("git status").turn(*commands).end()
    side = beside(main, "w")
    assert authors(side, "a.txt") == {"new": AGENT}
    assert tokens(side) == 1000 * claude.requests
    assert count(main, "tool.proposed") == len(commands) + 1
    assert side.passes()["coverage"]["level"] == "full"


def test_a_worktree_that_is_merged_and_removed_still_pays_for_the_turn(main):
    claude = Claude(main).turn(
        "git worktree add -q -b side ../w",
        "cd ../w && echo new >> a.txt && git commit -qam side",
        "git merge -q side; git worktree remove ../w",
    )
    claude.end()
    assert tokens(main) == 1000 * claude.requests


def test_a_start_above_the_repository(world, main):
    main.edit("b.txt", 1, "by hand")
    claude = Claude(main, cwd=world.root)
    claude.turn(f"ls {main.path.name}", f"cd {main.path.name} && echo new >> a.txt")
    main.commit()
    assert authors(main, "a.txt") | authors(main, "b.txt") == {"new": AGENT, "by hand": "between-turns"}
    assert (tokens(main), count(main, "tool.proposed")) == (3000, 2)


def test_two_repositories_share_one_turn(world, main):
    two = second_repository(world)
    Claude(main).turn("echo one >> a.txt", "cd ../two; echo two >> x.py").end()
    main.commit(), two.commit()
    assert (authors(main, "a.txt")["one"], authors(two, "x.py")["two"]) == (AGENT, AGENT)
    assert tokens(main) + tokens(two) == 3000
    assert [count(checkout, "command.start") for checkout in (main, two)] == [1, 1]


def test_the_repository_that_was_changed_pays_and_not_the_one_the_agent_stood_in(world, main):
    two = second_repository(world)
    Claude(main).turn("cd ../two; echo two >> x.py").end()
    two.commit()
    assert (tokens(two), count(main, "model.usage")) == (2000, 0)


def test_a_repository_that_was_only_read_gets_nothing(world, main):
    two = second_repository(world)
    before = journal(two)
    claude = Claude(main).prompt().bash("cd ../two && git log | head -1").bash("cp ../two/x.py y.py")
    claude.call("Read", {"file_path": str(two.path / "x.py")}, str).stop().end()
    main.commit()
    assert journal(two) == before
    assert (tokens(main), count(main, "tool.proposed")) == (4000, 3)


def test_a_repository_that_never_opted_in_gives_nothing(world, main):
    other = second_repository(world, install=False)
    claude = Claude(main).turn("cd ../two && touch secret", "echo one >> a.txt")
    claude.cwd = other.path
    claude.turn("mkdir there")
    claude.cwd = main.path
    claude.turn("echo two >> a.txt").end()
    main.commit()
    assert [event["programs"] for event in journal(main) if event["type"] == "command.start"] == [
        ["echo"]
    ] * 2
    assert tokens(main) == 5000 and not (other.path / ".git/receipt").exists()


def test_a_submodule_and_a_home_full_of_dotfiles_do_not_swallow_calls(world, main):
    second_repository(world, install=False)
    main.sh("git submodule -q add $PWD/../two two")
    main.sh("git commit -qm two; git init -q ~")
    Claude(main).turn("cd two && touch inner", "cd ~/.claude && touch plan")
    assert count(main, "command.start") == 2


def test_a_background_subagent_keeps_its_lines_and_a_person_keeps_theirs(main):
    claude, child = Claude(main).prompt(), {"agent_id": "c1", "agent_type": "general-purpose"}
    claude.fire("SubagentStart", **child)
    claude.bash("echo parent >> a.txt").stop()
    main.sh("echo person >> b.txt")
    call = {"tool_name": "Write", "tool_use_id": "t", "tool_input": {"file_path": str(main.path / "new.txt")}}
    claude.fire("PreToolUse", **call, **child)
    main.write("new.txt", "child\n")
    claude.fire("SubagentStop", **child)
    main.sh("echo later >> new.txt")
    main.commit()
    found = authors(main, "a.txt") | authors(main, "b.txt") | authors(main, "new.txt")
    assert found == {"parent": AGENT, "person": "between-turns", "child": AGENT, "later": "between-turns"}


def test_a_call_that_may_have_run_before_its_hook_gives_no_line_to_the_wrong_author(main):
    claude = Claude(main).turn("true")
    # Another hook has refused the stop, and the client does not wait for ours.
    main.sh("echo raced >> a.txt")
    claude.fire("PreToolUse", tool_name="Bash", tool_use_id="t", tool_input={"command": "make"})
    claude.stop()
    main.commit()
    assert authors(main, "a.txt") == {"raced": "unknown"}


@pytest.mark.parametrize(
    ("command", "folders", "paths", "added"),
    [
        ("make test", ["/r"], [], []),
        ("cd '../my repo' && make", ["/r/../my repo"], [], []),
        ("make; cd /o\nmake", ["/r", "/o"], [], []),
        ('git -C /o commit -m "don\'t; cd /x"', ["/o"], ["/r/don't; cd /x"], []),
        ("echo x>>../o/f", ["/r"], ["/r/../o/f"] * 2, []),
        ("cat > f <<'EOF'\ncd /o\nEOF\nsed -i s/a/b/ /p/f", ["/r"], ["/p/f"], []),
        ("git worktree add -b a/b .wt/x main", ["/r"], [], ["/r/.wt/x"]),
    ],
)
def test_where_a_command_reaches(command, folders, paths, added):
    assert vars(Reach(command, "/r")) == {"folders": folders, "paths": paths, "added": added}


def test_a_patch_names_its_own_files():
    patch = r"*** Begin Patch\n*** Update File: .wt/x/a.py\n+*** Add File: no\n*** End Patch"
    payload = Payload(
        b'{"cwd":"/r","tool_name":"apply_patch","tool_input":{"command":"%b"}}' % patch.encode()
    )
    assert (payload.files, payload.writes_files, payload.command) == (["/r/.wt/x/a.py"], True, "")


def test_what_changed_in_a_turn_with_no_tool_call_pays_for_it_and_is_not_the_agents(main):
    claude = Claude(main).prompt()
    main.sh("echo new >> a.txt")
    claude.stop().end()
    main.commit()
    assert (authors(main, "a.txt"), tokens(main)) == ({"new": "between-turns"}, 1000)


def test_a_turns_end_is_left_to_the_hook_that_is_about_to_observe_it(main):
    claude = Claude(main).prompt().bash("echo new >> a.txt")
    stop = {"session_id": claude.id, "transcript_path": str(claude.log), "cwd": str(main.path)}
    main.write(f".git/receipt/spool/{time.time_ns()}-{os.getpid()}-due.claude.Stop", json.dumps(stop))
    main.commit()
    assert authors(main, "a.txt") == {"new": AGENT} and count(main, "turn.end") == 0


def test_an_exit_code_waits_for_a_hook_that_the_log_has_overtaken(main):
    claude = Claude(main).prompt()
    call = {"tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": "make"}}
    claude.request({"type": "tool_use", "id": "t", "name": "Bash", "input": call["tool_input"]})
    claude.fire("PreToolUse", **call)
    claude.write_log("user", {"content": [{"type": "tool_result", "tool_use_id": "t", "content": ""}]})
    main.plain("a.txt", 1)
    claude.fire("PostToolUse", tool_response={"stdout": ""}, **call)
    claude.stop().end()
    assert [event["exit_code"] for event in journal(main) if event["type"] == "command.exit"] == [0]


@pytest.mark.parametrize("announced", [True, False])
def test_a_subagent_whose_end_is_never_told_does_not_take_a_persons_later_lines(main, announced):
    claude, child = Claude(main).prompt(), {"agent_id": "c1", "agent_type": "general-purpose"}
    if announced:
        claude.fire("SubagentStart", **child)
    claude.fire("PreToolUse", tool_name="Bash", tool_use_id="t", tool_input={"command": "make"}, **child)
    claude.fire("Stop", **({"background_tasks": []} if announced else {}))
    main.plain("a.txt", 1, "by hand")
    assert authors(main, "a.txt") == {"by hand": "between-turns"}
