"""After `install`, every commit that is made here gets a receipt, and no other commit does."""

import pytest
from agent import Claude, authors, manifests
from world import NO_HOOKS, POLICY, need


@pytest.fixture
def ana(world):
    checkout = world.project()
    checkout.sh("git receipt install claude; git checkout -qb work")
    return checkout


def lands(checkout, grade="verified"):
    checkout.push("-f origin HEAD:refs/heads/result")
    checkout.world.clone(options="-b result").passes("origin/main..", grade)
    return checkout.world.land("result").passes(grade=grade)


def session(checkout):
    return checkout.json("status")["session"]["id"]


def test_a_commit_by_hand_passes_at_no_cost(ana):
    ana.plain("a.txt", 1)
    cost = manifests(ana)[0]["cost"]
    assert (cost["usd"], cost["input_tokens"]) == (0, 0)
    for view in ("show", "blame a.txt", "stats origin/main.."):
        text = ana.sh(f"git receipt {view}")
        assert "no agent seen" in text.lower() and "human" not in text.lower(), text
    lands(ana)


def test_it_needs_no_agent(world):
    ana = world.project()
    ana.sh("git receipt install; git checkout -qb work")
    ana.plain("a.txt", 1)
    lands(ana)


EDIT = "echo one >> a.txt; git add -A"
TWO = f"{EDIT}; git commit -qm one; echo two >> b.txt; git commit -qam two"
UNREPORTED = f"{EDIT}; git update-ref HEAD $(git commit-tree -p HEAD -m one $(git write-tree))"
ROUTES = {
    "hooks-off": f"{EDIT}; {NO_HOOKS} commit -qm one",
    "commit-tree": UNREPORTED,
    "commit-tree-amended": f"{TWO}; {UNREPORTED}; git commit -q --amend -m again",
    "commit-tree-reset": f"{TWO}; {UNREPORTED}; git reset -q HEAD^; git commit -qam again",
    "commit-tree-reset-twice": f"{UNREPORTED}; git reset -q HEAD^; {NO_HOOKS} commit -qam two; "
    "git reset -q HEAD^; git commit -qam three",
    "commit-tree-squashed": f"git checkout -qb spike; {TWO}; {UNREPORTED}; git checkout -q work; "
    "git merge -q --squash spike; git commit -qm squashed",
    "commit-tree-rebased": f"{TWO}; {UNREPORTED}; git rebase -qf --signoff HEAD~2",
    "subject": f"{EDIT}; git commit -qm 'Allow a Fast-forward'; echo x >> b.txt; git commit -qam 'merge: fast-forward'",
    "empty": "git commit -q --allow-empty -m empty; echo x >> a.txt; git commit -qam one",
    "revert": f"{TWO}; git revert --no-edit HEAD^",
    "stash-and-hotfix": "echo one >> a.txt; git stash -q; echo fix >> b.txt; git commit -qam fix; "
    "git stash pop -q; git commit -qam one",
    "rename": f"{TWO}; git mv a.txt moved.txt; git commit -qm moved",
    "part-of-a-file": "sed -i '1s/$/ x/' a.txt; git add -A; echo y >> a.txt; git commit -qm one; git commit -qam two",
    "same-as-a-spike": f"git checkout -qb spike; {EDIT}; git commit -qm spike; git checkout -q work; "
    f"{EDIT}; git commit -qm one",
    "copied-from-a-branch": f"git checkout -qb spike; {TWO}; git checkout -q work; "
    "git checkout spike -- b.txt; git commit -qm copied",
    "picked": f"git checkout -qb spike; {TWO}; git checkout -q work; git cherry-pick spike",
    "squashed": f"git checkout -qb spike; {TWO}; git checkout -q work; git merge -q --squash spike; "
    "git branch -qD spike; git commit -qm squashed",
    "merged": f"git checkout -qb spike; {TWO}; git checkout -q work; echo x >> c.txt; git commit -qam c; "
    "git merge -q --no-edit spike",
    "reset": f"{TWO}; git reset -q HEAD~2; echo more >> a.txt; git commit -qam again",
    "rebased-with-hooks-off": f"{TWO}; {NO_HOOKS} rebase -qf HEAD~2",
    "applied": f"{TWO}; git format-patch -2 --stdout > ../patch; git reset -q --hard HEAD~2; git am -q ../patch",
    "large-file": "head -c 34603008 /dev/zero > large; git add -A; git commit -qm large",
    "detached": f"git checkout -q --detach; {TWO}",
}


