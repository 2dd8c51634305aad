"""A gate's result follows the tree, and only `forget` removes it."""

import sqlite3

import pytest

# It fails for whoever has that file, so that one tree can both pass and fail.
GATE = '[gates.test]\nrun = "test ! -e ~/broken"\n'
ALLOW = 'unrecorded = "allow"\n'
EXEMPT = 'exempt_paths = ["b.txt"]\n'
RANGE = "origin/main..origin/work"
LOG = "$(git for-each-ref --format='%(refname)' refs/receipts/log)"


def fail_gate(person):
    person.sh("touch ~/broken; git receipt gate || true; rm ~/broken; git receipt push")


@pytest.fixture
def disputed(world):
    """Ana's clone, on a commit where her run passed and Ben's failed."""
    ana = world.project(policy=GATE)
    ben = world.colleague(ana)
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    ben.sh("git fetch -q; git checkout -q work; git receipt fetch")
    fail_gate(ben)
    return ana


def test_rewording_rebasing_and_squashing_keep_a_colleagues_failure(world, disputed):
    disputed.sh("git commit -q --amend -m reworded; git push -qf")
    world.clone().fails("gates", "failed", RANGE)
    for _ in range(2):
        world.upstream("echo x >> b.txt")
        disputed.sh("git pull -q --rebase origin main; git push -qf")
        world.clone().fails("gates", "failed", RANGE)
    world.upstream("echo x >> b.txt")
    world.land("work").fails("gates", "failed")


def test_a_pass_on_the_new_tree_outranks_a_failure_on_the_old(world, disputed):
    world.upstream("echo x >> b.txt")
    disputed.sh("git pull -q --rebase origin main; git receipt gate; git push -qf")
    world.clone().passes(RANGE)


def test_a_failing_backport_leaves_the_original_alone(world):
    ana = world.project(policy=GATE)
    ana.sh("git checkout -qb work")
    original = ana.record("a.txt", 1)
    ana.push()
    ana.sh("git checkout -qb release main")
    ana.plain("c.txt", 1)
    ana.sh(f"git cherry-pick {original}; git push -q")
    fail_gate(ana)
    world.upstream("echo x >> b.txt")
    world.land("work").passes()


def test_a_damaged_lookup_is_rebuilt(world, disputed):
    disputed.sh("git commit -q --amend -m reworded; git push -qf")
    visitor = world.clone()
    visitor.fails("gates", "failed", RANGE)
    path = visitor.path / ".git/receipt/gates.sqlite"
    whole = path.read_bytes()
    tree = disputed.sh("git rev-parse HEAD^{tree}").encode()
    assert tree in whole
    for damaged in (b"", b"junk" * 999, whole[: len(whole) // 2], whole.replace(tree, b"0" * 40)):
        path.write_bytes(damaged)
        visitor.fails("gates", "failed", RANGE)
    path.write_bytes(whole)
    with sqlite3.connect(path) as db:
        db.execute("DELETE FROM buckets WHERE number < (SELECT max(number) FROM buckets)")
    db.close()
    visitor.fails("gates", "failed", RANGE)


@pytest.mark.parametrize("failed", [False, True])
@pytest.mark.parametrize(("policy", "fresh"), [(ALLOW, "change"), (EXEMPT, "change"), (ALLOW, "tree")])
def test_a_hand_edit_turns_a_pass_into_a_skip_and_keeps_a_failure(world, policy, fresh, failed):
    ana = world.project(policy=f'{policy}gates.test = {{run = "test ! -e ~/broken", fresh = "{fresh}"}}\n')
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    if failed:
        fail_gate(ana)
    ana.plain("b.txt", 1)
    ana.push()
    reports = [world.clone().report(RANGE)]
    world.upstream("echo x >> c.txt")
    forge = world.clone("forge")
    forge.sh("git merge -q --no-ff -m merged origin/work")
    reports += [forge.report(), world.land("work").report()]
    found = [(report["ok"], report["commits"][-1]["layers"]["gates"]["status"]) for report in reports]
    assert found == [(False, "fail") if failed else (True, "skip")] * 3


def test_a_run_on_the_hand_edit_itself_counts(world):
    ana = world.project(policy=f'{ALLOW}gates.test.run = "test ! -e ~/broken"\n')
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.plain("b.txt", 1)
    ana.sh("git receipt gate; git push -q")
    assert ana.passes(RANGE, "exempt")["layers"]["gates"]["status"] == "pass"
    fail_gate(ana)
    ana.fails("gates", "failed", RANGE)
    ana.fails("gates", "failed")


def remove_last_statement(world, how):
    """Takes what the log's last commit added out of it again, by a fast-forward."""
    other = world.clone("other")
    log = world.server.sh(f"echo {LOG}")
    other.sh(f"git fetch -q origin {log}; git checkout -q FETCH_HEAD")
    added = "$(git diff --name-only HEAD^ HEAD)"
    script = {
        "delete": f"git rm -q {added}; git commit -qm tidy",
        "overwrite": f"for path in {added}; do echo junk > $path; done; git commit -qam tidy",
        "merge": "git checkout -q $(git commit-tree -m tidy -p HEAD^ -p HEAD HEAD^^{tree})",
    }[how]
    other.sh(f"{script}; git push -q origin HEAD:{log} :refs/notes/receipts")


@pytest.fixture
def failed_later(world):
    ana = world.project(policy=GATE)
    ana.record("b.txt", 1)
    ana.record("a.txt", 1)
    ana.push()
    early = world.clone()
    early.passes()
    fail_gate(ana)
    return ana, early


@pytest.mark.parametrize("how", ["delete", "overwrite", "merge"])
def test_a_removed_failure_still_counts(world, failed_later, how):
    _, early = failed_later
    remove_last_statement(world, how)
    world.clone().fails("gates", "failed")
    early.sh("git receipt fetch")
    early.fails("gates", "failed")
    cache = early.path / ".git/receipt/removals.cache"
    cache.write_bytes(cache.read_bytes().replace(b'",["', b'",["0'))
    early.fails("gates", "failed")
    plain = world.clone()
    plain.sh("git fetch -q --depth=1 origin 'refs/receipts/*:refs/receipts/*'")
    assert "shallow" in plain.says("git receipt verify --offline", 2)
    plain.sh("git fetch -q --unshallow origin 'refs/receipts/*:refs/receipts/*'")
    plain.fails("gates", "failed", "--offline")


@pytest.mark.parametrize("how", ["delete", "overwrite"])
def test_forget_keeps_other_evidence_that_is_only_in_history(world, failed_later, how):
    remove_last_statement(world, how)
    lead = world.clone("lead")
    lead.sh(f"git receipt forget {lead.passes('HEAD^')['receipts'][0]}")
    world.clone().fails("gates", "failed")


def test_forget_purges_what_is_only_in_history(world, failed_later):
    _, early = failed_later
    early.sh("git receipt fetch")
    (gate,) = early.fails("gates", "failed")["layers"]["gates"]["gates"]
    remove_last_statement(world, "delete")
    assert "here and on" in world.clone("lead").says(f"git receipt forget {gate['receipt']}")
    world.server.sh("git gc -q --prune=now")
    assert b'"exit_code":1' not in world.published()
    world.clone().passes()
