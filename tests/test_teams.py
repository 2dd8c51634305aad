"""Policies for teams where not everyone records."""

import time

from test_forges import UPSTREAM, branch

ALLOW = 'unrecorded = "allow"\n'
LOCKS = 'exempt_paths = ["*.lock", "/docs/", "*.toml"]\n'
GATE = '[gates.test]\nrun = "! grep -q BROKEN a.txt"\n'


def project(world, top, bottom=""):
    ana = world.project(policy=top)
    ana.add_policy(bottom=bottom)
    ana.sh("git commit -qa --amend --no-edit; git push -qf --no-verify")
    return ana


def test_unrecorded_commits_can_be_allowed(world):
    ana = project(world, ALLOW, GATE)
    ana.plain("a.txt", 1)
    assert ana.passes(grade="exempt")["layers"]["patch"]["status"] == "skip"
    ana.sh("git receipt start; echo x >> a.txt; git receipt stop; echo y >> a.txt; git commit -qam differs")
    ana.fails("patch", "changed")


def test_an_exempt_tip_does_not_hide_a_failed_gate(world):
    ana = project(world, ALLOW, GATE)
    ana.record("a.txt", 1, "BROKEN")
    ana.plain("b.txt", 1)
    ana.fails("gates", "failed", "origin/main..")
    ana.plain("a.txt", 1, "mended")
    ana.sh("git receipt gate")
    ana.passes("origin/main..", grade="exempt")


def test_a_mixed_branch_lands_when_unrecorded_work_is_allowed(world):
    ana = project(world, ALLOW, GATE)
    for how in ("squash", "merge"):
        ana.sh(f"git fetch -q; git checkout -qb {how} origin/main")
        ana.record("a.txt", 1)
        ana.plain("b.txt", 1)
        ana.push()
        world.land(how, how).passes(grade="partial" if how == "squash" else "exempt")


def test_exempt_paths(world):
    ana = project(world, LOCKS)
    for path, exempt in (
        ("deep/x.lock", True),
        ("docs/a.md", True),
        ("src/docs/a.md", False),
        (".git-receipt.toml", False),
    ):
        ana.sh(f"mkdir -p $(dirname {path}); echo '# x' >> {path}")
        ana.commit()
        assert ana.report()["grade"] == ("exempt" if exempt else "unverified")
    ana.sh("echo y >> deep/x.lock; echo y >> a.txt; git commit -qam both")
    ana.fails("patch", "no-receipt")


def test_a_squash_of_recorded_work_and_a_bots_lock_file(world):
    ana = project(world, LOCKS, GATE)
    branch(ana)
    world.clone("bot", "-b work").sh("echo x > deps.lock; git add -A; git commit -qm bump; git push -q")
    world.upstream(UPSTREAM)
    assert [
        file["path"] for file in world.land("work").passes(grade="partial")["files"] if not file["origin"]
    ] == ["deps.lock"]


def test_min_grade(world):
    ana = project(world, 'min_grade = "verified"\n')
    ana.record("a.txt", 1)
    ana.passes()
    ana.plain("a.txt", 2)
    ana.sh("git receipt amend")
    assert ana.report()["commits"][0]["unmet"] == ["min_grade"]
    assert "min_grade" in ana.sh("git receipt verify", 1)


def test_a_gate_by_someone_else(world):
    ana = world.project(policy=GATE + 'by = ["ben@example.com"]\n')
    ben = world.colleague(ana)
    assert "gate test" not in ana.says(
        "git config receipt.enforce true; git receipt start; echo x >> a.txt; git receipt stop"
    )
    ana.sh("git commit -qam work; git receipt gate; git push -q")
    ana.fails("gates", "missing")
    ben.sh("git pull -q; git receipt gate; git receipt push")
    assert ana.passes()["layers"]["gates"]["gates"][0]["signer"] == "ben@example.com"


def test_stale_after_days_is_the_age_at_landing(world):
    ana = world.project(policy=GATE + "stale_after_days = 14\n")
    for days, ok in ((13, True), (15, False)):
        ana.sh(f"git fetch -q; git checkout -qb work{days} origin/main")
        ana.record("a.txt", 1)
        ana.push()
        landed = f"export GIT_COMMITTER_DATE=@{int(time.time()) + days * 86400}"
        assert world.land(f"work{days}", tamper=landed).report()["ok"] == ok


def test_one_signers_pass_does_not_outvote_anothers_failure(world):
    ana = world.project(policy='[gates.test]\nrun = "test ! -e ~/broken"\n')
    ben = world.colleague(ana)
    ana.record("a.txt", 1)
    ana.push()
    ben.sh("git pull -q; touch ~/broken; git receipt gate || git receipt push")
    ana.sh("git receipt gate; git receipt push")
    assert (
        world.clone().fails("gates", "failed")["layers"]["gates"]["gates"][0]["signer"] == "ben@example.com"
    )


def test_a_failure_on_the_landed_commit_outranks_a_pass_on_an_older_base(world, gated):
    branch(gated)
    world.upstream("echo BROKEN >> a.txt")
    world.land("work").passes()
    gated.sh("git checkout -q main; git pull -q; git receipt gate || git receipt push")
    world.clone().fails("gates", "failed")


def test_a_merge_needs_the_gates_of_both_its_branches(gated):
    for name, line, text in (("one", 1, "BROKEN"), ("two", 30, "fine")):
        gated.sh(f"git checkout -qb {name} main")
        gated.record("a.txt", line, text)
    for ours, theirs in (("one", "two"), ("two", "one")):
        gated.sh(f"git checkout -q --detach {ours}; git merge -q --no-edit {theirs}")
        gated.fails("gates", "failed", "main..HEAD")


def test_a_resolution_is_untested_work(world, gated):
    branch(gated)
    world.upstream("sed -i '10s/.*/theirs/' a.txt")
    gated.sh(
        "git receipt start; git pull -q --no-rebase origin main || echo BROKEN > a.txt; git commit -qa --no-edit; git push -q"
    )
    assert world.land("work").report()["commits"][0]["layers"]["gates"]["status"] == "fail"


def test_gates_do_not_carry_over_when_the_squash_drops_a_plain_commit(world, gated):
    for name, plain_first in (("one", True), ("two", False)):
        gated.sh(f"git fetch -q; git checkout -qb {name} origin/main")
        if not plain_first:
            gated.record("a.txt", 5)
        gated.plain("b.txt", 10)
        gated.record("a.txt", 20)
        gated.push()
        world.land(name, tamper="git checkout -q HEAD b.txt").fails("gates", "stale")


def test_allowing_unrecorded_work_excuses_no_bad_receipt(world):
    ana = project(world, ALLOW + LOCKS)
    ana.sh(
        "git receipt start; echo x >> a.txt; git receipt stop; echo x > late.lock; git add -A; git commit -qm late"
    )
    ana.fails("patch", "changed")
    eve = world.clone("eve")
    branch(eve)
    world.land("work").fails("signature", "unknown-signer")
