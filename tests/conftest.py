import pytest
from world import World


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
