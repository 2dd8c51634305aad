import pytest
from audit import Audit
from rig import jail
from rig.clients import CLIENTS
from rig.machine import Machine


@pytest.fixture(scope="session", autouse=True)
def namespaces():
    if obstacle := jail.obstacle():
        pytest.exit(obstacle, returncode=1)


@pytest.fixture(params=CLIENTS)
def name(request):
    """A test that is for some clients only sets this with `parametrize`."""
    return request.param


@pytest.fixture
def client(name):
    return CLIENTS[name]


@pytest.fixture
def machine(tmp_path, client):
    """It has the project, where `git receipt install CLIENT` has been run."""
    machine = Machine(tmp_path / "home", client)
    machine.repository()
    return machine


@pytest.fixture
def audit(world, machine):
    return Audit(world, machine)
