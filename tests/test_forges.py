"""After a forge lands a branch and deletes it, a fresh clone verifies the result by content."""

import pytest
from world import numbered

UPSTREAM = "sed -i '1i upstream' a.txt; echo x >> c.txt"


def branch(ana, name="work"):
    ana.sh(f"git checkout -qb {name}; git receipt start")
    ana.plain("a.txt", 10, "if ready:")
    ana.write("new.txt", "new\n")
    ana.plain("b.txt", 10)
    ana.plain("a.txt", 30, "    go()")
    ana.sh("git receipt stop")
    ana.push()


@pytest.mark.parametrize("how", ["squash", "rebase", "merge"])
def test_landing_on_a_moved_main(world, gated, how):
    branch(gated)
    world.upstream(UPSTREAM)
    visitor = world.land("work", how)
    assert (visitor.run(f"git cat-file -e {gated.head}", None).returncode == 0) == (how == "merge")
    result = visitor.passes("HEAD~3.." if how == "rebase" else "")
    assert result["match"] == ("merge" if how == "merge" else "replayed")
    assert result["layers"]["gates"]["gates"][0]["detail"] == "on an older base"
    # By itself too, when the version that it was recorded on exists nowhere.
    world.clone().passes()


def test_attach_then_writes_the_notes(world, ana):
    branch(ana)
    world.upstream(UPSTREAM)
    visitor = world.land("work")
    visitor.sh("git receipt attach; git receipt push")
    other = world.clone()
    other.sh("git fetch -q origin refs/notes/receipts:refs/notes/receipts")
    assert other.sh("git notes --ref=receipts show").count('"payloadType"') >= 3
    other.passes()


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize(
    ("tamper", "path"),
    [
        ("echo x > extra", "extra"),
        ("rm new.txt", "new.txt"),
        ("git checkout -q HEAD b.txt", "b.txt"),
        ("chmod +x a.txt", "a.txt"),
        ("sed -i 's/    go/go/' a.txt", "a.txt"),
        ("sed -i 's/    go()/a line 30/; s/a line 35/    go()/' a.txt", "a.txt"),
        ("sed -i /upstream/d a.txt", "a.txt"),
        ("git checkout -q HEAD^ c.txt", "c.txt"),
    ],
)
def test_anything_else_in_the_commit_is_named(world, ana, how, tamper, path):
    branch(ana)
    world.upstream(UPSTREAM)
    visitor = world.land("work", how, tamper)
    if how == "squash" and path in ("new.txt", "b.txt"):
        # A commit that leaves one of a run's paths alone could be anybody's, so that run is not its record.
        assert visitor.fails("patch", "no-receipt")["receipts"] == []
        return
    assert visitor.uncovered() == [path]
    assert visitor.report()["commits"][-1]["match"] == "different"


def test_the_same_lines_in_another_function(world, ana):
    body = "".join(f"    step{n}()\n" for n in range(8))
    world.upstream(f"printf 'def one():\\n{body}def two():\\n{body}' > f.py")
    ana.sh("git pull -q; git checkout -qb work")
    ana.record("f.py", 5, "    skip()")
    ana.push()
    visitor = world.land("work", tamper="git checkout -q HEAD f.py; sed -i '14s/.*/    skip()/' f.py")
    assert visitor.fails("patch", "no-receipt")["match"] == "none"


@pytest.mark.parametrize(
    "upstream",
    [
        "git mv a.txt moved.txt",
        "git mv a.txt moved.txt; git mv b.txt also.txt; echo x >> moved.txt",
        "sed -i '10s/.*/if ready:/; 1i upstream' a.txt; echo x >> a.txt",
        "echo new > new.txt",
        "chmod +x a.txt",
        "printf 'caf\\xe9\\r\\n' >> a.txt",
    ],
)
def test_upstream_renamed_or_has_part_of_it(world, gated, upstream):
    branch(gated)
    world.upstream(upstream)
    assert world.land("work").passes()["match"] == "replayed"


def test_upstream_renamed_the_only_file(world, ana):
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 10)
    ana.push()
    world.upstream("git mv a.txt moved.txt; echo x >> moved.txt")
    world.land("work").passes()


def test_the_branch_renamed_what_upstream_edited(world, ana):
    ana.sh(
        "git checkout -qb work; git receipt start; git mv a.txt moved.txt; echo x >> moved.txt; git commit -qam move"
    )
    ana.push()
    world.upstream(UPSTREAM)
    world.land("work").passes()


