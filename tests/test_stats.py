"""The figures of `stats` have their denominators, and agree with `blame`."""

import csv
import json
import shlex
from collections import Counter

import pytest
from agent import Claude

import git_receipt

SONNET, OPUS = "claude-sonnet-4-5", "claude-opus-4-1"
SHARES = {
    "agent": "agent_lines",
    "no-agent-seen": "no_agent_lines",
    "unknown": "unknown_lines",
    "unrecorded": "unrecorded_lines",
}


@pytest.fixture
def ana(world):
    checkout = world.project(policy='unrecorded = "allow"\n')
    checkout.sh("git tag base; git push -q origin base; git receipt install claude")
    return checkout


def agent(checkout, script, model=SONNET):
    Claude(checkout, model).turn(f"{script}; git add -A; git commit -qm agent").end()


def by_hand(checkout, script):
    checkout.sh(script)
    checkout.commit()


def shares(figures):
    return [figures[field] or 0 for field in SHARES.values()]


def rows(checkout, args="base.."):
    return [json.loads(row) for row in checkout.sh(f"git receipt stats --format jsonl {args}").splitlines()]


def blamed(checkout, commit):
    """The lines of every file that the commit has, other than the policy."""
    names = checkout.sh(f"git ls-tree -rz --name-only {commit}").split("\0")
    texts = [shlex.quote(name) for name in names if name.endswith(".txt")]
    return [line for name in texts for line in checkout.json(f"blame --rev {commit} {name}")["lines"]]


def test_each_share_is_of_all_the_lines(world, ana):
    agent(ana, "seq 100 109 >> a.txt")
    by_hand(ana, "seq 200 259 > hand.txt; printf 'x\\0\\n' > image.bin")
    recorded = ana.json("stats base..")["total"]
    assert recorded["usd"] == recorded["usd_known"] > 0
    ana.push()
    world.upstream("seq 300 329 > bot.txt")
    visitor = world.clone()
    total = visitor.json("stats base..")["total"]
    assert (total["lines"], shares(total)) == (100, [10, 60, 0, 30])
    names = ("agent", "no_agent", "unknown", "unrecorded")
    assert [total[f"{name}_share"] for name in names] == [0.1, 0.6, 0, 0.3]
    assert (total["usd"], total["usd_known"], total["usd_unrecorded_commits"]) == (None, recorded["usd"], 1)
    text = " ".join(visitor.sh("git receipt stats base..").split())
    assert "all 100 10 (10%) 60 (60%) 0 (0%) 30 (30%)" in text
    assert f"${recorded['usd']:.2f} + 1 unrecorded" in text
    assert git_receipt.stats("base..", repo=visitor.path, offline=True).total.agent_lines == 10


def test_amended_and_pre_existing_lines_are_unknown(world):
    ana = world.project()
    ana.sh("git tag base; seq 5 > late.txt; git add -A; git commit -qm late; git receipt amend")
    ana.sh("seq 11 13 > early.txt; git receipt install claude")
    ana.commit()
    assert [(shares(row), row["agent_lines"]) for row in rows(ana)] == [
        ([0, 0, 5, 0], None),
        ([0, 0, 3, 0], None),
    ]
    assert ana.json("stats base..")["total"]["agent_share"] is None


def test_a_share_is_never_rounded_to_all_or_nothing(ana):
    agent(ana, "seq 1000 > many.txt")
    by_hand(ana, "echo one >> a.txt")
    assert "1,000 (>99%) 1 (<1%)" in " ".join(ana.sh("git receipt stats base..").split())


