from tests.runs.conftest import bench  # noqa: F401
