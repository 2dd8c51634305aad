"""Whose word counts on who is trusted: the default branch's, at its newest."""

import pytest
from test_ci import checkout, github, open_pull_request
from world import POLICY


def withdraw(world, how="revoke"):
    lead = world.clone("lead")
    lead.sh(f"git receipt trust {how} ana@example.com; git commit -qam {how}; git push -q")
    return lead


@pytest.fixture
def work(world, ana):
    """A pushed branch, and a release branch whose policy will go on trusting its signer."""
    ana.sh("git push -q origin main:release; git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    return ana.head


@pytest.mark.parametrize(("how", "word"), [("revoke", "revoked"), ("retire", "retired")])
def test_every_job_for_a_release_branch_reads_the_default_branch(world, work, how, word):
    pull = open_pull_request(world, world.origin)
    pull["pull_request"]["base"]["ref"] = "release"
    job, base = checkout(world, "work"), world.server.sh("git rev-parse release")
    github(job, pull)
    withdraw(world, how)
    queue = {"merge_group": {"base_ref": "refs/heads/release", "base_sha": base, "head_sha": work}}
    push = {"ref": "refs/heads/release", "before": base, "after": work}
    assert word in github(job, pull, 1)
    for event in (pull, queue, push):
        assert word in github(job, event | {"repository": {"default_branch": "main"}}, 1)
    projects = dict.fromkeys(("CI_MERGE_REQUEST_PROJECT_URL", "CI_MERGE_REQUEST_SOURCE_PROJECT_URL"), "same")
    gitlab = {"GITLAB_CI": "true", "CI_COMMIT_SHA": work, "CI_DEFAULT_BRANCH": "main", **projects}
    assert word in job.says("git receipt ci", 1, CI_MERGE_REQUEST_TARGET_BRANCH_NAME="release", **gitlab)
    world.clone().fails("signature", word, "--policy origin/release origin/release..origin/work")


def test_a_late_job_for_a_push_keeps_work_that_landed_before_a_retirement(world, ana):
    before = ana.head
    ana.record("a.txt", 1)
    ana.push()
    push = {"ref": "refs/heads/main", "before": before, "after": ana.head}
    push["repository"] = {"default_branch": "main"}
    withdraw(world, "retire")
    github(checkout(world, "main"), push)
    withdraw(world)
    assert "revoked" in github(checkout(world, "main"), push, 1)


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("command", ["verify", "log"])
def test_fetching_receipts_also_fetches_revocations(world, work, command, renamed):
    reviewer = world.clone()
    withdraw(world)
    if renamed:
        world.server.sh("git branch -m main trunk")
    listing = "git for-each-ref refs/heads refs/remotes"
    before = reviewer.sh(listing)
    assert "revoked" in reviewer.says(f"git receipt {command} origin/work", None)
    assert reviewer.sh(listing) == before
    reviewer.fails("signature", "revoked", "--offline origin/work")


def test_the_users_own_fetch_outdates_the_verifiers_copy(world, work):
    reviewer = world.clone()
    reviewer.passes("origin/work")
    withdraw(world)
    reviewer.sh("git fetch -q")
    reviewer.fails("signature", "revoked", "--offline origin/work")


@pytest.mark.parametrize("name", ["main", "master", "develop"])
def test_with_no_remote_a_branch_cannot_trust_its_own_key(world, ana, name):
    ana.sh(f"git remote remove origin; git branch -M {name}")
    ana.record("a.txt", 1)
    ana.passes()
    ana.sh("git checkout -qb work")
    as_eve = {"HOME": world.environment("eve")["HOME"]}
    ana.sh("git receipt start; git receipt init; git receipt stop; git commit -qam mine", **as_eve)
    ana.fails("signature", "unknown-signer")
    ana.sh("git checkout -q --detach")
    ana.fails("signature", "unknown-signer")
    if name == "develop":
        ana.sh("git reflog expire --expire=all --all")
        assert "init.defaultBranch" in ana.says("git receipt verify", 2)
        ana.sh("git config init.defaultBranch develop")
    assert ana.report()["policy"]["source"] == name


def test_a_branch_cannot_exempt_itself_while_the_default_branch_has_no_policy(world):
    ana = world.repository()
    ana.sh("git commit -qm first --allow-empty; git checkout -qb work")
    ana.write(POLICY, 'unrecorded = "allow"\n')
    ana.commit()
    ana.fails("patch", "no-receipt")


def test_the_fetch_command_brings_revocations(world, work):
    reviewer = world.clone()
    withdraw(world)
    reviewer.sh("git receipt fetch")
    reviewer.fails("signature", "revoked", "--offline origin/work")


@pytest.mark.parametrize("command", ["verify", "log -n1"])
def test_receipts_that_came_without_the_policy_make_the_verifier_fetch_it(world, work, command):
    reviewer = world.clone()
    withdraw(world)
    # What a push does when it has to fetch first.
    reviewer.sh("git fetch -q origin 'refs/receipts/*:refs/receipts/remotes/origin/*'")
    assert "revoked" in reviewer.says(f"git receipt {command} origin/work", None)
