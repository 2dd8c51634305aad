"""Local rewrites keep their receipts, and never turn unrecorded work into recorded work."""

import pytest


def todo(script):
    return f"GIT_SEQUENCE_EDITOR=\"sed -i '{script}'\" git rebase -qi origin/main"


COMMIT_TREE = """git fetch -q; tip=origin/main
for commit in $(git rev-list --reverse origin/main..); do
  git read-tree $tip; git diff $commit^ $commit | git apply --cached
  tip=$(git commit-tree -p $tip -m restacked $(git write-tree))
done
git update-ref refs/heads/work $tip; git reset -q --hard"""

REWRITES = {
    "reword": "git commit -q --amend -m reworded",
    "rebase": "git fetch -q; git rebase -q origin/main",
    "rebase-apply": "git fetch -q; git rebase -q --apply origin/main",
    "pull-rebase": "git pull -q --rebase origin main",
    "reorder": todo("1{h;d};3G"),
    "fixup-across": "git fetch -q; " + todo("2{h;d};3{s/pick/fixup/;G}"),
    "squash-all": "git fetch -q; " + todo("2,3s/pick/squash/"),
    "reset-soft": "git reset -q --soft origin/main; git commit -qm one",
    "cherry-pick": "git fetch -q; git checkout -qb other origin/main; git cherry-pick main..work",
    "merge-squash": "git fetch -q; git checkout -qb other origin/main; git merge -q --squash work; git commit -q",
    "split-by-file": "git reset -q origin/main; git commit -qm one a.txt; git commit -qam two",
    "split-by-hunk": "git reset -q origin/main; printf 'y\\nn\\nn\\n' | git add -p; git commit -qm one; git commit -qam two",
    "stash-and-pop": "git reset -q origin/main; git stash -q; git pull -q origin main; git stash pop -q; git commit -qam one",
    "commit-tree": COMMIT_TREE,
}


def branch(ana, middle_recorded=True):
    """Three commits, two of them in a file that upstream then changes too."""
    ana.sh("git checkout -qb work; git receipt start")
    ana.plain("a.txt", 10)
    if not middle_recorded:
        ana.sh("git receipt stop")
    ana.plain("b.txt", 10)
    if not middle_recorded:
        ana.sh("git receipt start")
    ana.plain("a.txt", 30)
    ana.sh("git receipt stop")
    ana.world.upstream("sed -i '1i upstream' a.txt")


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_keeps_its_receipts(dev, rewrite):
    branch(dev)
    dev.sh(REWRITES[rewrite])
    dev.push("origin HEAD:refs/heads/result")
    report = dev.world.clone(options="-b result").report("origin/main..")
    assert {(commit["grade"], commit["match"]) for commit in report["commits"]} == {("verified", "exact")}


@pytest.mark.parametrize("rewrite", REWRITES)
def test_no_rewrite_launders_unrecorded_work_even_in_a_session(dev, rewrite):
    branch(dev, middle_recorded=False)
    dev.sh(f"git receipt start\n{REWRITES[rewrite]}\ngit receipt stop")
    dev.push("origin HEAD:refs/heads/result")
    assert dev.world.clone(options="-b result").uncovered("origin/main..") == ["b.txt"]


@pytest.mark.parametrize(
    "script",
    [
        "echo more >> b.txt; git commit -qa --amend --no-edit",
        "git reset -q HEAD^; echo more >> b.txt; git commit -qam again",
        "git reset -q --soft HEAD^; git receipt stop; git commit -qm again",
        "git checkout -qb other main; git cherry-pick work",
    ],
)
def test_a_session_does_not_adopt_an_unrecorded_commit(dev, script):
    dev.sh("git checkout -qb work")
    dev.plain("b.txt", 10)
    dev.sh(f"git receipt start; {script}")
    assert dev.uncovered() == ["b.txt"]


def test_nor_one_that_was_reset_just_before_it(ana):
    ana.plain("b.txt", 10)
    ana.sh("git reset -q --soft HEAD^; git receipt start; echo x >> a.txt; git commit -qam again")
    assert ana.uncovered() == ["b.txt"]


def test_an_edit_that_merely_resembles_another_branch_is_the_sessions(ana):
    ana.sh("git checkout -qb theirs; printf 'import os\\nfirst\\nsecond\\n' >> a.txt; git commit -qam theirs")
    ana.sh(
        "git checkout -q main; git receipt start; printf 'import os\\nmine\\n' >> a.txt; git commit -qam mine"
    )
    ana.passes()


def test_amending_in_a_session_adds_to_the_record(dev):
    dev.record("a.txt", 10)
    dev.sh("git receipt start; echo x >> a.txt; echo y >> b.txt; git commit -qa --amend --no-edit")
    dev.passes()


def test_outside_work_stays_outside(dev):
    dev.plain("a.txt", 10)
    dev.sh("git receipt amend; git receipt start; git commit -q --amend -m reworded")
    assert dev.passes(grade="partial")["files"][0]["origin"] == "outside"


@pytest.mark.parametrize(
    ("script", "path"),
    [
        ("echo x > extra", "extra"),
        ("git checkout -q HEAD^ b.txt", "b.txt"),
        ("sed -i 's/^a.txt/  &/' a.txt", "a.txt"),
    ],
)
def test_an_amendment_with_no_session_is_named(dev, script, path):
    dev.sh("git receipt start; echo x >> b.txt")
    dev.plain("a.txt", 10)
    dev.sh("git receipt stop; git config notes.rewriteRef refs/notes/receipts")
    dev.sh(f"{script}; git add -A; git commit -q --amend --no-edit")
    assert dev.uncovered() == [path]
    assert dev.report()["commits"][0]["match"] == "different"


