"""Conditions in the verifier that decide a verdict only in rare histories."""

import json
from unittest.mock import patch

import pytest
import rfc8785
from bulk import UNKNOWN, Bulk
from forgery import Forgery
from test_forges import UPSTREAM
from test_search import edit, passes, upstream

from git_receipt.match.matcher import Match
from git_receipt.search.finder import Finder

ALLOW = 'unrecorded = "allow"\n'
EXEMPT = 'exempt_paths = ["b.txt"]\n'
RUN = 'run = "! grep -q BROKEN a.txt"'
GATE = f"gates.test = {{{RUN}}}\n"


@pytest.fixture
def bulk(ana):
    return Bulk(ana)


def gates(report):
    layer = report["commits"][-1]["layers"]["gates"]
    return report["ok"], layer["status"], layer["reason"]


def test_an_empty_commit_needs_a_receipt(bulk):
    upstream(bulk, {})
    assert bulk.verdict().layers.patch.reason == "no-receipt"


def test_a_commits_own_receipt_is_not_replayed(bulk):
    before, elsewhere = bulk.main, bulk.plain([bulk.main], bulk.line(bulk.main, "a.txt", 10, "mine"))
    upstream(bulk, bulk.line(before, "a.txt", 1, "upstream"))
    parent = bulk.main
    upstream(bulk, bulk.line(parent, "a.txt", 10, "mine"))
    bulk.sign(bulk.main, parent, parent, None, {"changes": bulk.changes(before, elsewhere)}, UNKNOWN)
    assert bulk.verdict().layers.patch.modified == ("a.txt",)


def test_a_search_that_lies_gives_no_pass(bulk):
    """Two unrelated branches are not a run, and a stranger's is not a record, whatever the search says of them."""
    one, two, other = (edit(bulk, bulk.main, path=path) for path in ("a.txt", "b.txt", "c.txt"))
    upstream(bulk, {"a.txt": bulk.read(one, "a.txt"), "b.txt": bulk.read(two, "b.txt")})

    def search(finder, target):
        for commits in ([one, two], [other]):
            line = tuple(finder.runs.at(commit)[0] for commit in commits)
            yield Match(finder.runs.single(line[0])._replace(line=line), target, None)

    with patch.object(Finder, "search", search):
        assert bulk.verdict().layers.patch.reason == "no-receipt"


def test_merges_that_vouch_for_each_other_prove_nothing(bulk):
    one, two = (bulk.plain([bulk.main], {"a.txt": "new\n"}) for _ in range(2))
    changes = bulk.changes(bulk.main, one)
    brings = [{key: change[key] for key in ("path", "old", "new")} for change in changes]
    for commit, other in ((one, two), (two, one)):
        merge = {"other": other, "previous": other, "brings": brings, "resolved": []}
        bulk.sign(commit, bulk.main, bulk.main, None, {"changes": changes, "merge": merge}, UNKNOWN)
    upstream(bulk, {"a.txt": "new\n"})
    assert not bulk.verdict().ok


def test_a_branch_that_merged_a_recorded_branch_that_is_not_the_default(bulk):
    """Its fork lies far back, and each merge has a receipt for each parent."""
    fork = develop = bulk.main
    for line in range(1, 5):
        develop = edit(bulk, develop, line, "b.txt")
    tip = edit(bulk, develop)
    for line in (20, 30):
        develop = edit(bulk, develop, line, "b.txt")
        tip = edit(bulk, bulk.merge(tip, develop, both=True), line, fork=fork)
    bulk.main = develop
    bulk.squash(tip)
    passes(bulk, 5)


def test_the_branch_and_upstream_made_the_same_rename(bulk):
    moved = {"a.txt": None, "moved.txt": bulk.read(bulk.main, "a.txt")}
    tip = edit(bulk, bulk.record(bulk.main, moved), path="moved.txt")
    upstream(bulk, moved)
    upstream(bulk, bulk.line(bulk.main, "moved.txt", 1, "upstream"))
    upstream(bulk, bulk.line(bulk.main, "moved.txt", 10, f"mine {10:09}"))
    passes(bulk)
    assert bulk.clone.run(f"git cat-file -e {tip}", None).returncode


