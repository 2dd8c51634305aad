"""The workflows that `init --ci` writes, the events that they run on, and the action."""

import json
import os
import re
import shutil
import subprocess
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from fake_sigstore import FakeSigstore
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from sigstore.oidc import IdentityToken
from test_ci import checkout, fork, github, open_pull_request  # noqa: F401
from world import ROOT, need

from git_receipt.errors import ReceiptError
from git_receipt.signing.keyless import certified_name
from git_receipt.workflows import ci_source, gitlab_config

SOURCE = "https://forge.example/tools/git-receipt.git@" + "a" * 40
RECEIPTS, GATES = ".github/workflows/receipts.yml", ".github/workflows/receipt-gates.yml"
GITEA = ".gitea/workflows/receipts.yml"
TRUST_CI = (
    "git receipt trust add ci --issuer https://token.actions.githubusercontent.com "
    f"--identity https://github.com/o/r/{GATES}@refs/heads/main"
)


@pytest.fixture
def api():
    """A forge's API that gives the documents in `answers`, by path."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in server.answers else 404)
            self.end_headers()
            self.wfile.write(json.dumps(server.answers.get(self.path, {})).encode())

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def runner(world, api, **env):
    job = checkout(world, "main")
    job.env |= {"GITHUB_API_URL": api.url, "GITHUB_REPOSITORY": "o/r", "GITHUB_TOKEN": "job-token"} | env
    return job


def written(world, forge, path):
    maintainer = world.clone("ana")
    maintainer.sh(f"git receipt init --ci {forge}")
    return yaml.safe_load(maintainer.read(path))


def installed(world, job):
    """Puts this git-receipt where a workflow's install step would."""
    temp = world.folder("runner").path
    job.sh(f"mkdir {temp}/venv; ln -s $(dirname $(command -v git-receipt)) {temp}/venv/bin")
    job.env["RUNNER_TEMP"] = str(temp)


def listing(page):
    return f"/repos/o/r/pulls?state=open&per_page=100&page={page}"


def following(head, event="pull_request", branch="work"):
    run = {"event": event, "head_sha": head, "head_branch": branch, "pull_requests": []}
    return {"workflow_run": run, "repository": {"default_branch": "main"}}


@pytest.mark.parametrize("options", ["", f"--ci-source {SOURCE}"])
def test_actionlint_and_zizmor_accept_the_workflows_and_the_action(ana, options):
    ana.sh(f"{TRUST_CI if options else ''}\ngit receipt init --ci github {options}")
    ana.sh(f"git receipt init --ci gitea {options}; cp {GITEA} .github/workflows/gitea.yml")
    shutil.copy(ROOT / "action.yml", ana.path)
    step = {"uses": "./", "with": {"comment": "true", "publish": "true"}}
    uses = {"on": "push", "permissions": {}, "jobs": {"a": {"runs-on": "ubuntu-latest", "steps": [step]}}}
    ana.write(".github/workflows/action.yml", yaml.safe_dump(uses))
    shutil.copy(ROOT / ".github/workflows/tests.yml", ana.path / ".github/workflows")
    files = f"action.yml {RECEIPTS} {GATES} .github/workflows/gitea.yml .github/workflows/tests.yml"
    ana.sh(f"{need('actionlint')}; {need('zizmor')} --offline --strict-collection {files}")
    assert ("id-token" in ana.read(GATES)) == bool(options)
    for path in (RECEIPTS, GATES, GITEA):
        assert (SOURCE if options else "vars.GIT_RECEIPT_SOURCE") in ana.read(path)
        assert str(ROOT) not in ana.read(path)
        assert all(re.search("@[0-9a-f]{40}$", name) for name in re.findall(r" uses: (\S+)", ana.read(path)))


