"""`git receipt event`, the input by which any agent reports its work."""

import json
import re
import subprocess

import pytest
from agent import authors, journal, manifests
from world import ROOT, validator

from git_receipt.agents import neutral
from git_receipt.evidence import events, limits

MODEL = "claude-sonnet-4-5"
TOKENS = {"input": 1000, "output": 10, "cache_read": 100}
SHELL = {"id": "c1", "kind": "shell", "command": "echo new >> a.txt"}


@pytest.fixture
def ana(world):
    checkout = world.project()
    checkout.sh("git receipt install")
    return checkout


def event(place, type, **fields):
    return {"version": 1, "type": type, "agent": "robo", "session_id": "s1", "cwd": str(place)} | fields


def lines(sent):
    return "".join(json.dumps(one) + "\n" for one in sent)


def send(checkout, *sent, options=""):
    assert checkout.says(f"git receipt event {options}", stdin=lines(sent)) == ""


def opening(place):
    return [
        event(place, "conversation_start"),
        event(place, "turn_start", id="t1", model=MODEL, prompt="SECRET prompt"),
        event(place, "tool_proposed", **SHELL),
    ]


def closing(place):
    return [
        event(place, "tool_finished", **SHELL, outcome="ok", exit_code=0, output="SECRET output"),
        event(place, "usage", id="r1", model=MODEL, tokens=TOKENS),
        event(place, "turn_end", id="t1", answer="SECRET answer"),
    ]


def work(checkout):
    send(checkout, *opening(checkout.path))
    checkout.sh(SHELL["command"])


def sealed(checkout):
    """The coverage's reasons and the input tokens of a commit of the work."""
    checkout.commit()
    (manifest,) = manifests(checkout)
    return manifest["coverage"]["reasons"], manifest["cost"]["input_tokens"]


def spool(checkout):
    return list(checkout.path.glob(".git/receipt/spool/*"))


def test_any_agent_gets_a_full_receipt(world, ana):
    work(ana)
    denied = {"id": "c2", "kind": "shell", "command": "rm a.txt", "agent_id": "helper"}
    send(
        ana,
        event(ana.path, "subagent_start", agent_id="helper"),
        event(ana.path, "tool_proposed", **denied),
        event(ana.path, "tool_decided", **denied, allow=False, by="rule"),
        event(ana.path, "subagent_stop", agent_id="helper"),
        *closing(ana.path),
        event(ana.path, "usage_total", models={MODEL: TOKENS}),
        event(ana.path, "conversation_end"),
    )
    assert sealed(ana) == ([], 1000)
    ana.push()
    visitor = world.clone()
    assert visitor.passes()["coverage"]["level"] == "full"
    assert authors(visitor, "a.txt") == {"new": f"robo ({MODEL})"}
    assert f"robo ({MODEL})" in visitor.sh("git receipt show")
    assert manifests(ana)[0]["cost"]["usd"] == pytest.approx(900 * 3e-6 + 100 * 3e-7 + 10 * 15e-6)
    recorded = journal(ana)
    assert [one["by_subagent"] for one in recorded if one["type"] == "tool.proposed"] == [False, True]
    assert [one["exit_code"] for one in recorded if one["type"] == "command.exit"] == [0]
    assert [(one["allow"], one["by"]) for one in recorded if one["type"] == "decision"] == [(False, "rule")]
    assert ana.sh("grep -rls SECRET .git/receipt ~ || true") == ""


def test_an_event_sent_twice_counts_once(ana):
    work(ana)
    send(ana, *closing(ana.path), *opening(ana.path), *closing(ana.path))
    assert sealed(ana) == ([], 1000)
    types = [one["type"] for one in journal(ana) if one["source"] == "robo"]
    assert len(types) == len(set(types)) and {"turn.start", "turn.end", "command.exit"} <= set(types)


def test_a_turn_without_usage_has_no_cost(ana):
    work(ana)
    send(ana, *(one for one in closing(ana.path) if one["type"] != "usage"))
    assert sealed(ana) == (["no-usage"], None)


