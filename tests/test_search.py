"""No honest squash is missed, however long its branch and however many receipts resemble it."""

import os
from unittest.mock import patch

import pytest
from bulk import UNKNOWN, Bulk, agent
from world import numbered

from git_receipt.git.repo import Repo
from git_receipt.match import runs
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Matcher
from git_receipt.search.finder import Finder


@pytest.fixture
def bulk(ana):
    return Bulk(ana)


def upstream(bulk, edits):
    bulk.main = bulk.plain([bulk.main], edits)


def crowd(bulk, count=150):
    """Other branches on a.txt that never land. Each grows it by as much as one edit of the tests does."""
    for number in range(count):
        bulk.record(bulk.main, bulk.line(bulk.main, "a.txt", 30, f"other {number:08}"))


def edit(bulk, tip, line=10, path="a.txt", **options):
    return bulk.record(tip, bulk.line(tip, path, line, f"mine {line:09}"), **options)


def passes(bulk, receipts=None):
    result = bulk.verdict()
    assert (result.ok, result.grade) == (True, "verified"), result
    assert receipts in (None, len(result.receipts))


@pytest.mark.parametrize("last", ["removes a scratch file", "is empty"])
def test_the_last_commit_touches_none_of_the_squash(bulk, last):
    tip = edit(bulk, bulk.main)
    tip = bulk.record(tip, bulk.line(tip, "a.txt", 12, "two") | {"scratch": "x"})
    tip = bulk.record(tip, {"scratch": None})
    if last == "is empty":
        tip = bulk.record(tip, {})
    crowd(bulk)
    upstream(bulk, bulk.line(bulk.main, "a.txt", 1, "upstream"))
    bulk.squash(tip)
    passes(bulk)


def test_upstream_renamed_every_path(bulk):
    names = [f"old{number}" for number in range(30)]
    upstream(bulk, {name: numbered(name) for name in names})
    tip = bulk.main
    for name in names:
        tip = edit(bulk, tip, path=name)
    crowd(bulk)
    moved = {f"new{29 - n}": numbered(name) + "upstream\n" for n, name in enumerate(names)}
    upstream(bulk, dict.fromkeys(names) | moved)
    bulk.squash(tip)
    passes(bulk, 30)


@pytest.mark.parametrize("shared", [False, True])
def test_hundreds_of_unlanded_receipts_on_the_same_file(bulk, shared):
    tip = edit(bulk, edit(bulk, bulk.main), 20)
    crowd(bulk, 300)
    upstream(bulk, bulk.line(bulk.main, "a.txt", 1, "upstream"))
    if shared:
        upstream(bulk, bulk.line(bulk.main, "a.txt", 10, f"mine {10:09}"))
    bulk.squash(tip)
    passes(bulk)
    upstream(bulk, bulk.line(bulk.main, "a.txt", 30, "other 99999999"))
    result = bulk.verdict()
    assert (result.layers.patch.reason, result.receipts) == ("no-receipt", ())


@pytest.mark.parametrize("unrecorded", [False, True])
def test_a_branch_of_500_commits(bulk, unrecorded):
    tip = bulk.main
    for number in range(500):
        tip = bulk.record(
            tip, {"a.txt": bulk.read(tip, "a.txt") + f"{number}\n", f"f{number % 50}": f"{number}\n"}
        )
    upstream(bulk, bulk.line(bulk.main, "a.txt", 1, "upstream"))
    bulk.squash(tip, {"extra": "x"} if unrecorded else {})
    result = bulk.verdict()
    assert (result.ok, len(result.receipts)) == (not unrecorded, 500)
    assert result.layers.patch.paths == (("extra",) if unrecorded else ())


def test_more_merges_from_main_than_python_has_frames(bulk):
    tip = bulk.main
    for number in range(350):
        fork = str(bulk.repo.merge_base(tip, bulk.main))
        tip = bulk.record(
            tip, {"a.txt": bulk.read(tip, "a.txt") + f"{number}\n"}, fork, by=agent(str(number))
        )
        upstream(bulk, {"b.txt": str(number)})
        tip = bulk.merge(tip, bulk.main)
    bulk.squash(tip)
    passes(bulk, 700)
    assert [line.model for line in bulk.call("blame", "a.txt").lines[40:]] == list(map(str, range(350)))


@pytest.mark.parametrize("unrecorded", [False, True])
def test_the_work_follows_the_branch_and_not_the_routes_through_its_merges(bulk, unrecorded):
    tip = bulk.main
    for number in range(30):
        ours, theirs = (bulk.record(tip, {name: f"{number}\n"}) for name in ("ours", "theirs"))
        tip = bulk.merge(ours, theirs, both=True)
    upstream(bulk, {"b.txt": "upstream"})
    bulk.squash(tip, {"extra": "x"} if unrecorded else {})
    with patch.object(runs, "joined_change", wraps=runs.joined_change) as joins:
        result = bulk.verdict()
    assert (result.ok, result.layers.patch.paths) == (not unrecorded, ("extra",) if unrecorded else ())
    # There are 2 ** 30 routes.
    assert joins.call_count < 20_000


