"""A gate's run or a vouch counts only for the work that it was about."""

import pytest

GATES = '[gates.test]\nrun = "test ! -e ~/broken"\n'


def test_a_failure_halfway_is_not_taken_for_an_earlier_version_of_the_whole(world):
    ana = world.project(policy=GATES)
    ben = world.colleague(ana)
    ana.sh("git checkout -qb work; git receipt start")
    ana.edit("a.txt", 1)
    ana.sh("git receipt gate lint -- true")
    ana.edit("b.txt", 1)
    # Both commits list this run, but the first is what only the lint ran on.
    ana.sh("git receipt gate test; git commit -qm half a.txt; git commit -qam whole; git push -q")
    ben.sh("git fetch -q; git checkout -q origin/work^; git receipt fetch")
    ben.sh("touch ~/broken; git receipt gate || true; git receipt push")
    world.clone().fails("gates", "failed", "origin/work^")
    world.upstream("echo x >> c.txt")
    world.land("work").passes()


def test_a_merge_needs_a_vouch_of_its_own(world):
    ana = world.project(policy="require_vouch = true\n")
    ben = world.colleague(ana)
    for branch, name in (("vouched", "a.txt"), ("dropped", "b.txt")):
        ana.sh(f"git checkout -qb {branch} main")
        ana.record(name, 1)
        ana.push()
    ben.sh("git fetch -q; git receipt vouch origin/vouched; git receipt push")
    # Against its first parent the merge is just the vouched change, yet it undoes the other parent's.
    ana.sh("git checkout -qb work main; git receipt start; git merge -q --no-ff --no-commit dropped")
    ana.sh("git checkout -q vouched -- .; git commit -qm merged; git push -q")
    merge = world.clone().report("origin/work")["commits"][-1]
    assert (merge["ok"], merge["unmet"], merge["vouched"]) == (False, ["require_vouch"], [])
    ben.sh("git fetch -q; git receipt vouch origin/work; git receipt push")
    assert world.clone().report("origin/work")["commits"][-1]["ok"]


@pytest.mark.parametrize("has_landed", [True, False])
def test_a_recorded_change_of_mode_does_not_cover_another_file(world, ana, has_landed):
    ana.sh("git checkout -qb work; git receipt start; chmod +x a.txt; git receipt stop; git commit -qam mode")
    ana.push()
    if has_landed:
        world.land("work")
    world.upstream("git rm -q a.txt")
    world.upstream("chmod +x b.txt")
    world.clone().fails("patch", "no-receipt")


def test_a_landed_edit_does_not_cover_the_same_edit_of_a_twin(world, ana):
    world.upstream("cp a.txt twin.txt")
    ana.sh("git pull -q; git checkout -qb work")
    ana.record("a.txt", 10, "edited")
    ana.push()
    world.land("work")
    world.upstream("git rm -q a.txt")
    world.upstream("sed -i '10s/.*/edited/' twin.txt")
    world.clone().fails("baseline", "reused")
