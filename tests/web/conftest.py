import pytest

from tests.support.model import ScriptedModel
from tests.support.opencode import use_opencode
from tests.support.runs import RunBench
from tests.support.workbench import Workbench, chromium


@pytest.fixture
def bench(world):
    with Workbench(world) as served:
        yield served
    assert served.page_errors == []
    assert [entry for entry in world.log() if "traceback" in entry and entry["code"] == "unexpected"] == []


@pytest.fixture
def shell_agent(world):
    """The agent is `sh`, so a prompt is a shell script."""
    runs = RunBench(world)
    yield runs
    runs.close()


@pytest.fixture
def model(world, home, shell_agent):
    with ScriptedModel() as scripted:
        use_opencode(world.config_file, home, scripted, permission={"bash": "ask"})
        world.configure(runner__agent="opencode")
        yield scripted


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    with chromium() as launched:
        yield launched
