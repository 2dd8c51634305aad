"""Each piece of advice, followed word for word: the printed command is run, and a clean clone then passes."""

import re

import pytest
from forgery import Forgery
from world import NO_HOOKS, World

GATE = '[gates.test]\nrun = "! grep -q BROKEN a.txt"\n'
WORK = "origin/main..origin/work"
MAKERS = {
    "A bot made": {"GIT_AUTHOR_NAME": "dependabot[bot]", "GIT_COMMITTER_NAME": "GitHub"},
    "on the forge": {"GIT_AUTHOR_EMAIL": "ana@example.com", "GIT_COMMITTER_NAME": "GitHub"},
    "does not sign": {},
}


def installed(world, policy=""):
    ana = world.project(policy=policy)
    ana.sh("git receipt install; git checkout -qb work")
    return ana


def step(text):
    return re.search(r"^Next: (.*)", text, re.MULTILINE)[1]


def advice(world, args=WORK):
    return step(world.clone().says(f"git receipt verify {args}", 1))


def command(text):
    return re.search(r"`(git [^`]+)`", text)[1]


def follow(checkout, text, code=0):
    if found := re.search(r"with (\w+) checked out", text):
        checkout.sh(f"git checkout -q {found[1]}")
    return checkout.says(command(text), code)


def unrecorded(world, count=1, **env):
    dave = world.clone("dave")
    dave.env |= env
    dave.sh("git checkout -q work || git checkout -qb work")
    commits = [dave.plain("b.txt", line + 1) for line in range(count)]
    dave.sh("git push -q origin work")
    return commits


@pytest.mark.parametrize("words", MAKERS)
def test_no_receipt_names_the_case_and_its_range(world, words):
    ana = installed(world)
    commits = unrecorded(world, 3, **MAKERS[words])
    text = advice(world)
    assert words in text and f"amend {ana.head[:12]}..{commits[-1][:12]} &&" in text
    follow(ana, text)
    world.clone().passes(WORK, "partial")
    world.land("work").passes(grade="partial")


def test_the_command_names_only_the_commits_that_fail_alike(world):
    ana = installed(world)
    first = unrecorded(world)
    bots = unrecorded(world, **MAKERS["A bot made"])
    ana.sh("git pull -q origin work")
    recorded = ana.plain("a.txt", 1)
    ana.push()
    last = unrecorded(world)
    text = advice(world)
    assert f"amend {first[0][:12]} {last[0][:12]} &&" in text
    follow(ana, text)
    text = advice(world)
    assert f"amend {bots[0][:12]} &&" in text
    follow(ana, text)
    world.clone().passes(WORK, "partial")
    world.clone().passes(recorded)


def test_a_pull_request_that_is_on_no_branch(world):
    ana, dave, job = installed(world), world.clone("dave"), world.clone("runner")
    dave.plain("b.txt", 1)
    dave.sh("git push -q origin HEAD:refs/pull/1/head")
    job.sh("git fetch -q origin refs/pull/1/head; git checkout -q FETCH_HEAD")
    follow(ana, step(job.says("git receipt verify", 1)))
    job.passes(grade="partial")


def test_a_bots_commit_under_a_gate(world):
    ana = installed(world, GATE)
    unrecorded(world, **MAKERS["A bot made"])
    follow(ana, step(follow(ana, advice(world))))
    world.clone().passes(WORK, "partial")


def test_work_from_before_install(world):
    ana = world.project(hooks=False)
    ana.sh("git checkout -qb work")
    ana.plain("a.txt", 1)
    ana.plain("a.txt", 2)
    warned = ana.says("git receipt install; git push -q")
    text = advice(world)
    assert "before `install`" in text and command(text) in warned
    follow(ana, text)
    world.clone().passes(WORK, "partial")


def test_an_unpublished_receipt_keeps_its_grade(world):
    ana = installed(world)
    ana.plain("a.txt", 1)
    ana.sh(f"{NO_HOOKS} push -q")
    follow(ana, advice(world))
    world.clone().passes(WORK)


