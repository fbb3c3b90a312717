import pytest

from tests.conftest import ROOT
from tests.installed.environment import Environment, build, lend_packages


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build(ROOT, "wheel", tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="session")
def sdist(tmp_path_factory):
    return build(ROOT, "sdist", tmp_path_factory.mktemp("sdist"))


@pytest.fixture(scope="session")
def borrowed(tmp_path_factory):
    return lend_packages(tmp_path_factory.mktemp("borrowed"))


@pytest.fixture
def environment(tmp_path, borrowed):
    """One that has the dependencies, and no gatekeeper yet."""
    return Environment.create(tmp_path / "the environment", borrowed)
