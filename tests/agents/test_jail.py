"""The rig's own isolation. No client runs here."""

import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from rig import jail
from rig.clients import CLAUDE
from rig.machine import Machine
from rig.script import Job, Script


@pytest.fixture
def empty(tmp_path):
    return Machine(tmp_path / "home", CLAUDE)


def test_a_command_has_only_loopback_its_own_processes_and_the_scratch_home(empty, monkeypatch):
    monkeypatch.setenv("SECRET_OF_THE_CALLER", "1")
    assert empty.shell("tail -n +3 /proc/net/dev | cut -d: -f1").split() == ["lo"]
    assert empty.shell("echo $PPID") == "1\n"
    assert empty.shell("ls -A ~").split() == [".claude", ".gitconfig", "work"]
    assert empty.shell("ls -A /run") == ""
    variables = set(empty.shell("env | cut -d= -f1").split()) - {"PWD", "OLDPWD", "SHLVL", "_"}
    assert variables == {"HOME", "USER", "SHELL", "LANG", "TERM", "PATH"}


def test_a_command_is_over_only_when_its_detached_processes_are(empty):
    empty.shell("setsid sh -c 'sleep 0.3; touch ~/late' >/dev/null 2>&1 &")
    assert (empty.home / "late").exists()


def test_nothing_is_launched_outside_the_jail(tmp_path):
    job = Job(["touch", "started"], {}, str(tmp_path), Script([], [], False, "bash", 1))
    done = subprocess.run(
        [sys.executable, "-m", "rig.launch"],
        cwd=Path(__file__).parent,
        env={"HOME": jail.HOME},
        input=msgspec.json.encode(job),
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (1, b"Refusing to start a client outside the jail.\n")
    assert not (tmp_path / "started").exists()


def test_the_callers_home_cannot_be_made_visible(tmp_path):
    with pytest.raises(ValueError, match="must not see"):
        jail.command(tmp_path, [Path.home()], [], ["true"])


def test_the_need_for_root_is_explained(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    assert "Run this as root" in jail.obstacle()