@pytest.mark.parametrize("route", ROUTES)
def test_honest_work_is_green_by_any_route(ana, route):
    ana.sh(ROUTES[route])
    lands(ana)


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_a_conflict_that_is_resolved_by_hand(world, ana, how):
    ana.plain("a.txt", 10, "mine")
    world.upstream("sed -i '10s/.*/theirs/' a.txt")
    ana.sh(f"git pull -q {how} origin main", 1)
    ana.sh("git checkout -q origin/main a.txt; sed -i '10s/.*/both/' a.txt; git add -A")
    ana.sh("git rebase --continue" if how == "--rebase" else "git commit -q --no-edit")
    lands(ana)


@pytest.mark.process
def test_jj_in_the_same_repository(world, ana):
    need("jj")
    ana.env |= {"JJ_USER": "ana", "JJ_EMAIL": "ana@example.com"}
    ana.sh("jj git init --colocate; echo one >> a.txt; jj commit -m one; echo two >> b.txt; jj commit -m two")
    ana.sh("echo three >> a.txt; jj squash --into @--")
    ana.sh("jj bookmark set work -r @-; jj git push -b work")
    world.land("work").passes()


def test_the_seventeenth_worktree(world, ana):
    ana.sh("for n in $(seq 17); do git worktree add -q ../linked-$n -b branch-$n; done")
    ana.sh("cd ../linked-17; echo x >> a.txt; git commit -qam linked")
    ana.sh("git worktree remove ../linked-17; git checkout -q branch-17")
    lands(ana)


def stranger(world):
    other = world.clone("eve")
    other.sh(
        "git checkout -qb theirs; echo theirs >> b.txt; git commit -qam theirs; git push -q origin theirs"
    )
    return other


@pytest.mark.parametrize(
    "script",
    [
        "git pull -q --ff-only origin theirs",
        "git fetch -q; git cherry-pick origin/theirs",
        f"git fetch -q; {NO_HOOKS} cherry-pick origin/theirs",
        "git pull -q --squash origin theirs; git commit -qm squashed",
        f"git pull -q --squash origin theirs; {NO_HOOKS} commit -q --no-edit",
        "git fetch -q; git checkout -q theirs; git checkout -q work; git merge -q --squash theirs; "
        "git branch -qD theirs; git push -q origin :theirs; git commit -qm squashed",
        "git pull -q --ff-only origin theirs; git commit -q --amend --reset-author -m mine",
        "git pull -q --ff-only origin theirs; git reset -q HEAD^; git commit -qam mine",
        "git pull -q --ff-only origin theirs; git rebase -qf origin/main",
        # Within one second, the second commit is the very same object as the first.
        "export GIT_{AUTHOR,COMMITTER}_DATE=$(date -Is); git pull -q --squash origin theirs; "
        "git commit -qm same; git reset -q --soft HEAD^; git commit -qm same",
        "git fetch -q $OTHER theirs; git reset -q --hard FETCH_HEAD; rm .git/FETCH_HEAD",
    ],
)
def test_a_strangers_commit_is_never_ours(world, ana, script):
    ana.sh(script, OTHER=str(stranger(world).path))
    ana.push("origin HEAD:refs/heads/result")
    assert world.clone(options="-b result").uncovered("origin/main..") == ["b.txt"]


@pytest.mark.parametrize("undo", ["git reset -q HEAD^", "amend=--amend"])
def test_renaming_a_strangers_file_does_not_make_its_change_ours(world, ana, undo):
    stranger(world)
    ana.sh(f"git pull -q origin theirs; {undo}; git mv b.txt moved.txt; git commit -qam mine $amend")
    assert ana.uncovered() == ["b.txt", "moved.txt"]


def test_a_commit_that_overtakes_sealing_keeps_its_sources(world, ana):
    stranger(world)
    ana.sh(f"echo x >> a.txt; {NO_HOOKS} commit -qam mine; git fetch -q; git merge -q --squash origin/theirs")
    # The editor is open, and the squash already reported, while something else seals the earlier commit.
    editor = "git receipt verify HEAD; echo squashed >"
    ana.sh("git commit -q", GIT_EDITOR=editor)
    assert ana.uncovered() == ["b.txt"]


@pytest.mark.parametrize(
    "script",
    [
        f"{NO_HOOKS} commit -q --no-edit; git reset -q HEAD^; git receipt verify origin/main || true; "
        "git update-ref HEAD $(git add -A; git commit-tree -p HEAD -m again $(git write-tree))",
        "git commit -qm squashed; git worktree add -q ../linked -b linked; "
        "cd ../linked; echo x >> a.txt; git commit -qam more",
    ],
)
def test_a_squash_of_a_strangers_work_is_not_signed_when_it_is_met_again(world, ana, script):
    stranger(world)
    ana.sh(f"git pull -q --squash origin theirs; {script}; git push -q origin HEAD:refs/heads/result")
    assert world.clone(options="-b result").uncovered("origin/main..") == ["b.txt"]


