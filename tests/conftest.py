import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from world import World

WARM = Path(__file__).with_name("warm")


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    """Each kind of project is built once. Unless REAL_PROCESSES is set, commands run in the warm server."""
    World.templates = tmp_path_factory.mktemp("templates")
    if os.environ.get("REAL_PROCESSES"):
        yield
        return
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        client = Path(folder, "git-receipt")
        client.write_text(f"#!{sys.executable} -IS\n{(WARM / 'client.py').read_text()}")
        client.chmod(0o755)
        command = [sys.executable, "-P", WARM / "server.py", f"{folder}/socket"]
        env = {"LANG": "C.UTF-8", "HOME": folder}
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=env) as server:
            assert server.stdout.readline() == b"ready\n"
            World.warm = folder
            yield
            server.terminate()


@pytest.fixture(autouse=True)
def real_processes(request, monkeypatch):
    if request.node.get_closest_marker("process"):
        monkeypatch.setattr(World, "warm", None)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def ana(world):
    """A maintainer's clone, with hooks, of a project whose policy trusts her."""
    return world.project()


@pytest.fixture
def gated(world):
    """The same, with a required gate that fails while a.txt says BROKEN."""
    return world.project(policy='[gates.test]\nrun = "! grep -q BROKEN a.txt"\n')


@pytest.fixture(params=["hooks", "no-hooks"])
def dev(request, world):
    return world.project(hooks=request.param == "hooks")
