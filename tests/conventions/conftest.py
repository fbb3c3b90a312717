from tests.runs.conftest import bench  # noqa: F401
from tests.upstream.conftest import pr_forge  # noqa: F401
