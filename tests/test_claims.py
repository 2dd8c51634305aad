"""An agent's claims, recorded under its hooks and judged from a clean clone."""

import re

import pytest
from agent import Claude

# It passes unless a.txt says BROKEN. Any argument but -q selects one test.
PYTEST = """#!/bin/sh
if grep -q BROKEN a.txt; then echo '1 failed, 2 passed in 0.01s'; exit 1; fi
case "$*" in ''|-q) echo '3 passed in 0.01s';; *) echo '1 passed, 2 deselected in 0.01s';; esac
"""
EDIT, BREAK, MEND = "echo new >> a.txt", "echo BROKEN >> a.txt", "sed -i /BROKEN/d a.txt"
RUN, ALL = "pytest -q | tail -3", "Done. All tests pass."


def set_up(world, policy=""):
    ana = world.project(policy=policy)
    for name, text in {
        "pytest": PYTEST,
        "black": "#!/bin/sh\necho >> a.txt\n",
        "opaque": f"#!/bin/sh\n{EDIT}\n",
    }.items():
        ana.write(f"../bin/{name}", text)
    ana.sh("chmod +x ../bin/*; git receipt install claude; git checkout -qb work")
    ana.env["PATH"] = f"{world.root}/bin:{ana.env['PATH']}"
    return ana


@pytest.fixture
def dev(world):
    return set_up(world)


def turn(claude, *commands, answer=ALL):
    claude.prompt(f"go {claude.requests}")
    for command in commands:
        claude.bash(command)
    return claude.stop(answer)


def reviewer(world, dev):
    dev.push()
    return world.clone(options="-b work")


def verdicts(clone, revisions="origin/main..HEAD"):
    return [claim["verdict"] for claim in clone.json(f"claims {revisions}")["claims"]]


@pytest.mark.parametrize(
    ("commands", "verdict"),
    [
        ([EDIT, RUN], "supported"),
        ([EDIT, RUN, "echo more >> NOTES.md"], "supported"),
        (["opaque && pytest -q"], "supported"),
        ([EDIT, "pytest -k one"], "narrower"),
        ([RUN, EDIT], "stale"),
        ([RUN, "opaque"], "stale"),
        ([RUN, "opaque", "git commit -qam early", "echo more >> NOTES.md"], "stale"),
        ([BREAK, RUN], "contradicted"),
        ([BREAK, "pytest -q || true"], "contradicted"),
        ([EDIT], "unsupported"),
        ([BREAK, "pytest >/dev/null || echo over"], "unknown"),
        ([EDIT, RUN, "black ."], "unknown"),
        ([EDIT, RUN, "git stash -q; git stash pop -q"], "unknown"),
    ],
)
def test_each_verdict_from_a_clean_clone(world, dev, commands, verdict):
    turn(Claude(dev), *commands).end()
    dev.commit()
    clone = reviewer(world, dev)
    assert verdicts(clone) == [verdict]
    clone.passes("origin/main..HEAD", grade="partial" if verdict == "contradicted" else "verified")


def test_every_view_leads_with_a_false_claim_and_none_has_its_words(world, dev):
    turn(Claude(dev), BREAK, "pytest -q || true # MARKER1", answer="MARKER2: all tests pass.").end()
    dev.commit()
    dev.push()
    clone = world.land("work")
    said = "contradicted: claude says that all tests pass; pytest failed (2 passed, 1 failed)"
    assert said in clone.sh("git receipt show").splitlines()[1]
    for command in ("verify", "show --format markdown", "show --format html"):
        assert said in clone.sh(f"git receipt {command}")
    page = clone.sh("git receipt show --format html")
    assert all(f'id="{anchor}"' in page for anchor in re.findall(r'href="#([^"]+)"', page))
    (claim,) = clone.json("claims")["claims"]
    events = {event["sequence"]: event for event in clone.json("replay")["events"]}
    assert (events[claim["sequence"]]["type"], events[claim["run"]["sequence"]]["type"]) == (
        "claim",
        "check.run",
    )
    assert clone.json("stats")["claims"] == [
        {"model": "claude-sonnet-4-5", "claims": 1, "supported": 0, "unbacked": 1}
    ]
    assert "claude-sonnet-4-5=0/1/1" in clone.sh("git receipt stats --format csv")
    assert not re.search(rb"MARKER|contradicted", world.published())
    assert not any(
        b"MARKER2" in path.read_bytes() for path in dev.path.glob(".git/receipt/**/*") if path.is_file()
    )


