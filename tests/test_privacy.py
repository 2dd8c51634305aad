"""A remote learns nothing of work that it has not accepted."""

import pytest


def leaked(world, *texts):
    return [text for text in texts if text.encode() in world.published()]


def marks(checkout, rev="HEAD"):
    return [event["summary"] for event in checkout.json(f"replay --type mark {rev}")["events"]]


def test_a_one_off_gate_is_published_without_its_words(world, gated):
    gated.sh("git receipt start; echo x >> a.txt; git receipt gate -- true ~/clients/acme -h db1.invalid")
    gated.sh("git receipt gate -- ./private-script || git receipt gate test -- 'PRIVATE=1 true'")
    gated.sh("git receipt stop; git commit -qam work; git push -q")
    assert leaked(world, "acme", "db1.invalid", "private-script", "PRIVATE") == []
    gates = world.clone().passes()["layers"]["gates"]["gates"]
    assert {gate["name"]: gate["command"] for gate in gates} == {
        "test": "! grep -q BROKEN a.txt",
        "other": "[withheld]",
    }


def test_a_branch_is_named_only_once_the_remote_has_it(world, ana):
    ana.sh("git switch -qc acme-breach")
    ana.record("a.txt", 1)
    ana.push("origin HEAD:refs/heads/cleanup")
    assert leaked(world, "acme-breach") == []
    ana.sh("git branch -m cleanup")
    ana.record("a.txt", 2)
    assert ana.json("show")["commits"][0]["claims"]["branch"] == "cleanup"


@pytest.mark.parametrize(
    "ending", ["git commit -qam work; git receipt stop", "git receipt stop; git commit -qam work"]
)
def test_a_mark_goes_only_with_the_branch_that_it_was_made_on(dev, ending):
    dev.sh(
        "git switch -qc private; git receipt start; git receipt mark layoffs; echo x >> b.txt; git commit -qam x"
    )
    dev.sh("git receipt mark friday; git switch -q main; git receipt mark public; echo x >> a.txt")
    dev.sh(ending)
    dev.push()
    assert leaked(dev.world, "layoffs", "friday") == []
    assert marks(dev.world.clone()) == ["public"]
    assert marks(dev, "private")[0] == "layoffs"


def test_a_picked_commit_brings_only_its_own_marks(world, ana):
    ana.sh(
        "git switch -qc private; git receipt start; git receipt mark layoffs; echo x >> b.txt; git commit -qam x"
    )
    ana.sh(
        "git receipt mark fix; echo x >> a.txt; git commit -qam fix; git switch -q main; git cherry-pick private"
    )
    ana.push()
    assert (leaked(world, "layoffs"), marks(world.clone())) == ([], ["fix"])
