"""Our hooks live beside other people's, and never stop git unless told to."""

import shutil
import sysconfig
from pathlib import Path

import pytest
from test_publishing import settle
from world import ROOT, git_version, need

LOG = '{ echo "$(basename "$0") $1"; cat; } >> ../theirs.log'
STATE = "find .git/hooks* .husky ../shared-hooks -printf '%p %m %l\\n' -type f -exec cat {} + | sort; git config -l"
in_files = pytest.mark.skipif(git_version() >= (2, 54), reason="this git runs hooks from its config")

THEIRS = {
    "shell": f"printf '#!/bin/bash -e\\n%s' '{LOG}' > .git/hooks/pre-push; chmod 750 .git/hooks/pre-push",
    "not-shell": f"""echo '{LOG}' > .git/hooks/helper
        printf '#!/usr/bin/env python3\\nimport os,sys\\nos.execvp("sh", ["sh", "-c", open(os.path.dirname(sys.argv[0]) + "/helper").read(), *sys.argv])\\n' > .git/hooks/pre-push
        chmod +x .git/hooks/pre-push""",  # noqa: E501
    "symlink": f"printf '#!/bin/sh\\n%s\\n' '{LOG}' > .git/any; chmod +x .git/any; ln -s ../any .git/hooks/pre-push",
    "hooks-path": f"""mkdir ../shared-hooks; git config core.hooksPath ../shared-hooks
        printf '#!/bin/sh\\n%s\\n' '{LOG}' > ../shared-hooks/pre-push; chmod +x ../shared-hooks/pre-push""",
    "husky": f"husky; echo .husky >> .git/info/exclude; echo '{LOG}' > .husky/pre-push",
}


@pytest.fixture
def bare(world):
    return world.project(hooks=False)


@pytest.mark.parametrize("theirs", THEIRS)
def test_theirs_still_runs_and_uninstall_restores_every_byte(world, bare, theirs):
    if theirs == "husky":
        need("husky")
    bare.sh(THEIRS[theirs])
    before, old = bare.sh(STATE), bare.head
    bare.sh("git receipt init; git receipt init; git receipt doctor")
    new = bare.record("a.txt", 1)
    bare.sh("git push -q origin main")
    assert bare.read("../theirs.log") == f"pre-push origin\nrefs/heads/main {new} refs/heads/main {old}\n"
    world.clone().passes()
    bare.sh("git receipt uninstall")
    assert bare.sh(STATE) == before


def test_lefthook(world, bare):
    need("lefthook")
    bare.write(
        "lefthook-local.yml",
        "pre-push:\n  commands:\n    log:\n      run: cat > ../theirs.log\n      use_stdin: true\n",
    )
    bare.sh(
        "echo 'lefthook*' >> .git/info/exclude; echo '{}' > lefthook.yml; lefthook install; git receipt init"
    )
    new = bare.record("a.txt", 1)
    bare.sh("git push -q origin main")
    assert new in bare.read("../theirs.log")
    world.clone().passes()
    bare.sh("lefthook install --force")
    assert bare.json("doctor", code=None)["ok"] == (git_version() >= (2, 54))
    bare.sh("git receipt init; git receipt doctor")


@in_files
def test_their_refusal_stands_and_nothing_is_published(world, bare):
    bare.sh(
        "printf '#!/bin/sh\\nexit 3\\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push; git receipt init"
    )
    bare.record("a.txt", 1)
    bare.sh("git push -q", 1)
    assert world.server.sh("git for-each-ref refs/receipts") == ""


@in_files
def test_a_disabled_hook_stays_disabled(bare):
    bare.sh("printf '#!/bin/sh\\nexit 3\\n' > .git/hooks/pre-commit; git receipt init")
    bare.record("a.txt", 1)
    bare.passes()


def test_config_hooks_where_git_has_them(ana):
    assert (ana.path / ".git/hooks/pre-push").exists() == (git_version() < (2, 54))
    assert ("hook.receipt-pre-push.event" in ana.sh("git config -l")) == (git_version() >= (2, 54))


def test_a_machine_without_git_receipt_commits_and_pushes(world, ana):
    ana.sh("git receipt start; echo x >> a.txt; git receipt stop; git config receipt.enforce true")
    ana.sh("sed -i 's|^program=.*|program=/gone|' .git/receipt/git-hook.sh")
    assert "/gone" in ana.sh("git receipt doctor", 1)
    elsewhere = ":".join(
        path for path in ana.env["PATH"].split(":") if not Path(path, "git-receipt").exists()
    )
    assert ana.says("git commit -qam work; git push -q", PATH=elsewhere) == ""
    assert world.server.sh("git rev-parse main") == ana.head


