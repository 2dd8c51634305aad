"""Pushing and fetching lose nothing and leak nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from http_server import serving
from test_publishing import settle

REFS = "git for-each-ref --format='%(refname)'"


def server_hook(world, script):
    world.server.write("hooks/update", f"#!/bin/sh\n{script}\n")
    world.server.sh("chmod +x hooks/update")


@pytest.mark.parametrize("transport", ["path", "http"])
def test_sixteen_clones_push_at_once(world, ana, transport):
    people = ["ana", *(world.colleague(ana, name).person for name in ("ben", "cho", "dev"))]
    with (
        serving(world) if transport == "http" else nullcontext(str(world.origin)) as url,
        ThreadPoolExecutor(16) as pool,
    ):
        clones = [world.clone(people[n % 4], url=url) for n in range(16)]
        work = "git receipt init; git checkout -qb b{0}; git receipt start; echo {0} >> a.txt; git commit -qam {0}"
        list(pool.map(lambda n: clones[n].sh(work.format(n)), range(16)))
        said = list(pool.map(lambda clone: clone.says("git push -q origin HEAD"), clones))
        assert all(text.count("git-receipt") == 1 for text in said), said
        visitor = world.clone(url=url)
        for n in range(16):
            visitor.passes(f"origin/b{n}")
    assert len(world.server.sh("git notes --ref=receipts list").splitlines()) == 16
    assert len(world.server.sh(f"{REFS} refs/receipts").splitlines()) == 4


def test_only_the_pushed_commits_receipts_leave(world, ana):
    ana.sh(
        "git checkout -qb private; git receipt start; echo x > secret-plan; git add -A; git commit -qm secret"
    )
    hidden = [ana.head, ana.sh("git rev-parse HEAD:secret-plan"), "secret-plan", "private"]
    ana.sh("git checkout -q main; echo x >> a.txt; git commit -qam draft")
    hidden += [ana.head, ana.sh("git rev-parse HEAD:a.txt")]
    ana.sh(
        "echo y >> a.txt; git commit -qa --amend -m final; git receipt stop; git push -q; git receipt push"
    )
    world.clone().passes()
    assert [text for text in hidden if text.encode() in world.published()] == []


def test_dry_run_shows_exactly_what_would_go(world, ana):
    ana.sh(
        "git receipt start; git receipt mark a remark; echo x >> a.txt; git receipt stop; git commit -qam work"
    )
    shown = ana.sh("git receipt push --dry-run origin HEAD")
    assert world.server.sh(f"{REFS} refs/receipts refs/notes") == ""
    ana.push()
    blobs = world.server.sh(f"git ls-tree -r --object-only $({REFS} refs/receipts) artifacts").split()
    lines = [line for blob in blobs for line in world.server.sh(f"git cat-file blob {blob}").splitlines()]
    assert sorted(lines) == sorted(line.split(" ", 3)[3] for line in shown.splitlines()[4:])
    assert ana.passes()["receipts"][0] in shown
    assert ana.sh("git receipt push --dry-run").startswith("Would publish 0 receipts and 0 notes")


@pytest.mark.parametrize(
    "command", ["push --dry-run", "push -qn", "-c alias.try='push --dry' try", "-C . push origin main -n"]
)
def test_a_dry_run_of_git_push_publishes_nothing(world, ana, command):
    ana.record("a.txt", 1)
    ana.sh(f"git {command}")
    assert world.server.sh(f"{REFS} refs/receipts refs/notes") == ""


def test_a_push_that_git_will_refuse_publishes_nothing(world, ana):
    ana.record("a.txt", 1)
    world.upstream("echo x >> b.txt")
    ana.sh("git push -q", 1)
    assert world.server.sh(f"{REFS} refs/receipts") == ""


def test_the_users_push_does_what_it_would_have(world, ana):
    ana.sh("git checkout -qb one")
    ana.record("a.txt", 1)
    ana.sh("git tag -am v1 v1; git checkout -qb two main; git config push.followTags true")
    ana.record("b.txt", 1)
    ana.sh(f"git push -q --no-follow-tags {world.origin} one two")
    assert world.server.sh("git tag") == ""
    ana.sh("git checkout -q --detach main")
    ana.record("c.txt", 1)
    ana.sh("git tag v2; git push -q --tags origin; git push -q origin :one")
    settle(ana)
    visitor = world.clone()
    for name in ("v1", "v2", "origin/two"):
        visitor.passes(name)
    ana.sh("git checkout -q main")
    ana.record("a.txt", 9)
    assert "refused" in ana.says("git push -q --mirror origin", 1)
    ana.push()
    world.clone().passes()


def test_ordinary_fetch_and_pull_are_unchanged_and_prune_loses_nothing(world, ana):
    assert ana.sh("git config --get-regexp '^remote[.]' | cut -d' ' -f1").split() == [
        "remote.origin.url",
        "remote.origin.fetch",
    ]
    ana.record("a.txt", 1)
    ana.sh(
        "git pull -q; git fetch -q --prune origin '+refs/receipts/*:refs/receipts/*'; git gc -q --prune=now"
    )
    ana.passes("--offline")
    ana.push()
    world.clone().passes()


def test_receipts_that_a_mirror_push_deleted_can_be_put_back(world, ana):
    ana.record("a.txt", 1)
    ana.push()
    witness = world.clone("witness")
    witness.passes()
    world.clone("careless").sh("git push -q --mirror")
    world.clone().fails("patch", "no-receipt")
    witness.sh("git receipt push")
    world.clone().passes()


def test_a_server_that_checks_commits_and_refuses_notes(world, ana):
    check = "git log -1 --format='%ce %s' $3 | grep -q '^ana@example.com JIRA-'"
    server_hook(world, f"case $1 in refs/notes/*) exit 1;; refs/receipts/*) {check};; esac")
    ana.record("a.txt", 1)
    assert "refused refs/receipts" in ana.says("git push -q")
    assert world.server.sh("git rev-parse main") == ana.head
    assert ana.json("status")["unpublished"] == [ana.head]
    assert "refused the notes" in ana.sh("git config receipt.message 'JIRA-1 receipts'; git receipt push")
    world.clone().passes()


def test_a_receipts_push_that_hangs_lets_the_branch_go(world, ana):
    server_hook(world, "case $1 in refs/receipts/*) sleep 600;; esac")
    ana.record("a.txt", 1)
    said = ana.says("git -c receipt.timeout=1 push -q")
    assert "publishing" in said and "no answer in 1 seconds" in said
    assert world.server.sh("git rev-parse main") == ana.head
    assert "git receipt push" in ana.sh("git receipt status")


def test_a_separate_receipts_remote(world, ana):
    ana.sh("git config receipt.remote ../evidence.git")
    ana.record("a.txt", 1)
    assert "evidence.git" in ana.says("git push -q")
    ana.sh("git receipt push", 2)
    ana.sh("git init -q --bare ../evidence.git; git receipt push")
    assert world.server.sh(f"{REFS} refs/receipts refs/notes") == ""
    visitor = world.clone()
    visitor.fails("patch", "no-receipt")
    visitor.sh("git config receipt.remote ../evidence.git")
    visitor.passes()


def test_a_forks_receipts_are_fetched_and_copied_upstream(world, ana):
    ben = world.colleague(ana)
    ben.sh("git clone -q --bare . ../fork.git; git remote add fork ../fork.git; git checkout -qb work")
    ben.record("a.txt", 1)
    ben.push("fork work")
    assert world.server.sh(f"{REFS} refs/receipts") == ""
    ana.sh(
        "git fetch -q ../fork.git work; git merge -q --no-ff FETCH_HEAD; git receipt fetch ../fork.git; git push -q"
    )
    world.clone().passes()


def reachable(world):
    world.server.sh("git gc -q --prune=now")
    return world.published()


def test_forget_purges_history_and_it_stays_gone(world, ana):
    ben = world.colleague(ana)
    kept = ana.record("b.txt", 1)
    ana.sh(
        "git receipt start; git receipt mark OOPS; echo x >> a.txt; git commit -qam work; git receipt stop; git push -q"
    )
    commit, (receipt,) = ana.head, ana.passes()["receipts"]
    other = world.clone("ana")
    for clone in (ben, other):
        clone.sh("git pull -q; git receipt init; git receipt fetch")
    assert "Rotate" in ana.sh(f"git receipt forget {receipt[:10]}")
    for clone in (ben, other, ana):
        clone.sh("git pull -q")
        clone.record("c.txt", next(world.serial))
        clone.sh("git push -q; git receipt push")
    assert b"OOPS" not in reachable(world)
    assert f'"gitCommit":"{commit}"'.encode() not in world.published()
    visitor = world.clone()
    visitor.fails("patch", "no-receipt", commit)
    visitor.passes(kept)
    visitor.passes(f"{commit}..")
    assert "names no receipt" in ana.says(f"git receipt forget {receipt}", 2)


def test_forget_says_when_other_receipts_hold_the_same_events(world, ana):
    ana.sh(
        "git receipt start; git receipt mark OOPS; echo x >> a.txt; git commit -qam one; echo y >> a.txt; git commit -qam two"
    )
    session = ana.json("status")["session"]["id"]
    ana.push()
    said = ana.sh(f"git receipt forget {ana.passes('HEAD^')['receipts'][0]}")
    assert session[:8] in said.partition("forget the session: ")[2] and "Closed session" in said
    world.clone().passes()
    ana.sh(f"git receipt forget {session[:8]}")
    assert b"OOPS" not in reachable(world)