def test_survival_follows_renames_by_model_and_a_rename_adds_no_lines(world, ana):
    agent(ana, "seq 100 119 > one.txt")
    agent(ana, "seq 200 209 > two.txt; seq 300 304 > gone.txt", OPUS)
    agent(ana, "git mv one.txt 'é \"1\".txt'; git mv b.txt moved.txt", OPUS)
    by_hand(ana, "git rm -q gone.txt; git mv two.txt 2.txt; sed -i 1,2d 2.txt; sed -i 1s/^/x/ é*")
    assert [row["lines"] for row in rows(ana)] == [20, 15, 0, 1]
    expected = [
        {"model": OPUS, "lines": 15, "surviving_lines": 8},
        {"model": SONNET, "lines": 20, "surviving_lines": 19},
    ]
    ana.push()
    bare = world.clone(options="--bare")
    for checkout, args in ((ana, "base.."), (ana, "--since 2001-01-01"), (bare, "base..")):
        stats = checkout.json(f"stats {args}")
        assert (stats["survival"], stats["total"]["surviving_lines"], stats["tip"]) == (
            expected,
            27,
            ana.head,
        )
    assert ana.json("stats base..HEAD^")["total"]["surviving_lines"] == 35
    assert ana.json("stats HEAD~3..")["survival"] == expected[:1]
    assert f"{OPUS} 15 8 (53%)" in " ".join(ana.sh("git receipt stats base..").split())
    table = csv.DictReader(ana.sh("git receipt stats --format csv base..").splitlines())
    assert [row["agent_lines_by_model"] for row in table] == [f"{SONNET}=19/20", f"{OPUS}=8/15", "", ""]


def test_lines_that_a_clone_cannot_count_are_said_to_be_left_out(world, ana):
    agent(ana, "seq 5 >> a.txt")
    ana.push()
    shallow = world.clone(options="--depth=1")
    assert [row["lines"] for row in rows(shallow, "")] == [None]
    assert "lines of 1 commit could not be counted" in shallow.sh("git receipt stats")


def test_stats_agree_with_blame(world, ana):
    ana.sh("git checkout -qb mixed")
    agent(ana, "seq 100 119 > new.txt; git mv c.txt d.txt; echo agent >> d.txt")
    by_hand(ana, "echo hand >> new.txt")
    ana.push()
    world.clone("bot", "-b mixed").sh("seq 500 503 > bot.txt; git add -A; git commit -qm bot; git push -q")
    world.land("mixed")
    world.upstream("git mv bot.txt lock.txt; echo 504 >> lock.txt")
    ana.sh("git checkout -q main; git pull -q --ff-only origin main; git checkout -qb side")
    by_hand(ana, "git mv new.txt renamed.txt; echo side >> a.txt")
    ana.sh("git checkout -q main")
    agent(ana, "sed -i '1,3s/^/opus /' new.txt; echo main >> a.txt", OPUS)
    ana.sh("git merge -q side || true")
    agent(ana, "sed -i '/^[<=>]/d' a.txt; echo resolved >> a.txt")
    ana.sh("git checkout -qb split")
    by_hand(ana, "head -30 b.txt > b1.txt; tail -30 b.txt > b2.txt; echo end >> b2.txt; git rm -q b.txt")
    ana.sh("git checkout -q main; git merge -q --no-ff split")
    ana.push()
    visitor = world.clone()
    found = {row["commit"]: row for row in rows(visitor)}
    assert [row["lines"] for row in found.values()] in ([26, 1, 1, 4, 1, 1], [26, 1, 4, 1, 1, 1])
    assert shares(next(iter(found.values()))) == [21, 1, 0, 4]
    for commit, row in found.items():
        counts = Counter(line["share"] for line in blamed(visitor, commit) if line["commit"] == commit)
        assert shares(row) == [counts[share] for share in SHARES]
    stats = visitor.json("stats base..")
    at_tip = Counter(line["model"] for line in blamed(visitor, "HEAD") if line["by"] == "agent")
    assert {each["model"]: each["surviving_lines"] for each in stats["survival"]} == at_tip
    assert at_tip == {SONNET: 18, OPUS: 4}
    assert stats["total"]["usd_partial_commits"] == 1