def test_a_failing_recorder_does_not_fail_the_commit_and_is_not_silent(ana):
    ana.sh(
        "git receipt start; mv ~/.config/git-receipt/keys/001.key ..; echo junk > ~/.config/git-receipt/keys/001.key"
    )
    assert "not an Ed25519 key" in ana.says("echo x >> a.txt; git commit -qam work")
    assert "not an Ed25519 key" in ana.json("status")["failures"][0]
    ana.sh("mv ../001.key ~/.config/git-receipt/keys/; git receipt stop")
    assert "recorder-failed" in ana.passes()["coverage"]["reasons"]


def test_the_push_names_what_ci_would_refuse_and_enforce_refuses(world, ana):
    ana.plain("a.txt", 1)
    assert "will not verify" in ana.says("git push -q")
    ana.sh(
        "git config receipt.enforce true; git receipt start; echo x >> a.txt; git receipt stop; echo y >> b.txt"
    )
    assert "receipt.enforce" in ana.says("git commit -qam work", 1)
    ana.sh("git commit -qam work --no-verify")
    assert "receipt.enforce" in ana.says("git push -q", 1)
    assert world.server.sh("git for-each-ref refs/receipts") == ""
    ana.sh("git receipt amend; git push -q")


def test_doctor_names_each_fault_with_its_fix(world, ana):
    def faults(checkout):
        return {f["check"]: f["fix"] for f in checkout.json("doctor", code=1)["findings"] if not f["ok"]}

    ana.sh("git receipt doctor")
    ana.record("a.txt", 1)
    assert faults(ana) == {"receipts": "Run `git receipt push`."}
    ben = world.clone("ben")
    assert faults(ben).keys() == {"hooks", "key"}
    command = next(line for line in ben.sh("git receipt init").splitlines() if "trust add" in line).strip()
    assert command in faults(ben)["signer"]
    ana.sh(f"{command}; git commit -qam trust; git push -q")
    ben.sh("git fetch -q; git receipt doctor")


def test_the_trailer_and_the_gates_environment(ana):
    ana.sh("git receipt start; echo x >> a.txt; git commit -qam without")
    session = ana.json("status")["session"]["id"]
    assert ana.sh("git receipt gate -- printenv GIT_RECEIPT_SESSION").startswith(session)
    ana.sh("git receipt init --trailer; echo y >> a.txt; git commit -qam with")
    assert ana.sh("git log -2 --format='%s %(trailers:key=Receipt-Session,valueonly)'").split() == [
        "with",
        session,
        "without",
    ]
    ana.sh("echo z >> a.txt; git commit -qa", 1)
    ana.sh(f"git receipt stop --discard; git commit -qam forged --trailer 'Receipt-Session: {session}'")
    ana.fails("patch", "no-receipt")


@pytest.mark.slow
@pytest.mark.process
def test_the_real_pre_commit_framework(world):
    ana = world.project(hooks=False, policy='[gates.test]\nrun = "true"\n')
    source = world.repository()
    for name in (
        "git_receipt",
        "docs",
        "hooks",
        "schemas",
        "pyproject.toml",
        "README.md",
        ".pre-commit-hooks.yaml",
    ):
        (shutil.copytree if Path(ROOT, name).is_dir() else shutil.copy)(ROOT / name, source.path / name)
    hooks = ", ".join(
        f"{{id: git-receipt-{name}}}"
        for name in ("pre-commit", "post-commit", "post-rewrite", "gates", "pre-push")
    )
    ana.write(
        ".pre-commit-config.yaml",
        f"repos: [{{repo: {source.path}, rev: {source.commit()}, hooks: [{hooks}]}}]\n",
    )
    # The libraries come from this environment, so that the install needs no network.
    ana.env |= {
        "PYTHONPATH": sysconfig.get_path("purelib"),
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",
    }
    ana.env["VIRTUALENV_NO_PERIODIC_UPDATE"] = "1"
    ana.sh("git add -A; git commit -qm hooks; git push -q")
    ana.sh(
        "pre-commit install --install-hooks -t pre-commit -t post-commit -t post-rewrite -t pre-push; git receipt doctor"
    )
    ana.sh("git checkout -qb one; git receipt start; echo x >> a.txt; echo unstaged >> b.txt; git add a.txt")
    assert "1 file" in ana.says("git commit -qm one")
    ana.sh(
        "git checkout -qb two main; git receipt stop --no-gates; git commit -qam two; git commit -q --amend -m again"
    )
    ana.sh("git push -qn origin one two")
    assert world.server.sh("git for-each-ref refs/receipts") == ""
    ana.sh("git push -q origin one two")
    settle(ana)
    visitor = world.clone()
    visitor.passes("origin/two")
    assert visitor.fails("gates", "missing", "origin/one")["match"] == "exact"