def test_a_failed_run_is_shown_though_nothing_was_claimed(world, dev):
    turn(Claude(dev), BREAK, RUN, answer="I made the change.")
    dev.commit()
    clone = reviewer(world, dev)
    assert "pytest failed" in clone.sh("git receipt show").splitlines()[1]
    assert [task["rule"] for task in clone.json("show")["tasks"]] == ["failed-run"]
    assert verdicts(clone) == [] and clone.passes()


def test_a_commit_message_is_judged_as_of_its_commit(world, dev):
    turn(
        Claude(dev), EDIT, "git commit -qam 'Add a line' -m 'All tests pass.' && pytest -q", answer="Done."
    ).end()
    (claim,) = reviewer(world, dev).json("claims")["claims"]
    assert (claim["place"], claim["verdict"]) == ("commit", "unsupported")
    assert claim["settled_by"]["runner"] == "pytest"


def test_a_later_good_run_settles_a_claim_for_the_range_and_for_its_squash(world, dev):
    claude = turn(Claude(dev), BREAK, RUN)
    first = dev.commit()
    turn(claude, MEND, EDIT, RUN, answer="Mended.").end()
    dev.commit()
    clone = reviewer(world, dev)
    clone.passes(first, grade="partial")
    clone.passes("origin/main..HEAD")
    assert verdicts(clone) == ["contradicted"]
    world.land("work").passes()


def test_a_commit_on_top_does_not_shed_a_false_claim(world, dev):
    turn(Claude(dev), BREAK, RUN).end()
    dev.commit()
    dev.plain("b.txt", 1)
    dev.sh("git commit -q --amend -m reworded; git rebase -qf main")
    reviewer(world, dev).passes("origin/main..HEAD", grade="partial")


def test_a_claim_can_rest_on_a_run_from_before_the_last_commit(world, dev):
    claude = turn(Claude(dev), EDIT, RUN, answer="Added.")
    dev.commit()
    turn(claude, "echo more >> NOTES.md")
    dev.commit()
    dev.edit("b.txt", 1)
    turn(claude, "echo more >> NOTES.md").end()
    dev.commit()
    assert verdicts(reviewer(world, dev)) == ["supported", "stale"]


def test_a_run_in_another_worktree_supports_the_claim_once(world, dev):
    turn(
        Claude(dev),
        "git worktree add -qb side ../w",
        f"cd ../w && {EDIT} && pytest -q && git commit -qam side",
    ).end()
    assert verdicts(dev, "main..side") == ["supported"]


@pytest.mark.parametrize(
    ("gate", "grade"), [("test", "verified"), ("check", "verified"), ("lint", "partial")]
)
def test_a_gate_of_the_kind_that_passes_on_the_commit_settles_it(world, gate, grade):
    dev = set_up(world, f'[gates.{gate}]\nrun = "test -s a.txt"\n')
    turn(Claude(dev), EDIT, BREAK, RUN).end()
    dev.sh(MEND)
    dev.commit()
    reviewer(world, dev).passes(grade=grade)


def test_require_fails_a_stale_claim_and_its_advice_works(world):
    dev = set_up(world, 'claims = "require"\n')
    turn(Claude(dev), RUN, EDIT).end()
    dev.commit()
    clone = reviewer(world, dev)
    assert clone.report()["commits"][0]["unmet"] == ["claims"]
    advice = re.search(r"`(git receipt gate tests -- )COMMAND`", clone.says("git receipt verify", 1))
    dev.sh(f"{advice[1]} pytest -q")
    world.clone(options="-b work").passes()


def test_an_answer_that_no_hook_gives_is_read_from_the_log(world, dev):
    claude = Claude(dev).prompt()
    claude.request({"type": "text", "text": "All tests pass so far."})
    claude.bash(BREAK).bash(RUN).request({"type": "text", "text": ALL})
    claude.fire("Stop")
    claude.end()
    dev.commit()
    assert verdicts(dev, "HEAD") == ["contradicted"]


def test_a_log_and_a_revision_are_not_taken_together(dev):
    assert "--log takes no revision" in dev.says("git receipt claims HEAD --log a.txt", 2)