def test_a_plain_commit_between_two_recorded_ones(world, ana):
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 10)
    ana.plain("b.txt", 10)
    ana.record("a.txt", 30)
    ana.push()
    world.upstream(UPSTREAM)
    assert world.land("work").uncovered() == ["b.txt"]


def test_a_plain_edit_between_two_recorded_edits_of_one_file(world, ana):
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 10)
    ana.plain("a.txt", 20)
    ana.record("a.txt", 30)
    ana.push()
    assert world.land("work").uncovered() == ["a.txt"]


@pytest.mark.parametrize("where", ["here", "forge", "last"])
def test_a_branch_that_merged_main_on_the_way(world, gated, where):
    branch(gated)
    world.upstream(UPSTREAM)
    if where == "forge":
        world.clone("forge", "-b work").sh("git merge -q origin/main; git push -q")
    gated.sh(f"git pull -q --no-rebase origin {'work' if where == 'forge' else 'main'}")
    if where != "last":
        gated.record("a.txt", 20)
    gated.push()
    world.upstream("echo later >> a.txt")
    world.land("work").passes()


@pytest.mark.parametrize("upstream", [UPSTREAM, "git mv a.txt moved.txt"])
def test_a_recorded_merge_does_not_cover_what_came_before_it(world, ana, upstream):
    ana.sh("git checkout -qb work")
    ana.record("b.txt", 5)
    ana.plain("a.txt", 10)
    world.upstream(upstream)
    ana.sh(
        "git receipt start; git pull -q --no-rebase origin main; echo x >> b.txt; git commit -qam more; git push -q"
    )
    assert {"a.txt", "moved.txt"} & set(world.land("work").uncovered())


@pytest.mark.parametrize("how", ["squash", "merge"])
@pytest.mark.parametrize("seen", ["session", "stopped", "amend", "no"])
def test_a_merge_conflict(world, ana, how, seen):
    branch(ana)
    world.upstream("sed -i '10s/.*/theirs/' a.txt")
    ana.sh("git receipt start" if seen in ("session", "stopped") else "true")
    ana.sh("git pull -q --no-rebase origin main", 1)
    ana.sh("git checkout -q --ours a.txt; sed -i '10a theirs' a.txt; git add a.txt")
    ana.sh("git receipt stop" if seen == "stopped" else "true")
    ana.sh("git commit -q --no-edit" + "; git receipt amend" * (seen == "amend"))
    ana.push()
    visitor = world.land("work", how)
    if seen == "no":
        assert visitor.uncovered() == ["a.txt"]
    else:
        visitor.passes(grade="partial" if seen == "amend" else "verified")


def test_a_branch_recorded_by_two_people(world, ana):
    ben = world.colleague(ana)
    branch(ana)
    ben.sh("git fetch -q; git checkout -q work; git receipt fetch")
    ben.record("a.txt", 20)
    ana.record("a.txt", 38)
    ana.push()
    ben.sh("git pull -q --no-rebase")
    ben.record("a.txt", 25)
    ben.push()
    world.upstream(UPSTREAM)
    signers = world.land("work").passes()["layers"]["signature"]["signers"]
    assert sorted(signers) == ["ana@example.com", "ben@example.com"]


def test_the_next_person_has_not_fetched_the_receipts(world, ana):
    ben = world.colleague(ana)
    branch(ana)
    ben.sh("git fetch -q; git checkout -q work")
    ben.record("c.txt", 20)
    world.upstream("sed -i '1i upstream' a.txt")
    ben.sh("git pull -q --no-rebase origin main")
    ben.record("a.txt", 20)
    ben.push()
    world.land("work").passes()


def test_work_goes_on_after_the_forge_rebased_the_branch(world, ana):
    branch(ana)
    world.upstream(UPSTREAM)
    world.clone("forge", "-b work").sh("git rebase -q origin/main; git push -qf")
    ana.sh("git fetch -q; git reset -q --hard origin/work")
    ana.record("a.txt", 20)
    ana.push()
    world.land("work").passes()


def test_a_rebase_merge_of_a_change_made_undone_and_made_again(world, gated):
    gated.sh("git checkout -qb work; git receipt start")
    gated.sh(f"git revert --no-edit {gated.plain('a.txt', 10, 'flip')}")
    gated.plain("a.txt", 10, "flip")
    gated.sh("git receipt stop; git push -q")
    world.upstream(UPSTREAM)
    world.land("work", "rebase").passes("HEAD~3..")


