import pytest

from tests.support.forge import Forge


@pytest.fixture
def forge(world):
    return Forge(world)


@pytest.fixture
def pr_forge(world):
    return Forge(world, "pr")
