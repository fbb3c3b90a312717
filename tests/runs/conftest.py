from contextlib import closing

import pytest

from tests.support.runs import RunBench


@pytest.fixture
def bench(world):
    """With the ticket T-1."""
    with closing(RunBench(world)) as bench:
        bench.ticket()
        yield bench