def test_a_request_known_to_be_missing_leaves_no_cost(ana):
    work(ana)
    send(ana, event(ana.path, "usage_missing", id="r0"), *closing(ana.path))
    assert sealed(ana) == (["no-usage"], None)


def test_a_side_model_does_not_become_the_author(ana):
    work(ana)
    *rest, end = closing(ana.path)
    title = event(ana.path, "usage", id="r0", agent_id="title", model="claude-haiku-4-5", tokens=TOKENS)
    send(ana, *rest, title, end)
    assert sealed(ana) == ([], 2000)
    assert authors(ana, "a.txt") == {"new": f"robo ({MODEL})"}


@pytest.mark.parametrize(("total", "expected"), [(1500, ([], 1500)), (500, (["log-unbalanced"], None))])
def test_requests_are_checked_against_a_total(ana, total, expected):
    work(ana)
    *rest, end = closing(ana.path)
    send(ana, *rest, event(ana.path, "usage_total", models={MODEL: TOKENS | {"input": total}}), end)
    assert sealed(ana) == expected


def test_usage_names_the_model_if_nothing_else_does(ana):
    send(ana, event(ana.path, "turn_start", id="t1"), opening(ana.path)[-1])
    ana.sh(SHELL["command"])
    send(ana, *closing(ana.path))
    assert sealed(ana) == ([], 1000)
    assert authors(ana, "a.txt") == {"new": f"robo ({MODEL})"}


def test_usage_after_the_turns_end_counts_once(ana):
    work(ana)
    send(ana, *closing(ana.path), event(ana.path, "usage", id="late", model=MODEL, tokens=TOKENS))
    send(
        ana,
        event(ana.path, "turn_start", id="t2"),
        event(ana.path, "usage", id="r2", model=MODEL, tokens=TOKENS),
    )
    send(ana, event(ana.path, "turn_end", id="t2"))
    assert sealed(ana) == ([], 3000)


def test_usage_waits_for_a_turn_that_began_above_the_repository(world, ana):
    place, call = world.root, SHELL | {"command": f"cd {ana.path} && echo new >> a.txt"}
    send(ana, *opening(place)[:2], event(place, "usage", id="r1", model=MODEL, tokens=TOKENS))
    send(ana, event(place, "tool_proposed", **call))
    ana.sh(call["command"])
    send(ana, event(place, "tool_finished", **call, outcome="ok"), event(place, "turn_end", id="t1"))
    assert sealed(ana) == ([], 1000)
    assert authors(ana, "a.txt") == {"new": f"robo ({MODEL})"}


def test_a_total_does_not_repeat_what_another_repository_paid(world, ana):
    first = world.clone("ana", url=str(world.origin))
    send(first, event(first.path, "turn_start", id="t0"))
    send(first, event(first.path, "usage", id="r0", model=MODEL, tokens=TOKENS))
    send(first, event(first.path, "turn_end", id="t0"))
    work(ana)
    *rest, end = closing(ana.path)
    send(ana, *rest, event(ana.path, "usage_total", models={MODEL: {"input": 2000, "output": 20}}), end)
    assert sealed(ana) == ([], 1000)


def test_nothing_is_recorded_where_install_was_not_run(world, ana):
    other = world.repository()
    send(ana, *opening(other.path), *closing(other.path))
    assert not (other.path / ".git/receipt").exists()
    assert not spool(ana) and "robo" not in {one["source"] for one in journal(ana)}
    ana.sh("git receipt uninstall")
    send(ana, event(ana.path, "conversation_start"))
    assert not spool(ana)


def test_another_clone_follows_by_itself(world, ana):
    second = world.clone("ana", url=str(world.origin))
    work(second)
    send(second, *closing(second.path))
    assert sealed(second) == ([], 1000)