def test_our_own_commit_from_another_machine_is_not_signed_here(world, ana):
    laptop = world.clone("laptop")
    laptop.sh("git config user.email ana@example.com")
    laptop.sh("git checkout -qb work; echo x >> b.txt; git commit -qam there; git push -q origin work")
    ana.sh("git pull -q --ff-only origin work")
    ana.fails("patch", "no-receipt")


def test_what_came_before_install_is_not_the_sessions(world):
    ana = world.project()
    before = ana.plain("c.txt", 1)
    ana.sh("echo old >> a.txt; git stash -q; echo ignored > .git/info/exclude; echo old > ignored")
    ana.sh(
        "echo dirty >> b.txt; git receipt install; git stash pop -q; git add -f ignored; git commit -qam all"
    )
    assert {file["path"]: file["origin"] for file in ana.report()["commits"][0]["files"]} == dict.fromkeys(
        ("a.txt", "b.txt", "ignored"), "pre-existing"
    )
    ana.fails("patch", "no-receipt", before)


def test_merges_that_others_made_on_a_shared_branch_are_not_signed(world, ana):
    other = world.clone("eve")
    other.sh(
        "git checkout -qb develop; for n in 1 2 3; do git checkout -qb topic-$n develop; echo $n > new-$n; "
        "git add -A; git commit -qm $n; git checkout -q develop; git merge -q --no-ff --no-edit topic-$n; done; "
        "git push -q origin develop"
    )
    ana.sh("git fetch -q; git checkout -qb mine origin/develop")
    commit = ana.plain("a.txt", 1)
    ana.push()
    assert ana.sh("git notes --ref=receipts list").split()[1:] == [commit]


def test_the_session_rolls_over_once_the_agents_work_is_committed(ana):
    claude = Claude(ana).turn("echo one >> a.txt").turn("echo two >> b.txt")
    first = session(ana)
    ana.sh("git stash -q -- b.txt; git commit -qam one")
    assert session(ana) == first
    ana.sh("git stash pop -q; git commit -qam two")
    assert session(ana) != first
    paid = [manifests(ana, commit)[0]["cost"]["input_tokens"] for commit in ("HEAD^", "HEAD")]
    assert paid == [2000, 2000] and claude.requests == 4


def test_a_turn_that_changed_nothing_is_paid_by_the_agents_next_commit(ana):
    claude = Claude(ana).turn("cat a.txt")
    ana.plain("b.txt", 1)
    claude.turn("echo x >> a.txt")
    ana.commit()
    assert [manifests(ana, c)[0]["cost"]["input_tokens"] for c in ("HEAD^", "HEAD")] == [0, 4000]


def test_stop_still_freezes_a_patch(ana):
    ana.sh(
        "git receipt start; echo x >> a.txt; git receipt stop; echo later >> a.txt; git commit -qam differs"
    )
    assert ana.uncovered() == ["a.txt"]
    ana.sh("git receipt amend")
    assert ana.report()["ok"]
    ana.plain("b.txt", 1)
    ana.passes()


def test_uninstall_switches_it_off(ana):
    ana.sh("git receipt uninstall")
    ana.plain("a.txt", 1)
    ana.fails("patch", "no-receipt")


def test_no_copy_of_a_file_outlives_its_session(ana):
    ana.sh("git receipt start; echo MARK-content > private; git receipt gate -- true; rm private")
    Claude(ana).turn("echo MARK-$((1 + 1)) > scratch").turn("rm scratch; echo x >> a.txt")
    ana.sh("git receipt stop; git commit -qam work")
    assert ana.sh("find .git/receipt -path '*/objects/*' -type f") == ""
    assert ana.sh("grep -rlE 'MARK-(content|2)' .git", 1) == ""


def test_commits_by_hand_leave_a_squashs_coverage_full(ana):
    Claude(ana).turn("echo x >> a.txt; git commit -qam agent")
    ana.plain("b.txt", 1)
    assert lands(ana)["coverage"] == {"level": "full", "reasons": []}


@pytest.mark.parametrize("unrecorded", ["allow", "fail"])
def test_a_squash_here_of_recorded_and_unrecorded_work_keeps_what_is_proved(world, unrecorded):
    ana = world.project()
    ana.sh(
        f"sed -i '/^unrecorded/d; 1i unrecorded = \"{unrecorded}\"' {POLICY}; git commit -qam policy; git push -q"
    )
    stranger(world)
    ana.sh("git receipt install claude; git pull -q origin theirs")
    Claude(ana).turn("echo by agent >> a.txt; git commit -qam agent")
    ana.sh("git reset -q --soft origin/main; git commit -qm one")
    (result,) = ana.report()["commits"]
    assert (result["ok"], result["grade"]) == (unrecorded == "allow", "partial")
    assert result["layers"]["patch"]["modified"] == ["b.txt"]
    assert authors(ana, "a.txt") == {"by agent": "claude (claude-sonnet-4-5)"}
