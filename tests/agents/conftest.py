from contextlib import ExitStack, closing

import pytest

from gatekeeper.agents import driver
from tests.support.agents import PATIENCE, make_agent
from tests.support.model import ScriptedModel


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture(autouse=True)
def patient_aborts(monkeypatch):
    """On a busy machine a well-behaved agent may be slow to stop, and must not be killed for it."""
    monkeypatch.setattr(driver, "ABORT_SECONDS", PATIENCE / 2)


@pytest.fixture
def agents(tmp_path):
    """Makes agents that share one clone and home, and closes them afterwards."""
    with ExitStack() as stack:
        yield lambda name, **settings: stack.enter_context(closing(make_agent(tmp_path, name, **settings)))