MALFORMED = [
    (event("/", "turn_start"), "missing required field `id`"),
    (event("/", "turn_begin"), "Expected one of conversation_start, "),
    (event("/", "conversation_end", version=2), "Expected one of 1 - at `$.version`"),
    (event("/", "conversation_end", agent="git"), "at `$.agent`"),
    (event("/", "conversation_end", agent="Robo"), "at `$.agent`"),
    (event("/", "conversation_end", agent="robo\n"), "at `$.agent`"),
    (event("/", "conversation_end", agent="claude"), "git receipt install claude"),
    (event("here", "conversation_end"), "at `$.cwd`"),
    (event("/", "conversation_end", colour=1), "unknown field `colour`"),
    (event("/", "tool_proposed", id="c", kind="bash"), "Expected one of "),
    (event("/", "usage", id="r", model="m", tokens={"input": "1", "output": 1}), "at `$.tokens.input`"),
    (event("/", "usage", id="r", model="m", tokens={"input": -1, "output": 1}), "at `$.tokens.input`"),
    ([1], "Expected `object`, got `array`"),
]
# These break rules that relate two fields, which the schema leaves to the command.
INCONSISTENT = [
    (event("/", "tool_proposed", id="c", kind="shell"), "Expected a `command`"),
    (event("/", "usage", id="r", model="m", tokens=TOKENS | {"input": 1}), "`input` to include"),
]


def test_a_malformed_event_is_named_and_nothing_is_kept(ana):
    first = lines([event(ana.path, "conversation_start")]) + "\n"
    cases = [(json.dumps(value), message) for value, message in MALFORMED + INCONSISTENT]
    for text, message in [*cases, ('{"version": ', "a JSON object"), ("[" * 100_000, "a JSON object")]:
        said = ana.says("git receipt event", code=2, stdin=first + text)
        assert said.startswith("git-receipt: line 3: ") and message in said
    assert "no event" in ana.says("git receipt event", code=2)
    assert not spool(ana)


def test_the_schema_agrees_with_the_command():
    assert not [value for value, _ in MALFORMED if validator("agent-event").is_valid(value)]
    for value in (*opening("/"), *closing("/")):
        validator("agent-event").validate(value)


@pytest.mark.parametrize("name", ["cursor", "vscode", "opencode", "unknown", "git-bot", *events.OWN_SOURCES])
def test_agents_names(name):
    assert events.is_agent(name) == (name not in events.OWN_SOURCES)


def test_input_as_people_save_it(ana):
    first, *rest = opening(ana.path)
    rest[0]["prompt"] = "cut in half \ud83d"
    text = "\ufeff" + json.dumps(first, indent=2) + "\n\n" + lines(rest)
    ana.sh("git receipt event", stdin=text.replace("\n", "\r\n"))
    ana.sh(SHELL["command"])
    send(ana, *closing(ana.path))
    assert sealed(ana) == ([], 1000)


def test_input_past_a_limit_is_refused(ana):
    assert "32 MiB" in ana.says("yes | git receipt event", code=2)
    many = lines([event(ana.path, "conversation_start")]) * (limits.INPUT_EVENTS + 1)
    assert "10,000 events" in ana.says("git receipt event", code=2, stdin=many)
    assert not spool(ana)


@pytest.mark.parametrize("way", ["quiet", "hook"])
def test_a_shims_malformed_event_is_a_gap_and_no_failure(ana, way):
    work(ana)
    bad = event(ana.path, "usage", id="r0", model=MODEL)
    if way == "quiet":
        send(ana, bad, *closing(ana.path), options="--quiet")
    else:
        hooks = json.loads(ana.sh("git receipt event --hooks"))
        for one in (bad, *closing(ana.path)):
            done = subprocess.run(
                hooks[one["type"]], input=json.dumps(one), env=ana.env, capture_output=True, text=True
            )
            assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert sealed(ana) == (["payload-unreadable"], None)
    assert "command.exit" in {one["type"] for one in journal(ana)}


def test_the_documented_example(ana):
    page = (ROOT / "docs/events.md").read_text()
    script, output = re.search(r"```sh\n(.*?)```.*?```text\n(.*?)```", page, re.DOTALL).groups()
    shown = re.sub(r"\s+", " ", ana.sh(script))
    for line in output.splitlines():
        assert re.sub(r"\s+", " ", line.partition("[")[0]).strip() in shown
    assert [name for name in neutral.TYPES if f"`{name}`" not in page] == []