def test_a_range_leaves_recorded_commits_and_clean_merges_alone(world):
    ana = installed(world)
    recorded = ana.plain("a.txt", 1)
    ana.push()
    unrecorded(world, 2)
    world.upstream("echo x >> c.txt")
    ana.sh("git pull -q origin work; git fetch -q; git merge -q origin/main")
    assert ana.sh("git receipt amend origin/main..HEAD").count("Signed for") == 2
    assert "nothing" in ana.sh("git receipt amend origin/main..HEAD")
    ana.passes("origin/main..HEAD", "partial")
    ana.passes(recorded)
    assert "no commits" in ana.says("git receipt amend HEAD..HEAD", 2)


def test_an_own_run_of_the_gates_command_does_not_count(world):
    ana = installed(world, GATE)
    ana.plain("a.txt", 1)
    ana.sh("! grep -q BROKEN a.txt; git push -q --no-verify; git checkout -q main")
    said = world.clone().says(f"git receipt verify {WORK}", 1)
    assert "no signed run exists" in said and "doesn't count" in said and "never run" not in said
    follow(ana, step(said))
    world.clone().passes(WORK)


def test_a_stale_gate(world):
    ana = installed(world, GATE + 'fresh = "tree"\n')
    ana.plain("a.txt", 1)
    world.upstream("echo x >> b.txt")
    ana.sh("git receipt gate; git pull -q --rebase origin main; git push -q --no-verify")
    world.clone().fails("gates", "stale", WORK)
    follow(ana, advice(world))
    world.clone().passes(WORK)


def test_a_failed_gate(world):
    ana = installed(world, GATE)
    ana.plain("a.txt", 1, "BROKEN")
    ana.push()
    ana.sh("git receipt gate", 1)
    assert "failed" in follow(ana, advice(world), 1)
    ana.sh("git checkout -q work")
    ana.plain("a.txt", 1)
    ana.push()
    world.clone().passes(WORK)


def test_a_gate_that_is_anothers_to_run(world):
    ana = world.project(policy=GATE + 'by = ["ben@example.com"]\n')
    ben = world.colleague(ana)
    ana.sh("git receipt install; git checkout -qb work")
    ana.plain("a.txt", 1)
    ana.push()
    assert advice(world) == "Wait for ben@example.com to run that gate on this commit."
    ben.sh("git fetch -q; git checkout -q work; git receipt gate")
    world.clone().passes(WORK)


def test_an_unknown_signer(world):
    ana, ben = installed(world), world.clone("ben")
    ben.sh("git receipt install; git checkout -q .; git checkout -qb work")
    ben.plain("a.txt", 1)
    ben.push()
    ana.sh(
        f"git checkout -q main; {advice(world).partition('the edit: ')[2]}; git commit -qam trust; git push -q"
    )
    world.clone().passes(WORK)


@pytest.mark.parametrize("how", ["revoke", "retire --at 2020-01-01"])
def test_a_key_that_is_trusted_no_longer(world, how):
    ana = world.project()
    ben = world.colleague(ana)
    ben.sh("git checkout -qb work")
    ben.record("a.txt", 1)
    ben.push()
    ana.sh(f"git receipt trust {how} ben@example.com; git commit -qam end; git push -q; git fetch -q")
    follow(ana, advice(world))
    world.clone().passes(WORK, "partial")


def test_a_required_vouch(world):
    ana = world.project(policy="require_vouch = true\n")
    ben = world.colleague(ana)
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    follow(ben, advice(world))
    world.clone().passes(WORK)


def test_a_grade_that_is_too_low(world):
    ana = world.project(policy='min_grade = "verified"\n', hooks=False)
    ana.sh("git checkout -qb work")
    ana.plain("a.txt", 1, "by hand")
    ana.sh("git receipt amend")
    ana.push()
    follow(ana, advice(world))
    ana.plain("a.txt", 1, "by hand")
    ana.push("-f origin HEAD:work")
    world.clone().passes(WORK)


