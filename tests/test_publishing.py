"""Receipts reach a server once it has accepted their commits, and never before."""

import subprocess
import time

import psutil
import pytest
from test_ci import checkout, github, open_pull_request

RECEIPT_REFS = "git for-each-ref refs/receipts refs/receipts-spare refs/notes/receipts"


def settle(clone):
    """Waits for the followers that pushes from this clone have started."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        if "follow-push" in (process.info["cmdline"] or ()) and process.info["cwd"] == str(clone.path):
            deadline = time.monotonic() + 60
            while time.monotonic() < deadline and alive(process):
                time.sleep(0.02)


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def server_hook(world, name, script):
    world.server.write(f"hooks/{name}", f"#!/bin/sh\n{script}\n")
    world.server.sh(f"chmod +x hooks/{name}")


def noted(world):
    return world.server.sh("git notes --ref=receipts list | cut -d' ' -f2").split()


@pytest.mark.parametrize("push", ["origin", "--no-verify origin", "file://{}"])
def test_a_partly_rejected_push_publishes_for_the_accepted_ref(world, ana, push):
    server_hook(world, "update", "[ $1 != refs/heads/secret ]")
    ana.sh("git checkout -qb secret")
    ana.record("a.txt", 1)
    ana.sh("git checkout -qb fine main")
    fine = ana.record("b.txt", 1)
    ana.sh(f"git push -q {push.format(world.origin)} secret fine", 1)
    settle(ana)
    assert noted(world) == [fine]
    ana.sh("git checkout -q secret; git receipt push; git push -q origin fine")
    assert noted(world) == [fine]


def test_of_two_push_urls_only_the_one_that_accepts_gets_receipts(world, ana):
    server_hook(world, "update", "[ $1 != refs/heads/main ]")
    ana.sh("git init -q --bare ../two.git; git remote set-url --add origin ../two.git")
    commit = ana.record("a.txt", 1)
    ana.sh("git push -q", 1)
    assert world.server.sh(RECEIPT_REFS) == ""
    assert commit in ana.sh("git -C ../two.git notes --ref=receipts list")


def test_a_fetch_publishes_nothing(world, ana):
    ana.record("a.txt", 1)
    ana.sh("git branch push")
    world.server.sh(f"git fetch -q {ana.path} push:push")
    ana.sh("git fetch -q origin push")
    assert world.server.sh(RECEIPT_REFS) == ""


def test_a_push_for_review_is_found_under_the_ref_that_the_server_gives_it(world, ana):
    move = "read _ new ref; [ $ref = refs/for/main ] || exit 0; git update-ref refs/changes/1 $new; git update-ref -d $ref"
    server_hook(world, "post-receive", move)
    commit = ana.record("a.txt", 1)
    ana.sh("git push -q origin HEAD:refs/for/main")
    settle(ana)
    assert noted(world) == [commit]


def test_a_failure_to_seal_holds_back_no_earlier_receipt(world, ana):
    commit = ana.record("a.txt", 1)
    ana.sh(f"rm .git/receipt/lock; mkdir .git/receipt/lock; git push -q file://{world.origin} main")
    settle(ana)
    assert noted(world) == [commit]


@pytest.mark.parametrize("branch", ["work", "main"])
def test_a_commit_that_no_hook_saw_is_sealed_at_a_push_without_pre_push(world, ana, branch):
    ana.record("a.txt", 1)
    commit = ana.sh("git commit-tree -p HEAD^ -m new HEAD^{tree}")
    ana.sh(f"git push -q --no-verify origin {commit}:refs/heads/{branch}")
    visitor = world.clone()
    assert visitor.passes(commit)["match"] == "exact"


@pytest.mark.parametrize(
    "command",
    [
        "push --mirror",
        "-c remote.origin.mirror=true -c push.default=simple push",
        "push origin 'refs/notes/*'",
        "push origin 'refs/receipts/*'",
        "push --prune origin 'refs/*:refs/*'",
        "push origin :refs/notes/receipts main",
    ],
)
def test_a_push_of_receipt_refs_is_refused_and_the_advice_works(world, ana, command):
    ana.record("a.txt", 1)
    ana.push()
    ana.sh("git checkout -qb private")
    secret = ana.record("b.txt", 1)
    ana.sh("git checkout -q main; git branch -qD private")
    ana.record("c.txt", 1)
    before = world.server.sh("git for-each-ref")
    said = ana.says(f"git {command}", 1)
    assert world.server.sh("git for-each-ref") == before
    ana.sh(";".join(said.split("`")[1::2]))
    settle(ana)
    world.clone().passes()
    assert secret.encode() not in world.published()


@pytest.mark.parametrize("command", ["--mirror", "--prune origin 'refs/*:refs/*'"])
def test_a_clone_with_no_receipts_does_not_delete_the_remotes(world, ana, command):
    ana.record("a.txt", 1)
    ana.push()
    assert "delete the remote's receipts" in world.clone("ben").says(
        f"git receipt init; git push {command}", 1
    )
    world.clone().passes()


def test_later_statements_need_no_further_command(world):
    ana = world.project(policy='[gates.test]\nrun = "test ! -e ../broken"\n')
    ana.plain("a.txt", 1)
    ana.sh("git push -q; git receipt amend; git receipt gate")
    world.clone().passes(grade="partial")
    ana.sh(f"touch ../broken; mv {world.origin} ../away")
    assert "kept here" in ana.says("git receipt gate", 1)
    ana.sh(f"mv ../away {world.origin}; git push -q")
    world.clone().fails("gates", "failed")


def test_ci_waits_for_the_receipts_of_a_push_that_has_just_arrived(world, ana):
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    world.server.sh(f"git fetch -q {ana.path} work:work")
    event = open_pull_request(world, world.origin)
    job = checkout(world, "main")
    job.sh("git config --unset receipt.ciWait")
    event["pull_request"]["updated_at"] = "2020-01-01T00:00:00Z"
    github(job, event, 1)
    event["pull_request"]["updated_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with subprocess.Popen(["sh", "-c", "sleep 2; git receipt push"], cwd=ana.path, env=ana.env):
        github(job, event)