def test_the_pull_requests_code_runs_apart_from_every_right_to_write(ana):
    ana.sh(f"{TRUST_CI}; git receipt init --ci github")
    jobs = yaml.safe_load(ana.read(GATES))["jobs"]
    checking_out = [
        name for name, job in jobs.items() if any("ref" in s.get("with", {}) for s in job["steps"])
    ]
    assert checking_out == ["gates"] and set(jobs["gates"]["permissions"].values()) == {"read"}
    assert "secrets." not in ana.read(GATES) and "run-id" not in ana.read(GATES)
    # YAML 1.1 reads the key `on` as true.
    triggers = yaml.safe_load(ana.read(RECEIPTS))[True]
    assert "edited" in triggers["pull_request"]["types"] and "merge_group" in triggers


def test_init_is_repeatable_and_keeps_what_people_wrote(world):
    ana = world.repository(options="-b c++/trunk")
    assert "GIT_RECEIPT_SOURCE" in ana.sh("git receipt init --ci github")
    assert yaml.safe_load(ana.read(RECEIPTS))[True]["push"]["branches"] == [r"c\+\+/trunk"]
    ana.sh(f"git receipt init --ci github --ci-source git+{SOURCE}")
    assert ana.sh("git receipt init --ci github").count("up to date") == 2 and SOURCE in ana.read(GATES)
    edited = ana.read(RECEIPTS) + "# mine\n"
    ana.write(RECEIPTS, edited)
    assert "has your edits" in ana.sh(f"git receipt init --ci github --ci-source {SOURCE[:-1]}b")
    assert ana.read(RECEIPTS) == edited
    ana.write(GITEA, "mine")
    assert "Nothing was written" in ana.says("git receipt init --ci gitea", 2) and ana.read(GITEA) == "mine"


def test_gitea_keeps_reading_the_workflows_that_it_read(ana):
    ana.write(".github/workflows/tests.yml", "on: push\n")
    assert ".github/workflows/gitea-receipts.yml" in ana.sh("git receipt init --ci gitea")
    assert not (ana.path / ".gitea").exists()


@pytest.mark.parametrize(
    "source",
    [
        "git-receipt",
        "/src@" + "a" * 40,
        SOURCE[:-33],
        SOURCE.replace("//", "//u:p@"),
        SOURCE.replace("tools", "${{x}}"),
    ],
)
def test_a_source_must_be_a_public_url_and_a_commit(source):
    with pytest.raises(ReceiptError, match="full commit id"):
        ci_source.given(source)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:secret@forge.example/tools/git-receipt.git", f"git+{SOURCE}"),
        ("file:///src", None),
        ("ssh://git@forge.example/r.git", None),
        ("http://localhost:3000/r.git", None),
    ],
)
def test_the_source_of_this_install(tmp_path, monkeypatch, url, expected):
    (tmp_path / "git_receipt-1.dist-info").mkdir()
    origin = {"url": url, "vcs_info": {"vcs": "git", "commit_id": "a" * 40}}
    (tmp_path / "git_receipt-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    assert ci_source.of_this_install() == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "top",
    [
        "",
        "\ufeffinclude: a.yml\n",
        "include: [a.yml]\n",
        "include:\n- a.yml # why\n",
        "include:\n    # why\n    - local: a.yml\n",
        "include:\n  project: a/b\n  file: a.yml\n",
        "spec:\n  inputs: {}\n---\n",
    ],
)
def test_an_include_is_added_once_to_any_pipeline(top, newline):
    tests = "test:\n  script: !reference [.a, script] # kept".replace("\n", newline)
    edited = gitlab_config.with_include(top.replace("\n", newline) + tests, "ours.yml")
    assert tests in edited and gitlab_config.with_include(edited, "ours.yml") == edited
    included = [*yaml.load_all(edited, yaml.BaseLoader)][-1]["include"]
    assert len(included) == 1 + ("a.yml" in top) and "ours.yml" in str(included[0])


