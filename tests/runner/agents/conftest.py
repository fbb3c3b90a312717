from contextlib import ExitStack, closing

import pytest

from tests.support.agents import make_agent
from tests.support.model import ScriptedModel


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def agents(tmp_path):
    """Makes agents that share one clone and home, and closes them afterwards."""
    with ExitStack() as stack:
        yield lambda name, **settings: stack.enter_context(closing(make_agent(tmp_path, name, **settings)))
