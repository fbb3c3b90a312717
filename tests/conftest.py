import os
import signal
import sys
from pathlib import Path

import pytest

from gatekeeper.core.collector import collect_seldom

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.offline"]

ROOT = Path(__file__).resolve().parent.parent
TOOLS = [Path(sys.executable).parent, ROOT / ".tools" / "node_modules" / ".bin"]
os.environ["PATH"] = os.pathsep.join([*map(str, TOOLS), os.environ["PATH"]])
# A shell starts background jobs with Ctrl-C ignored, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
collect_seldom()


def isolate(patch, home):
    """Give git and gatekeeper a user of their own, so that no test reads or changes the real one's files."""
    for name in list(os.environ):
        if name.startswith(("GIT_", "GATEKEEPER_", "XDG_", "OPENCODE_")) or name in (
            "NO_COLOR",
            "FORCE_COLOR",
        ):
            patch.delenv(name)
    patch.setenv("HOME", str(home))
    patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    patch.setenv("LOGNAME", "dev")
    patch.setenv("USER", "dev")
    patch.setenv("COLUMNS", "120")
    (home / ".gitconfig").write_text(
        "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"
        "[advice]\ndetachedHead = false\n[gc]\nauto = 0\n"
    )


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        isolate(patch, tmp_path_factory.mktemp("home"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("home")
    isolate(monkeypatch, path)
    return path


@pytest.fixture(scope="session")
def first_world(session_home, tmp_path_factory):
    from tests.support.world import World

    return World.create(tmp_path_factory.mktemp("world"))


@pytest.fixture
def world(first_world, tmp_path):
    """An installed gate with a checkout: see tests/support/world.py."""
    world = first_world.copy_to(tmp_path / "world")
    yield world
    world.end_dispatcher()