def test_the_gitlab_job_never_makes_a_pipeline_without_the_projects_tests(ana):
    ana.write(".gitlab-ci.yml", "test: [")
    assert "Nothing was written" in ana.says("git receipt init --ci gitlab", 2)
    assert not (ana.path / ".gitlab").exists()
    ana.write(".gitlab-ci.yml", "stages: [check]\ntest:\n  stage: check\n  script: make\n")
    ana.sh(f"git receipt init --ci gitlab --ci-source {SOURCE}")
    ours = yaml.safe_load(ana.read(".gitlab/receipts.yml"))
    assert list(ours) == ["receipts"] and ours["receipts"]["stage"] == ".post"
    assert ours["receipts"]["variables"] == {"GIT_RECEIPT_SOURCE": f"git+{SOURCE}"}
    ana.sh("rm -r .gitlab .gitlab-ci.yml; git receipt init --ci gitlab; git receipt init --ci gitlab")
    assert "merge_request_event" in yaml.safe_load(ana.read(".gitlab-ci.yml"))["workflow"]["rules"][0]["if"]


def test_a_forks_work_verifies_in_the_queue_and_after_the_fork_is_gone(world, fork, api):  # noqa: F811
    pull = open_pull_request(world, fork)["pull_request"] | {"number": 1}
    event, job = following(pull["head"]["sha"]), runner(world, api)
    api.answers[listing(1)] = [pull | {"head": {"sha": "1" * 40}}] * 100
    api.answers[listing(2)] = []
    assert "no open pull request" in github(job, event, 2)
    api.answers[listing(2)] = [pull]
    installed(world, job)
    steps = written(world, "github", GATES)["jobs"]["verify"]["steps"]
    (script,) = [step["run"] for step in steps if step.get("id") == "ci"]
    job.env["GITHUB_SERVER_URL"] = api.url
    assert "passed, verified" in github(job, event, command=script)
    assert "job-token" not in job.read(".git/config")
    asked = job.sh("git credential fill", stdin=f"url={api.url}/o/r\n")
    assert "password=job-token" in asked
    job.sh("git credential fill", 128, stdin="url=https://forge.example/o/r\n")
    shutil.rmtree(fork)
    queue = world.clone("forge")
    branch = f"gh-readonly-queue/main/pr-1-{queue.head}"
    queue.sh("git fetch -q origin refs/pull/1/head; git merge -q --squash FETCH_HEAD; git commit -qm squash")
    queue.sh(f"git push -q origin HEAD:refs/heads/{branch}")
    assert "1 commit," in github(runner(world, api), following(queue.head, "merge_group", branch))
    queue.sh("git push -q")
    world.clone().passes()


@pytest.mark.parametrize(("forge", "how"), [("github", "merge"), ("gitlab", "squash"), ("gitea", "rebase")])
def test_the_job_after_a_merge_copies_a_forks_receipts(world, fork, api, forge, how):  # noqa: F811
    pull = open_pull_request(world, fork)["pull_request"] | {"number": 1}
    before = world.server.sh("git update-ref refs/heads/work refs/pull/1/head; git rev-parse main")
    after = world.land("work", how).head
    api.answers = {
        f"/repos/o/r/commits/{after}/{'pull' if forge == 'gitea' else 'pulls'}": pull
        if forge == "gitea"
        else [pull],
        f"/projects/1/repository/commits/{after}/merge_requests": [
            {"target_branch": "main", "target_project_id": 1, "source_project_id": 2}
        ],
        "/projects/2": {"http_url_to_repo": str(fork)},
    }
    job = runner(world, api)
    push = {
        "ref": "refs/heads/main",
        "before": before,
        "after": after,
        "repository": {"default_branch": "main"},
    }
    if forge == "github":
        installed(world, job)
        github(job, push, command=written(world, forge, RECEIPTS)["jobs"]["landed"]["steps"][-1]["run"])
    elif forge == "gitea":
        installed(world, job)
        job.env |= {
            "GITEA_ACTIONS": "true",
            "PUBLISH": "--publish",
            "GITHUB_SERVER_URL": f"file://{world.root}",
        }
        job.sh(f"mkdir ../o; ln -s {world.origin} ../o/r.git")
        github(job, push, command=written(world, forge, GITEA)["jobs"]["verify"]["steps"][-1]["run"])
    else:
        job.env |= {"GITLAB_CI": "true", "CI_API_V4_URL": api.url, "CI_PROJECT_ID": "1"}
        job.env |= {"CI_COMMIT_SHA": after, "CI_COMMIT_BEFORE_SHA": before}
        script = written(world, forge, ".gitlab-ci.yml")["receipts"]["script"][0]
        job.sh(script, CI_COMMIT_BRANCH="main", CI_DEFAULT_BRANCH="main")
    shutil.rmtree(fork)
    assert world.clone().report(f"{before}..{after}")["ok"]


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_job_installs_exactly_the_named_commit(world, ana, forge):
    source = world.repository()
    source.write("ci/install.sh", "echo named commit\n")
    named = source.commit()
    source.write("ci/install.sh", "echo later commit\n")
    source.commit()
    if forge == "github":
        script = written(world, forge, RECEIPTS)["jobs"]["landed"]["steps"][1]["run"]
    else:
        (script,) = written(world, forge, ".gitlab-ci.yml")["receipts"]["before_script"]
    job = world.folder("runner")
    job.env |= {"RUNNER_TEMP": str(job.path), "TMPDIR": str(job.path)}
    assert "--ci-source" in job.says(script, 1, GIT_RECEIPT_SOURCE="")
    assert job.sh(script, GIT_RECEIPT_SOURCE=f"git+file://{source.path}@{named}") == "named commit"