def test_joined_notes_with_blank_lines(world):
    ana = world.project(hooks=False)
    old = [ana.record("a.txt", 1), ana.record("b.txt", 1)]
    ana.sh("git receipt attach; git config notes.rewriteRef refs/notes/receipts")
    ana.sh(todo("2s/pick/fixup/"))
    assert "\n\n" in ana.sh("git notes --ref=receipts show")
    ana.passes()
    ana.push()
    assert not any(commit.encode() in ana.world.published() for commit in old)


@pytest.mark.parametrize("watched", [True, False])
def test_a_conflict_is_covered_only_if_a_session_saw_it_resolved(dev, watched):
    dev.sh("git checkout -qb work")
    dev.record("a.txt", 10)
    dev.world.upstream("sed -i '10s/.*/theirs/' a.txt")
    dev.sh("git receipt start" if watched else "true")
    dev.sh("git pull -q --rebase origin main", 1)
    dev.sh(
        "git checkout -q origin/main a.txt; sed -i '10s/.*/both/' a.txt; git add -A; git rebase --continue"
    )
    assert dev.report()["ok"] == watched


def test_a_stopped_patch_split_over_commits(dev):
    dev.sh(
        "git receipt start; echo x >> a.txt; echo x >> b.txt; printf 'one\\ntwo\\n' > new; git receipt stop"
    )
    dev.sh("git commit -qm one a.txt")
    assert dev.uncovered() == ["b.txt", "new"]
    dev.sh("echo one > new; git add new; git commit -qm two; echo two >> new; git commit -qam three")
    dev.passes("origin/main..")
    assert dev.json("status")["stopped"] is None


def test_a_rebase_across_an_upstream_rename(dev):
    dev.sh("git checkout -qb work")
    dev.record("a.txt", 10)
    dev.world.upstream("git mv a.txt moved.txt; echo x >> moved.txt")
    dev.sh("git pull -q --rebase origin main")
    dev.push()
    assert dev.world.clone(options="-b work").passes()["match"] == "exact"


def test_reverted_and_applied_again(dev):
    commit = dev.record("a.txt", 10)
    dev.sh(f"git revert --no-edit HEAD; git cherry-pick {commit}")
    assert dev.report()["grade"] == "unverified"


def test_a_later_recording_does_not_cover_an_earlier_commit(ana):
    plain = ana.plain("a.txt", 10, "same")
    ana.sh("git revert --no-edit HEAD")
    ana.record("a.txt", 10, "same")
    ana.passes()
    ana.fails("patch", "no-receipt", plain)


def test_made_undone_and_made_again_in_a_session_survives_a_rebase(dev):
    dev.sh("git checkout -qb work; git receipt start")
    commit = dev.plain("a.txt", 10, "flip")
    dev.sh(f"git revert --no-edit {commit}")
    dev.plain("a.txt", 10, "flip")
    dev.sh("git receipt stop")
    dev.world.upstream("echo x >> a.txt")
    dev.sh("git pull -q --rebase origin main")
    dev.passes("origin/main..")


def test_a_colleagues_rewritten_work_still_rests_on_their_signature(world, ana):
    alone = ana.read(".git-receipt.toml")
    ben = world.colleague(ana)
    ben.sh("git checkout -qb work")
    ben.record("b.txt", 10)
    ben.push()
    ana.sh("git fetch -q; git receipt fetch; git checkout -q work; git commit -q --amend -m reworded")
    ana.passes()
    ana.write("../alone.toml", alone)
    ana.fails("signature", "unknown-signer", "--policy ../alone.toml")


@pytest.mark.parametrize("rewrite", ["rebase", "reorder", "squash-all", "split-by-file", "merge-squash"])
def test_gates_carry_over_to_the_whole_change(gated, rewrite):
    branch(gated)
    gated.sh(REWRITES[rewrite])
    (gate,) = gated.passes("origin/main..")["layers"]["gates"]["gates"]
    assert gate["tested"] == ("tree" if rewrite in ("reorder", "split-by-file") else "change")


@pytest.mark.parametrize("script", [todo("2d"), "git checkout -qb other main; git cherry-pick work"])
def test_gates_do_not_carry_over_to_a_subset(gated, script):
    branch(gated)
    gated.sh(script)
    gated.fails("gates", "stale", "origin/main..")


def test_nor_from_a_prefix(gated):
    gated.record("a.txt", 10)
    gated.sh("git receipt start; echo x >> b.txt; git receipt stop --no-gates; git commit -qam two")
    gated.sh("git reset -q --soft origin/main; git commit -qm one")
    gated.fails("gates", "stale")


def test_fresh_tree_demands_the_very_tree(world):
    ana = world.project(policy='[gates.test]\nrun = "true"\nfresh = "tree"\n')
    branch(ana)
    ana.sh(REWRITES["reword"])
    ana.passes()
    ana.sh(REWRITES["rebase"])
    ana.fails("gates", "stale")


def test_a_commit_from_before_a_stopped_patch_does_not_take_it_whatever_its_clock_said(ana):
    ana.sh("git checkout -qb work")
    ana.plain("a.txt", 1)
    ana.sh("git commit -q --amend -m again", GIT_COMMITTER_DATE="2099-01-01T00:00:00Z")
    ana.sh("git receipt start; echo x >> a.txt; git receipt stop; echo y >> a.txt; git commit -qam differs")
    ana.fails("patch", "changed")
    ana.fails("patch", "no-receipt", "HEAD^")
