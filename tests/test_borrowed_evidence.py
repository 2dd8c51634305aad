"""A gate's run or a vouch counts only for the work that it was about."""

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
