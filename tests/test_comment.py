"""`git receipt ci --comment`, against doubles of the forges."""

import json

import pytest
from forge_doubles import TOKEN, Gitea, GitHub, GitLab
from test_ci import checkout

from git_receipt.workflows.comment import MARKER


@pytest.fixture(params=[GitHub, GitLab, Gitea])
def forge(request):
    with request.param() as double:
        yield double


@pytest.fixture
def github():
    with GitHub() as double:
        yield double


def run(job, forge, code=0, options="", event=None, **env):
    """The job for the double's pull request, as it is now."""
    repo = {"clone_url": str(job.world.origin), "full_name": "team/app"}
    pull = {"number": 1, "head": {"sha": forge.head, "repo": repo}, "base": {"ref": forge.base, "repo": repo}}
    path = job.world.root / "event.json"
    path.write_text(json.dumps(event or {"pull_request": pull}))
    env = forge.env | {"GITHUB_EVENT_PATH": str(path)} | env
    done = job.run(f"git receipt ci --comment {options}", code, **env)
    assert TOKEN not in done.stdout + done.stderr + "".join(forge.bodies)
    return done


def test_one_comment_follows_the_pull_request(world, gated, forge):
    gated.sh("git checkout -qb work")
    forge.head = gated.record("a.txt", 1)
    gated.push()
    job = checkout(world, "main")
    assert run(job, forge).stderr == ""
    (body,) = forge.bodies
    assert body.startswith(f"{MARKER}\n### ✅ git-receipt: passed, verified")
    assert "test passed" in body.split("<details>")[0]
    gated.write("Dockerfile", "FROM scratch\n")
    forge.head = gated.commit()
    gated.push("--no-verify origin HEAD")
    run(job, forge, 1)
    glance = forge.bodies[0].split("<details>")[0]
    assert "failed, unverified" in glance and "git receipt amend" in glance
    assert f"[`Dockerfile`]({forge.url}/{forge.files}/{forge.head}/Dockerfile)" in forge.bodies[0]
    run(job, forge, 1)
    job.sh("git remote set-url origin file:///absent")
    run(job, forge, 2)
    assert "could not be checked" in forge.bodies[0] and "unverified" not in forge.bodies[0]
    assert forge.writes == ["POST", forge.edit_method, forge.edit_method]