def test_the_written_jobs_run_the_gates_and_then_sign(world, api):
    ana = world.project(policy='[gates.test]\nrun = "true"\nby = ["ci@example.com"]\n')
    world.colleague(ana, "ci")
    ana.sh("git checkout -qb work")
    ana.record("a.txt", 1)
    ana.push()
    event = following(ana.head)
    api.answers[listing(1)] = [open_pull_request(world, world.origin)["pull_request"] | {"number": 1}]
    ana.sh(f"{TRUST_CI}; git receipt init --ci github")
    jobs = yaml.safe_load(ana.read(GATES))["jobs"]
    run, verify = (s["run"] for job in jobs.values() for s in job["steps"] if s.get("id") == "ci")
    untrusted, signer = checkout(world, "work"), checkout(world, "main", "ci")
    for job in (untrusted, signer):
        job.env |= {"GITHUB_API_URL": api.url, "GITHUB_SERVER_URL": api.url, "GITHUB_REPOSITORY": "o/r"}
        installed(world, job)
    assert "has not run it" in github(signer, event, 1, verify)
    github(untrusted, event, command=run)
    signer.env["RESULTS"] = f"{untrusted.env['RUNNER_TEMP']}/gates.json"
    assert "passed, verified" in github(signer, event, command=verify)


