"""What release 0.1.0 left in a clone carries on. That release is run from this repository's own history."""

import shutil
import subprocess
import sys
import sysconfig
import time
import venv

import pytest
from agent import Claude, authors, manifests
from world import ROOT, World

pytestmark = pytest.mark.process
RELEASE = "263f842"


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    """The packages of an environment that has the release, and that borrows our dependencies."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("this checkout lacks the release's commit")
    folder = tmp_path_factory.mktemp("release")
    venv.create(folder, symlinks=True)
    subprocess.run(["tar", "-xC", folder], input=archive.stdout, check=True)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    put(folder, packages)
    command = folder / "bin/git-receipt"
    command.write_text(f"#!{folder}/bin/python\nfrom git_receipt.cli.entry import main\nmain()\n")
    command.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(folder / "bin/python"))
    return packages


def put(source, site):
    for name, place in (("git_receipt", ""), ("hooks", "git_receipt_data"), ("schemas", "git_receipt_data")):
        shutil.rmtree(site / place / name, ignore_errors=True)
        shutil.copytree(source / name, site / place / name)


@pytest.fixture
def ana(site, world, monkeypatch):
    monkeypatch.setattr(World, "templates", None)
    checkout = world.project()
    checkout.sh("git checkout -qb work")
    return checkout


def upgrade(site):
    # The reflog tells time in seconds.
    time.sleep(1)
    put(ROOT, site)


def test_an_open_session_keeps_its_authors_cost_and_withheld_detail(world, ana, site):
    ana.sh("git receipt install claude; echo was dirty >> a.txt")
    claude = Claude(ana).turn("true MARK-command; echo by agent >> a.txt")
    ana.sh("git receipt status; echo by hand >> a.txt")
    upgrade(site)
    claude.turn("echo by agent again >> a.txt")
    ana.commit()
    agent = "claude (claude-sonnet-4-5)"
    assert authors(ana, "a.txt") == {
        "was dirty": "pre-existing",
        "by agent": agent,
        "by hand": "between-turns",
        "by agent again": agent,
    }
    assert manifests(ana)[0]["cost"]["input_tokens"] == 4000
    assert "MARK-command" in ana.says("git receipt disclose", 2)
    ana.plain("b.txt", 1)
    ana.push()
    world.land("work").passes(grade="partial")


def test_a_clone_that_had_install_is_always_on(world, ana, site):
    ana.sh("git receipt install claude")
    before = ana.plain("b.txt", 1)
    ana.sh("git push -q origin HEAD:main")
    upgrade(site)
    ana.plain("a.txt", 1)
    ana.fails("patch", "no-receipt", before)
    ana.push()
    world.land("work").passes()


def test_a_stopped_patch_and_a_receipt_of_each_format_make_one_squash(world, ana, site):
    old = ana.record("a.txt", 1)
    ana.sh("git receipt start; echo x >> a.txt; git receipt stop")
    upgrade(site)
    new = ana.commit()
    assert [manifests(ana, commit)[0]["versions"]["format"] for commit in (old, new)] == [1, 2]
    ana.plain("b.txt", 1)
    ana.fails("patch", "no-receipt")
    ana.sh("git reset -q --hard HEAD^")
    ana.push()
    world.land("work").passes()