def test_a_change_does_not_move_to_a_copy_of_its_file(world, ana):
    world.upstream("cp a.txt copy.txt")
    ana.sh("git pull -q; git checkout -qb work")
    ana.record("a.txt", 10)
    ana.push()
    assert world.land("work", tamper="cp a.txt copy.txt; git checkout -q HEAD a.txt").report()["ok"] is False


def test_a_squash_does_not_mend_a_commit_that_left_a_file_out(world, ana):
    ana.sh(
        "git checkout -qb work; git receipt start; echo x >> a.txt; echo x > new; git receipt stop; git commit -qam one; rm new"
    )
    ana.record("b.txt", 1)
    ana.push()
    assert world.land("work").fails("patch", "changed")["layers"]["patch"]["unnamed"] == 1


def test_a_file_that_upstream_made_a_link_is_not_replayed(world, ana):
    branch(ana)
    link = "git update-index --cacheinfo 120000,$(git rev-parse :b.txt),b.txt; git commit -qm link"
    world.clone("forge").sh(
        f"{link}; git merge -q --squash origin/work || true; git read-tree origin/work; {link}; git push -q"
    )
    assert world.clone().uncovered() == ["b.txt"]


def test_a_squash_is_found_behind_likelier_receipts(world, ana):
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 10, "a" * 30)
    ana.record("a.txt", 20, "b" * 20)
    ana.push()
    # Each grows the file by as much as the squash does, and is nearer to it in time.
    noise = "for n in $(seq 100 210); do printf '%031d\\n' $n >> a.txt; git -c core.hooksPath=/dev/null commit -qam $n; done"
    ana.sh(f"git checkout -q main; git receipt start; {noise}; git receipt stop; git push -q")
    world.land("work").passes()


def test_a_stacked_branch(world, ana):
    branch(ana, "base")
    ana.sh("git checkout -qb top")
    ana.record("a.txt", 20)
    ana.push()
    world.upstream(UPSTREAM)
    world.land("base")
    world.land("top").passes()


def test_a_stacked_branch_whose_base_landed_changed(world, ana):
    branch(ana, "base")
    ana.sh("git checkout -qb top")
    ana.record("a.txt", 20)
    ana.sh("git push -q")
    world.land("base", tamper="sed -i s/ready/changed/ a.txt")
    world.clone("forge").sh("git cherry-pick origin/top; git push -q origin main :top")
    assert "stacked" in world.clone().says("git receipt verify", 2)


def test_a_squash_that_is_reverted_and_applied_again(world, ana):
    branch(ana)
    world.upstream(UPSTREAM)
    world.land("work")
    world.clone().sh("git revert --no-edit HEAD; git revert --no-edit HEAD; git push -q")
    visitor = world.clone()
    visitor.passes("HEAD~2")
    visitor.fails("baseline", "reused")
    ana.sh(
        "git checkout -q main; git fetch -q; git reset -q --hard origin/main^; git merge -q --squash work; git commit -qm again"
    )
    assert not ana.report()["ok"]


def test_a_receipt_of_another_repository(world, ana):
    ana.record("a.txt", 10, "same")
    ana.push()
    other = world.repository()
    other.write("a.txt", numbered("a"))
    other.sh(f"git receipt init; git add -A; git commit -qm unrelated; git receipt fetch {world.origin}")
    other.plain("a.txt", 10, "same")
    other.fails("baseline", "other-repository")


def test_the_gates_of_a_branch_do_not_cover_one_commit_of_it(world, gated):
    branch(gated)
    world.clone("forge").sh("git cherry-pick origin/work; git push -q")
    world.clone().fails("gates", "stale")


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_a_partial_clone_fetches_in_batches(world, ana, how):
    world.upstream("for n in $(seq 20); do seq 40 > f$n; done")
    ana.sh(
        "git pull -q; git checkout -qb work; git receipt start; sed -i '30s/$/ mine/' f*; git commit -qam work; git push -q"
    )
    world.upstream("sed -i '1i upstream' f*")
    world.land("work", how)
    world.server.sh("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true")
    visitor = world.clone(options="--filter=blob:none --no-checkout")
    trace = visitor.says("git receipt verify", GIT_TRACE=str(world.root / "trace"))
    assert "PASS" in trace
    assert 2 <= (world.root / "trace").read_text().count("built-in: git fetch") <= 5


def test_a_shallow_clone_gets_the_remedy(world, ana):
    branch(ana)
    world.upstream(UPSTREAM)
    world.land("work")
    for depth in (1, 2):
        visitor = world.clone(options=f"--depth={depth}")
        assert "git fetch --unshallow" in visitor.says("git receipt verify", 2)
    visitor.sh("git fetch -q --unshallow")
    visitor.passes()