def test_a_pass_under_one_base_does_not_count_for_another(world, ana, api):
    ana.sh("git checkout -qb lax")
    ana.add_policy('unrecorded = "allow"\n')
    ana.sh(r"sed -i '2,${/^unrecorded/d}' .git-receipt.toml")
    ana.commit()
    ana.sh("git push -q origin lax; git checkout -qb work main")
    ana.plain("a.txt", 1)
    ana.push()
    strict = open_pull_request(world, world.origin)["pull_request"] | {"number": 1}
    lax = strict | {"base": strict["base"] | {"ref": "lax"}}
    old, job = {"pull_request": lax}, runner(world, api)
    github(job, old)
    job.env["GITHUB_RUN_ATTEMPT"] = "2"
    assert "did not describe" in github(job, old, 2)
    api.answers["/repos/o/r/pulls/1"] = strict
    github(job, old, 1)
    github(runner(world, api, GITEA_ACTIONS="true"), old, 1)

    api.answers[listing(1)] = [lax]
    github(runner(world, api), following(ana.head))
    api.answers[listing(1)] = [lax, strict | {"number": 2}]
    github(runner(world, api), following(ana.head), 1)

    job.env |= {
        "GITLAB_CI": "true",
        "CI_API_V4_URL": api.url,
        "CI_COMMIT_SHA": ana.head,
        "CI_DEFAULT_BRANCH": "main",
    }
    request = {
        f"CI_MERGE_REQUEST_{name}": "1" for name in ("IID", "PROJECT_ID", "PROJECT_URL", "SOURCE_PROJECT_URL")
    }
    branch = {"CI_COMMIT_BEFORE_SHA": "0" * 40, "CI_OPEN_MERGE_REQUESTS": "o/r!1", "CI_PROJECT_PATH": "o/r"}
    for target, code in (("lax", 0), ("main", 1)):
        answer = {"target_branch": target, "target_project_id": 1}
        api.answers = {"/projects/1/merge_requests/1": answer, "/projects/o%2Fr/merge_requests/1": answer}
        job.sh("git receipt ci", code, CI_MERGE_REQUEST_TARGET_BRANCH_NAME="lax", **request)
        job.sh("git receipt ci", code, **branch)


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        ({}, "subject"),
        (
            {"job_workflow_ref": f"o/r/{GATES}@refs/heads/main"},
            f"https://github.com/o/r/{GATES}@refs/heads/main",
        ),
        (
            {"ci_config_ref_uri": "gitlab.com/o/r//ci.yml@refs/heads/main"},
            "https://gitlab.com/o/r//ci.yml@refs/heads/main",
        ),
        ({"organization_slug": "o", "pipeline_slug": "p"}, "https://buildkite.com/o/p"),
    ],
)
def test_the_notice_names_the_identity_of_the_certificate(claims, name):
    with FakeSigstore() as fake:
        assert certified_name(IdentityToken(fake.token("subject", **claims))) == name


def test_every_dependency_is_pinned_with_hashes():
    text, project = (
        (ROOT / "ci/requirements.txt").read_text(),
        tomllib.loads((ROOT / "pyproject.toml").read_text()),
    )
    assert "://" not in text
    pins = {}
    for line in text.replace("\\\n", "").splitlines():
        name, version = re.fullmatch(r"(\S+)==(\S+) .*--hash=sha256:[0-9a-f]{64}", line).groups()
        pins.setdefault(name, []).append(version)
    for wanted in map(Requirement, project["project"]["dependencies"] + project["build-system"]["requires"]):
        versions = pins.get(canonicalize_name(wanted.name), [])
        assert any(version in wanted.specifier for version in versions), (
            f"run `make requirements` for {wanted}"
        )


@pytest.mark.slow
@pytest.mark.process
def test_act_runs_the_action(world, fork):  # noqa: F811
    act, job = need("act"), checkout(world, "main")
    event = open_pull_request(world, fork)
    job.write("../event.json", json.dumps(event))
    for name in ("git_receipt", "hooks", "schemas", "ci", "docs"):
        shutil.copytree(ROOT / name, job.path / "action" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, job.path / "action")
    # In host mode act copies the folder in for a checkout step, and downloads nothing.
    steps = [{"uses": "actions/checkout@v7"}, {"uses": "./action", "with": {"publish": "true"}}]
    workflow = {"on": "pull_request", "jobs": {"verify": {"runs-on": "host", "steps": steps}}}
    job.write("../workflow.yml", yaml.safe_dump(workflow))
    settings = {
        name: value for name, value in os.environ.items() if re.match("PIP_|SSL_CERT|.*_PROXY$", name.upper())
    }
    settings["PIP_CACHE_DIR"] = subprocess.getoutput("python3 -m pip cache dir 2>/dev/null")
    said = job.says(
        f"{act} pull_request -W ../workflow.yml -e ../event.json -P host=-self-hosted -s GITHUB_TOKEN=none "
        "--action-offline-mode --no-cache-server --container-daemon-socket - --artifact-server-addr 127.0.0.1",
        ACT_DISABLE_VERSION_CHECK="1",
        **settings,
    )
    assert "PASS" in said and "copied 1 receipt" in said
    assert world.server.sh("git for-each-ref refs/receipts")
