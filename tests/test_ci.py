"""`git receipt ci`, in checkouts shaped like those of GitHub Actions and GitLab CI."""

import json

import pytest
import yaml
from world import ROOT


def checkout(world, ref, person="runner", url=None):
    """One commit deep, detached, with no origin/HEAD and no identity."""
    job = world.repository(person)
    job.env["GIT_CONFIG_GLOBAL"] = "/dev/null"
    job.sh(
        f"git remote add origin file://{url or world.origin}; git fetch -q --depth=1 origin {ref}; git checkout -q FETCH_HEAD"
    )
    job.sh("git config receipt.ciWait 0")
    return job


def open_pull_request(world, source, branch="work"):
    """As the forge does: the head, and a synthetic merge, in the base repository."""
    forge = world.clone("forge")
    forge.sh(f"git fetch -q {source} {branch}; git push -qf origin FETCH_HEAD:refs/pull/1/head")
    head = forge.sh("git rev-parse FETCH_HEAD")
    forge.sh(f"git merge -q --no-ff -m merge {head}; git push -qf origin HEAD:refs/pull/1/merge")
    return {
        "pull_request": {
            "head": {"sha": head, "repo": {"clone_url": str(source)}},
            "base": {"ref": "main", "repo": {"clone_url": str(world.origin)}},
        }
    }


def github(job, event, code=0, command="git receipt ci"):
    (job.path.parent / "event.json").write_text(json.dumps(event))
    summary = job.path.with_suffix(".md")
    summary.write_text("")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_EVENT_PATH": str(job.path.parent / "event.json")}
    job.sh(command, code, GITHUB_STEP_SUMMARY=str(summary), **env)
    return summary.read_text()


@pytest.fixture
def fork(world, ana):
    ben = world.colleague(ana)
    ben.sh("git clone -q --bare . ../fork.git; git remote add fork ../fork.git; git checkout -qb work")
    ben.record("a.txt", 1)
    ben.push("fork work")
    world.upstream("echo x >> b.txt")
    return world.root / "fork.git"


def test_a_pull_request_at_depth_one(world, gated):
    gated.sh("git checkout -qb work")
    gated.record("a.txt", 1)
    gated.push()
    world.upstream("echo x >> b.txt")
    summary = github(checkout(world, "main"), open_pull_request(world, world.origin))
    assert "passed, verified" in summary and "ana@example.com" in summary and "test passed" in summary
    gated.sh("echo x >> c.txt; git commit -qam '<img src=x> | `@all` [a](b)'")
    gated.record("a.txt", 9)
    gated.push()
    event = open_pull_request(world, world.origin)
    summary = github(checkout(world, "refs/pull/1/merge"), event, 1)
    assert "3 commits" in summary and "`` <img src=x> \u2223 `@all` [a](b) ``" in summary


def test_a_title_is_no_command_to_the_runner(world, ana):
    ana.sh(
        "git checkout -qb work; git receipt start; echo x >> a.txt; git commit -qam '##[error]x'; git push -q"
    )
    job, event = checkout(world, "main"), open_pull_request(world, world.origin)
    github(job, event, command="git receipt ci > ../text; git receipt ci --json > ../json")
    assert "error]x" in job.read("../text") and "##[" not in job.read("../text") + job.read("../json")
    assert json.loads(job.read("../json"))["commits"][0]["title"] == "##[error]x"


def test_a_pull_request_cannot_bring_its_own_policy(world, ana):
    eve = world.clone("eve")
    eve.sh(
        "git checkout -qb work; git receipt start; git receipt init; git commit -qm mine; git push -q origin work"
    )
    event = open_pull_request(world, world.origin)
    summary = github(checkout(world, "refs/pull/1/merge"), event, 1)
    assert "does not list the signer" in summary and "edits the policy" in summary
    eve.sh("git push -q origin work:main")
    push = {
        "ref": "refs/heads/main",
        "before": ana.head,
        "after": eve.head,
        "repository": {"default_branch": "main"},
    }
    assert "does not list the signer" in github(checkout(world, "main"), push, 1)


