import os
import pty
import subprocess
from pathlib import Path

import pytest
from agent import Claude, authors
from world import POLICY, ROOT, git_version, need

from git_receipt.git.urls import normalised
from git_receipt.policy import proposal

WORK = ("echo x >> a.txt", "git commit -qam x")


def is_untouched(checkout):
    return not (checkout.path / ".git/receipt").exists()


def test_each_way_to_write_a_url_names_one_repository(tmp_path):
    same = [
        "git@Forge.test:team/app.git",
        "forge.test:/team/app",
        "ssh://git@forge.test:22/team/app.git/",
        "https://user:p@ss@FORGE.test:443/team/app/",
        "git://forge.test/team/app",
    ]
    assert {normalised(url, tmp_path) for url in same} == {"forge.test/team/app"}
    others = [
        "ssh://forge.test:2222/team/app",
        "https://forge.test/fork/app",
        "https://other.test/x@forge.test/team/app",
        "https://forge.test@other.test/team/app",
        "forge.test/team/app",
    ]
    assert "forge.test/team/app" not in {normalised(url, tmp_path) for url in others}
    local = [f"file://{tmp_path}/a%20b.git", f"{tmp_path}/a b/.git/", "../a b"]
    assert {normalised(url, tmp_path / "clone") for url in local} == {f"{tmp_path}/a b"}


def test_another_clone_records_from_its_first_turn_with_the_same_settings(world, ana):
    ana.sh(f"git receipt install claude; git config --global url.{world.root}/.insteadOf forge:")
    ana.sh("git remote add private ~/evidence.git; git config receipt.remote private")
    second = world.clone("ana", url="forge:origin.git")
    Claude(second).turn(*WORK)
    second.passes()
    assert authors(second, "a.txt")["x"].startswith("claude")
    assert second.sh("git status --porcelain; git show --format= --name-only") == "a.txt"
    assert second.sh("git config receipt.remote").endswith("/evidence.git")


def test_a_fork_and_a_project_that_adds_the_remote_are_not_recorded(world, ana):
    ana.sh(f"git receipt install claude; git clone -q --bare {world.origin} {world.root}/fork.git")
    fork, stranger = world.clone("ana", url=f"{world.root}/fork.git"), world.repository()
    for checkout in (fork, stranger):
        checkout.sh(f"git remote add upstream {world.origin}")
        Claude(checkout).turn("echo x >> a.txt")
        assert is_untouched(checkout)
    notes = list(Path(ana.env["HOME"], ".config/git-receipt/passed-over").iterdir())
    asked = [note.stat().st_mtime_ns for note in notes]
    Claude(fork).turn("true")
    assert len(notes) == 2 and asked == [note.stat().st_mtime_ns for note in notes]
    fork.sh(f"git remote set-url origin {world.origin}")
    Claude(fork).turn(*WORK)
    assert not is_untouched(fork)


def test_a_remote_added_after_install_is_enrolled(world):
    first = world.repository()
    assert "no signing key" not in first.says("git receipt install claude")
    first.sh(f"git init -q --bare {world.origin}; git remote add origin {world.origin}; seq 3 > a.txt")
    first.commit()
    first.push()
    second = world.clone("ana")
    Claude(second).turn(*WORK)
    second.passes()
    assert "no signing key" in first.says("rm -r ~/.config/git-receipt; git receipt init")


def test_uninstall_is_not_undone_by_a_turn(world, ana):
    ana.sh("git receipt install claude")
    second = world.clone("ana")
    Claude(second).turn("true")
    assert str(ana.path) in second.sh("git receipt uninstall")
    third = world.clone("ana")
    Claude(third).turn("true")
    assert is_untouched(third)
    ana.sh("git receipt install claude")
    Claude(second).turn(*WORK)
    second.fails("patch", "no-receipt")


def test_doctor_is_red_until_its_advice_has_the_agent_recorded(world, ana):
    ana.sh("mkdir ~/.claude")
    assert "Run `git receipt install claude`" in ana.sh("git receipt doctor", 1)
    ana.sh("git receipt install claude; git receipt doctor")


def test_a_colleague_is_green_once_the_printed_command_has_landed(world, ana):
    ben = world.clone("ben")
    advice = next(line for line in ben.sh("git receipt install").splitlines() if "trust add" in line)
    assert ben.sh("git status --porcelain") == ""
    ben.sh("git checkout -qb work")
    ben.plain("a.txt", 1)
    ben.fails("signature", "unknown-signer")
    ana.sh(f"{advice}; git commit -qam trust; git push -q")
    ben.sh("git fetch -q")
    ben.passes()


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa", "in-agent"])
def test_a_new_laptop_signs_with_a_key_that_the_forge_lists(world, ana, kind):
    need("ssh-keygen")
    home = world.environment("ben")["HOME"]
    key = f"{home}/.ssh/id"
    ana.sh(f"mkdir {home}/.ssh; ssh-keygen -q -t {kind.replace('in-agent', 'ed25519')} -N '' -f {key}")
    ana.sh(f"cut -d' ' -f1,2 {key}.pub > ~/ben.keys; git receipt trust import ~/ben.keys")
    ana.sh("git commit -qam trust; git push -q")
    assert 'name = "ben"' in ana.read(POLICY)
    ben = world.clone("ben")
    work = "git receipt install; echo x >> a.txt; git commit -qam x; git receipt verify"
    if kind == "in-agent":
        work = f"ssh-agent sh -ec 'ssh-add -q {key}; rm -r ~/.ssh; {work}'"
    assert "trust add" not in ben.sh(work)


def test_a_current_git_records_a_new_clone_from_its_first_commit(world, ana):
    if git_version() < (2, 54) and not (ROOT / ".tools/bin/git").exists():
        pytest.skip("no git runs hooks from its config here")
    ana.env["PATH"] = f"{ROOT / '.tools/bin'}:{ana.env['PATH']}"
    before = ana.sh("cat ~/.gitconfig")
    ana.sh(f"git receipt install; git clone -q {world.origin} ~/second; git clone -q . ~/other")
    ana.sh(
        "cd ~/second; echo x >> a.txt; git commit -qam x; git receipt verify; test ! -e ~/other/.git/receipt"
    )
    assert ana.sh("git receipt uninstall >/dev/null; cat ~/.gitconfig") == before


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("Makefile", "all:\r\ntest: all\r\n", "make test"),
        ("Makefile", "test := 1\n", None),
        ("package.json", '\ufeff{"scripts": {"test": "jest"}}', "npm test"),
        ("package.json", '{"scripts": {"test": "echo Error: no test specified"}}', None),
        ("package.json", "[", None),
        ("pyproject.toml", "[tool.pytest.ini_options]", "pytest"),
    ],
)
def test_the_test_command_comes_from_the_projects_files(tmp_path, name, text, command):
    (tmp_path / name).write_text(text)
    assert proposal.guess(tmp_path) == command


@pytest.mark.parametrize("answer", [None, b"\n", b"y\n"])
def test_the_proposed_gate_is_commented_out_unless_agreed_at_a_terminal(world, answer):
    ana = world.repository()
    ana.write("go.mod", "module app\n")
    if answer is None:
        ana.sh("git receipt init", stdin="y\n")
    else:
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        command = ["git", "receipt", "init"]
        subprocess.run(
            command, cwd=ana.path, env=ana.env, stdin=theirs, stdout=theirs, check=True, timeout=60
        )
        os.close(ours)
        os.close(theirs)
    mark = "" if answer == b"y\n" else "# "
    assert f'\n{mark}[gates.test]\n{mark}run = "go test ./..."\n' in ana.sh(f"git show :{POLICY}")