def test_a_grade_that_untracked_files_lowered(world):
    ana = installed(world, 'min_grade = "verified"\n' + GATE)
    ana.plain("a.txt", 1)
    ana.sh("echo x > scratch.txt; git receipt gate; git push -q --no-verify")
    text = advice(world)
    ana.sh("mv scratch.txt ..")
    follow(ana, text)
    world.clone().passes(WORK)


@pytest.mark.parametrize("is_committed", [False, True])
def test_edits_after_stop(world, ana, is_committed):
    ana.sh("git checkout -qb work; git receipt start; echo x >> a.txt; git receipt stop; echo y >> a.txt")
    if is_committed:
        ana.sh("git commit -qam work; git push -q")
        text = advice(world)
    else:
        text = step(ana.says("git receipt verify --worktree", 1))
        ana.sh("git commit -qam work; git push -q")
    follow(ana, text)
    world.clone().passes(WORK, "partial")


def test_a_receipt_that_was_used_already(world):
    ana = installed(world)
    ana.plain("a.txt", 10, "edited")
    ana.push()
    world.land("work")
    world.upstream("sed -i '10s/.*/a line 10/' a.txt")
    world.upstream("sed -i '10s/.*/edited/' a.txt")
    world.clone().fails("baseline", "reused")
    ana.sh("git fetch -q")
    follow(ana, advice(world, "HEAD"))
    world.clone().passes(grade="partial")


def test_a_receipt_of_another_repository(world, ana):
    (world.root / "other").mkdir()
    # A folder that is not empty gets a project with a history of its own.
    (world.root / "other/fresh").touch()
    other = World(world.root / "other").project()
    other.sh("cp ../../home-ana/.config/git-receipt/keys/001.key ~/.config/git-receipt/keys/")
    other.record("a.txt", 10, "edited")
    other.sh(f"git receipt push {world.origin} HEAD")
    world.upstream("sed -i '10s/.*/edited/' a.txt")
    world.clone().fails("baseline", "other-repository")
    ana.sh("git fetch -q")
    follow(ana, advice(world, "HEAD"))
    world.clone().passes(grade="partial")


def test_an_unsigned_receipt(world, ana):
    ana.sh("git checkout -qb work; git config receipt.signer ssh; git config user.signingKey ~/absent.pub")
    ana.record("a.txt", 1)
    text = step(ana.says("git receipt verify", 1))
    ana.sh("git config receipt.signer key")
    follow(ana, text)
    ana.push()
    world.clone().passes(WORK)


def test_an_altered_export(world, ana):
    ana.record("a.txt", 1, "true line")
    ana.sh("git receipt export -o ../out; sed -i 's/true line/false line/' ../out/final.patch")
    assert "+true line" in follow(ana, step(ana.says("git receipt verify --from ../out", 1)))


def test_an_altered_block(world, ana):
    ana.record("a.txt", 1)
    block = ana.sh("git receipt show --format block")
    said = ana.says("git receipt verify --block -", 1, stdin=block.replace("ana@", "ben@"))
    ana.sh("git receipt verify --block -", stdin=follow(ana, step(said)))


@pytest.fixture
def forgery(ana):
    """Of a receipt that the server lacks."""
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.sh(f"{NO_HOOKS} push -q")
    return Forgery(ana)


def test_a_missing_artifact(world, ana, forgery):
    del forgery.artifacts[forgery.manifest["artifacts"][0]["sha256"]]
    forgery.store().sh("git push -q origin refs/receipts/forged")
    world.clone().fails("integrity", "missing-artifact", WORK)
    follow(ana, advice(world))
    world.clone().passes(WORK, "partial")


def test_a_tampered_receipt(world, ana, forgery):
    forgery.manifest["author"] = "someone@example.com"
    forgery.store(sign=False).sh("git push -q origin refs/receipts/forged")
    text = advice(world)
    assert "Do not trust" in text
    follow(ana, text)
    assert world.clone().report(WORK)["ok"]
