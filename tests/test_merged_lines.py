"""A branch that split in two, took in its base on either line, and was joined again, verifies as a squash."""

import pytest


@pytest.mark.parametrize("base", ["main", "stable"])
@pytest.mark.parametrize("merges", ["work", "side", "work side", "side work", "both", "both work"])
def test_a_squash_of_two_lines_that_merged_the_base(world, ana, base, merges):
    colleague = world.clone("colleague")
    colleague.sh(f"git checkout -qB {base}")
    colleague.plain("c.txt", 40)
    colleague.sh(f"git push -q origin {base}")
    ana.sh(f"git fetch -q; git checkout -q --no-track -b work origin/{base}; git receipt start")
    ana.plain("a.txt", 10)
    ana.sh("git checkout -qb side")
    ana.plain("b.txt", 10)
    ana.sh("git checkout -q work")
    ana.plain("a.txt", 20)
    for step, name in enumerate(merges.split(), 1):
        colleague.edit("c.txt", step)
        colleague.plain("a.txt", 30 + 3 * step)
        colleague.sh(f"git push -q origin {base}")
        for line in name.replace("both", "work side").split():
            ana.sh(f"git fetch -q; git checkout -q {line}; git merge -q origin/{base}")
    ana.sh("git checkout -q work; git merge -q side; git push -q")
    colleague.plain("b.txt", 30)
    colleague.sh("git fetch -q; git merge -q --squash origin/work; git commit -qm landed")
    colleague.sh(f"git push -q origin {base} :work")
    world.clone().passes(f"origin/{base}")


def test_a_pull_of_the_forges_update_under_a_new_commit(world, ana):
    ana.sh("git checkout -qb work; git receipt start")
    ana.plain("a.txt", 10)
    ana.push()
    world.upstream("sed -i '1i upstream' a.txt; echo x >> c.txt")
    world.clone("forge", "-b work").sh("git merge -q origin/main; git push -q")
    ana.plain("b.txt", 10)
    ana.sh("git pull -q --no-rebase origin work; git push -q")
    world.upstream("echo later >> a.txt")
    world.land("work").passes()