def test_a_forks_receipts_then_the_queue_then_the_push(world, fork):
    event = open_pull_request(world, fork)
    github(checkout(world, "refs/pull/1/merge"), event)
    assert world.server.sh("git for-each-ref refs/receipts") == ""
    github(checkout(world, "main"), event, command="git receipt ci --publish")
    queue = world.clone("forge")
    base = queue.head
    queue.sh("git fetch -q origin refs/pull/1/head; git merge -q --squash FETCH_HEAD; git commit -qm squash")
    queue.sh("git push -q origin HEAD:refs/heads/gh-readonly-queue/main/pr-1")
    group = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": base, "head_sha": queue.head}}
    assert "1 commit," in github(checkout(world, "gh-readonly-queue/main/pr-1"), group)
    queue.sh("git push -q")
    push = {
        "ref": "refs/heads/main",
        "before": base,
        "after": queue.head,
        "repository": {"default_branch": "main"},
    }
    assert "1 commit," in github(checkout(world, "main"), push)


def test_never_a_vacuous_pass(world, ana):
    ana.plain("a.txt", 1)
    ana.push()
    job = checkout(world, "main")
    assert "shallow" in job.says("git receipt verify", 2)
    job.sh("git receipt ci", 2)
    assert "could not be checked" in github(job, {"schedule": "x"}, 2)
    push = {
        "ref": "refs/heads/main",
        "before": ana.head,
        "after": ana.head,
        "repository": {"default_branch": "main"},
    }
    github(job, push, 2)
    github(job, push | {"ref": "refs/tags/v1", "before": "0" * 40}, 1)


@pytest.mark.parametrize("project", ["origin", "fork"])
def test_gitlab(world, fork, project):
    head = open_pull_request(world, fork)["pull_request"]["head"]["sha"]
    job = checkout(world, "refs/pull/1/merge") if project == "origin" else checkout(world, "work", url=fork)
    variables = {
        "GITLAB_CI": "true",
        "CI_COMMIT_SHA": job.head,
        "CI_PROJECT_URL": str(world.root / project),
        "CI_MERGE_REQUEST_PROJECT_URL": str(world.root / "origin"),
        "CI_MERGE_REQUEST_SOURCE_PROJECT_URL": str(world.root / "fork"),
        "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": head if project == "origin" else "",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
    }
    maintainer = world.clone("ana")
    maintainer.sh("git receipt init --ci gitlab")
    (script,) = yaml.safe_load(maintainer.read(".gitlab-ci.yml"))["receipts"]["script"]
    job.sh(script, **variables)
    assert "passed, verified" in job.read("receipts.md")


def test_one_job_runs_the_gates_and_another_signs(world):
    ana = world.project(policy='[gates.test]\nrun = "echo ran >> ../ran"\nby = ["ci@example.com"]\n')
    world.colleague(ana, "ci")
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    event = open_pull_request(world, world.origin)
    assert "has not run it" in github(checkout(world, "main"), event, 1)
    github(checkout(world, "refs/pull/1/merge"), event, 2, "git receipt ci --run-gates ../gates.json")
    untrusted = checkout(world, "work")
    github(untrusted, event, 0, "git receipt ci --run-gates ../gates.json")
    assert not (world.root / "home-runner/.config").exists()
    signer, results = checkout(world, "main", "ci"), (world.root / "gates.json").read_text()
    for forged in (results.replace(ana.head, "1" * 40), results.replace("echo ran", "true"), "junk"):
        signer.write("../forged.json", forged)
        github(signer, event, 2, "git receipt ci --sign-gates ../forged.json")
    github(signer, event, 0, "git receipt ci --sign-gates ../gates.json")
    assert (world.root / "ran").read_text() == "ran\n"
    world.upstream("echo x >> a.txt")
    world.land("work").passes()


@pytest.mark.process
def test_the_actions_own_script(world, fork):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    job = checkout(world, "main")
    job.sh("mkdir -p ../git-receipt/bin; ln -s $(command -v git-receipt) ../git-receipt/bin/")
    job.env |= dict.fromkeys(step["env"], "") | {"RUNNER_TEMP": str(world.root), "PUBLISH": "true"}
    assert "passed" in github(job, open_pull_request(world, fork), command=step["run"])
    assert world.server.sh("git for-each-ref refs/receipts")