def test_a_merge_of_main_resolved_by_hand_keeps_its_authors(bulk):
    tip = edit(bulk, bulk.main, by=agent("first"))
    upstream(bulk, bulk.line(bulk.main, "a.txt", 10, "theirs"))
    tip = bulk.merge(
        tip, bulk.main, resolved=bulk.line(tip, "a.txt", 10, "theirs\nmine"), by=agent("labelled")
    )
    tip = edit(bulk, tip, 20, fork=bulk.main, by=agent("last"))
    upstream(bulk, bulk.line(bulk.main, "a.txt", 1, "upstream\nagain"))
    bulk.squash(tip)
    passes(bulk, 3)
    lines = bulk.call("blame", "a.txt").lines
    assert {line.line: line.model for line in lines if line.model} == {12: "labelled", 21: "last"}


def test_a_branch_that_renamed_a_file_keeps_its_authors(bulk):
    tip = edit(bulk, bulk.main, by=agent("first"))
    tip = bulk.record(tip, {"a.txt": None, "moved.txt": bulk.read(tip, "a.txt")}, by=UNKNOWN)
    tip = edit(bulk, tip, 20, "moved.txt", by=agent("last"))
    upstream(bulk, bulk.line(bulk.main, "a.txt", 1, "upstream\nagain"))
    bulk.squash(tip)
    passes(bulk, 3)
    lines = bulk.call("blame", "moved.txt").lines
    assert {line.line: line.model for line in lines if line.model} == {11: "first", 21: "last"}


@pytest.mark.parametrize("policy", ["", 'unrecorded = "allow"\n'])
def test_a_squash_with_unrecorded_work_keeps_what_is_proved(world, policy):
    bulk = Bulk(world.project(policy=policy))
    tip = edit(bulk, edit(bulk, bulk.main, by=agent("kept")), path="b.txt", by=agent("lost"))
    tip = bulk.plain([tip], bulk.line(tip, "b.txt", 20, "by hand") | {"extra": "x\n"})
    bulk.squash(tip)
    result = bulk.verdict()
    assert (result.ok, result.grade, len(result.receipts)) == (bool(policy), "partial", 2)
    assert result.layers.patch.paths == ("extra", "b.txt")
    assert {file.path: file.origin for file in result.files} == {
        "a.txt": "session",
        "b.txt": None,
        "extra": None,
    }
    assert "added: extra" in bulk.clone.sh("git receipt verify --offline", None)
    kept, lost = (bulk.call("blame", path).lines[9] for path in ("a.txt", "b.txt"))
    assert [(line.covered, line.model) for line in (kept, lost)] == [(True, "kept"), (False, None)]
    claims = bulk.call("show").commits[0].claims
    assert (claims.verified, claims.lines) == (True, {"a.txt": {"agent": 1}})
    assert bulk.call("stats", "HEAD^..").total.recorded == 1


def test_part_of_a_squash_cannot_use_a_receipt_again(world):
    bulk = Bulk(world.project(policy='exempt_paths = ["extra"]\n'))
    before, tip = bulk.main, edit(bulk, bulk.main)
    bulk.squash(tip)
    upstream(bulk, {"a.txt": bulk.read(before, "a.txt")})
    upstream(bulk, {"a.txt": bulk.read(tip, "a.txt"), "extra": "x"})
    result = bulk.verdict()
    assert (result.ok, result.layers.baseline.reason) == (False, "reused")


def test_a_damaged_index_is_rebuilt(bulk):
    bulk.squash(edit(bulk, edit(bulk, bulk.main), 20))
    passes(bulk)
    (path,) = bulk.clone.path.glob(".git/receipt/index-*.sqlite")
    whole = path.read_bytes()
    for damaged in (b"junk" * 999, whole[: len(whole) // 2], whole.replace(b'"change"', b'"chanje"')):
        path.write_bytes(damaged)
        assert bulk.call("verify").ok


def test_the_recorder_gets_only_a_trusted_and_unused_run(bulk):
    before = bulk.main
    first = edit(bulk, before)
    tip = edit(bulk, first, path="b.txt")
    bulk.squash(tip)
    squash = bulk.main
    upstream(bulk, {path: bulk.read(before, path) for path in ("a.txt", "b.txt")})
    upstream(bulk, {path: bulk.read(tip, path) for path in ("a.txt", "b.txt")})
    bulk.publish()
    with patch.dict(os.environ, bulk.clone.env, clear=True):
        clone = Clone(Repo.discover(bulk.clone.path))
        find, target = Finder(Matcher(clone, bool)).covering_run, Target.of(clone.trees, squash)
        for likeliest_only in (False, True):
            receipts, changes = find(target, bool, likeliest_only)
            assert ([r.commit for r in receipts], sorted(changes)) == ([first, tip], ["a.txt", "b.txt"])
        assert find(target, lambda receipt: receipt.commit != first) is None
        assert find(Target.of(clone.trees, bulk.main), bool) is None