def test_a_run_cannot_take_in_a_receipt_of_another_repository(bulk):
    first = edit(bulk, bulk.main)
    bulk.template.manifest["repository"] = {"root": "1" * 40}
    bulk.squash(edit(bulk, first, path="b.txt", fork="2" * 40))
    assert bulk.verdict().layers.baseline.reason == "other-repository"


@pytest.mark.parametrize(
    ("name", "layer", "reason"), [("patch", "integrity", "malformed"), ("baseline", "baseline", "mismatch")]
)
def test_paths_out_of_order_or_a_baseline_that_the_session_did_not_begin_with(ana, name, layer, reason):
    ana.edit("b.txt", 1)
    ana.record("a.txt", 1)
    ana.push()
    forgery = Forgery(ana)
    document = json.loads(forgery.artifact(name))
    if name == "patch":
        document["changes"].reverse()
    else:
        document["detail"] = forgery.digest_of("patch")
    forgery.replace(name, rfc8785.dumps(document))
    forgery.store().fails(layer, reason, "--offline")


def test_a_gate_that_wants_the_very_tree(world):
    ana = world.project(policy=f'gates.test = {{{RUN}, fresh = "tree"}}\n')
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 10)
    ana.push()
    forge = world.clone("forge")
    forge.sh("git merge -q --no-ff -m merged origin/work")
    assert gates(forge.report()) == (True, "pass", None)
    world.upstream(UPSTREAM)
    world.land("work").fails("gates", "stale")


@pytest.mark.parametrize(
    ("policy", "expected"), [(ALLOW, (True, "skip", "unrecorded")), (EXEMPT, (False, "fail", "missing"))]
)
def test_a_mixed_squash_whose_gates_never_ran(world, policy, expected):
    bulk = Bulk(world.project(policy=policy))
    tip = edit(bulk, bulk.main)
    upstream(bulk, {".git-receipt.toml": GATE + bulk.read(bulk.main, ".git-receipt.toml")})
    bulk.squash(tip, {"b.txt": "by hand"})
    bulk.publish()
    assert gates(bulk.clone.report("--offline")) == expected
    bulk.clone.plain("b.txt", 1)
    assert gates(bulk.clone.report("--offline HEAD~2..")) == expected


def test_a_merge_of_a_mixed_squash_has_no_pass_to_show(world):
    ana = world.project(policy=EXEMPT + GATE)
    ana.sh("git checkout -qb work")
    ana.plain("b.txt", 1)
    ana.record("a.txt", 10)
    ana.push()
    forge = world.clone("forge")
    forge.sh(
        "git checkout -qb next; git merge -q --squash origin/work; echo x >> b.txt; git commit -qam squash"
    )
    assert gates(forge.report()) == (True, "skip", "unrecorded")
    forge.sh("git checkout -q main; git merge -q --no-ff -m merged next")
    assert gates(forge.report()) == (True, "skip", "unrecorded")


def test_the_gates_of_unrecorded_commits_under_a_tip(world):
    ana = world.project(policy=f'{ALLOW}{GATE}gates.optional = {{run = "false", required = false}}\n')
    merge = "git checkout -q --detach main; git merge -q --no-ff -m merged work"
    ana.sh("git checkout -qb work")
    ana.plain("b.txt", 1)
    ana.sh(merge)
    assert gates(ana.report()) == (True, "skip", "exempt")
    ana.sh("git checkout -q work")
    ana.plain("a.txt", 1, "BROKEN")
    ana.sh("git receipt gate test || true")
    ana.plain("b.txt", 1)
    assert gates(ana.report("main..")) == (False, "fail", "failed")
    ana.plain("a.txt", 1, "mended")
    ana.sh("git receipt gate test; git receipt gate optional || true")
    ana.passes(grade="exempt")
    ana.plain("b.txt", 1)
    assert gates(ana.report("main..")) == (True, "skip", "unrecorded")


def test_log_leaves_a_clean_merges_gates_to_its_parents_unless_one_failed_on_it(world, gated):
    gated.sh("git checkout -qb work")
    gated.record("a.txt", 10)
    gated.push()
    world.upstream("echo BROKEN >> a.txt")
    assert world.land("work", "merge").json("log -n1")["commits"][0]["ok"]
    gated.sh("git checkout -q main; git pull -q; git receipt gate || git receipt push")
    assert world.clone().json("log -n1")["commits"][0]["ok"] is False


