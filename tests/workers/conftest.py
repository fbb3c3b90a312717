from contextlib import closing

import pytest

from tests.support.workbench import ServeCommand
from tests.support.workers import Fleet, ServedBench, Temporal


@pytest.fixture(scope="module")
def temporal(session_home, tmp_path_factory):
    with Temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture
def fleet(world, temporal, tmp_path):
    with ServeCommand(world) as server, Fleet(server, temporal, tmp_path / "machines") as fleet:
        yield fleet


@pytest.fixture
def bench(world, fleet):
    with closing(ServedBench(world)) as bench:
        yield bench
