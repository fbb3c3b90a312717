import pytest

from tests.support.flag_bench import FlagBench


@pytest.fixture
def bench(tmp_path):
    bench = FlagBench(tmp_path / "gate.git")
    yield bench
    bench.gate.close()