def test_a_shallow_clone_exempts_nothing_that_it_cannot_judge(world):
    ana = world.project(policy=ALLOW)
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 10)
    ana.push()
    world.upstream(UPSTREAM)
    world.land("work")
    assert "--unshallow" in world.clone(options="--depth=2").says("git receipt verify --policy HEAD", 2)


def test_an_exempt_path_does_not_carry_gates_to_part_of_a_branch(world):
    bulk = Bulk(world.project(policy=EXEMPT + GATE))
    tip = edit(bulk, edit(bulk, bulk.main), path="c.txt")
    upstream(bulk, {"c.txt": bulk.read(tip, "c.txt"), "b.txt": "by hand"})
    assert bulk.verdict().layers.gates.reason == "stale"


def test_an_exempt_path_does_not_mend_a_receipt_that_admits_a_difference(world):
    bulk = Bulk(world.project(policy=EXEMPT))
    tip = bulk.plain([bulk.main], {"a.txt": "new\n"})
    unmet = {"added": [], "removed": [], "modified": [], "unnamed": 1, "detail": "0" * 64}
    bulk.sign(
        tip, bulk.main, bulk.main, None, {"changes": bulk.changes(bulk.main, tip), "unmet": unmet}, UNKNOWN
    )
    bulk.squash(tip, {"b.txt": "by hand"})
    assert not bulk.verdict().ok


def test_a_dropped_path_makes_the_grade_partial(bulk):
    parent = bulk.main
    upstream(bulk, {"a.txt": "new\n"})
    bulk.sign(
        bulk.main, parent, parent, None, {"changes": bulk.changes(parent, bulk.main), "dropped": 1}, UNKNOWN
    )
    result = bulk.verdict()
    assert (result.ok, result.grade) == (True, "partial")


def test_a_copied_addendum_does_not_cover_an_empty_commit(bulk):
    other = edit(bulk, bulk.main)
    upstream(bulk, {})
    bulk.publish()
    forgery = bulk.template
    forgery.manifest |= {"kind": "addendum", "patch": None}
    forgery.statement["subject"][0]["name"] = f"git+commit:{other}"
    forgery.statement["subject"][0]["annotations"]["gitCommit"] = other
    forgery.commit = bulk.main
    forgery.store().fails("patch", "no-receipt", "--offline")


def test_a_merge_with_no_parent_in_its_range_needs_gates_of_its_own(gated):
    bulk = Bulk(gated)
    parents = [bulk.main, bulk.plain([bulk.main], {"b.txt": "x"})]
    one, two = (bulk.plain(parents, {"b.txt": "x"}) for _ in range(2))
    bulk.clone.fails("gates", "missing", f"--offline {one}..{two}")


def test_a_failing_receipt_and_a_strangers_addendum_are_not_believed(world, gated):
    gated.sh("git receipt start; echo x >> a.txt; git receipt stop; echo y >> b.txt; git commit -qam work")
    gated.push()
    world.clone("eve").sh("git receipt gate; git receipt push")
    claims = world.clone().json("show")["commits"][0]["claims"]
    assert (claims["verified"], [each["kind"] for each in claims["statements"]]) == (False, ["change"])


def test_work_inherited_from_a_stranger_is_not_trusted(bulk):
    bulk.template.manifest["inherits"] = [{"receipt": "0" * 64, "signer": "ssh-ed25519 AAAA"}]
    bulk.main = edit(bulk, bulk.main)
    assert bulk.verdict().layers.signature.reason == "unknown-signer"


def test_a_path_with_an_unrecorded_step_has_no_origin(world):
    bulk = Bulk(world.project(policy=ALLOW))
    first = edit(bulk, bulk.main)
    by_hand = bulk.plain([first], bulk.line(first, "a.txt", 20, "by hand"))
    bulk.squash(edit(bulk, by_hand, 30, previous=first))
    assert [file.origin for file in bulk.verdict().files] == [None]


def test_a_signed_gate_run_that_its_chain_lacks_is_no_pass(gated):
    bulk = Bulk(gated)
    manifest, (run,) = bulk.template.manifest, bulk.template.manifest["gates"]
    manifest["gates"] = [run | {"sequence": run["sequence"] + 1}]
    edit(bulk, bulk.main)
    manifest["gates"] = []
    bulk.main = edit(bulk, bulk.main)
    assert bulk.verdict().layers.gates.reason == "missing"
