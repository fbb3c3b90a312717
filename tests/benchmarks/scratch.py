import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.conftest import isolate


@contextmanager
def scratch():
    """A folder, and a user of its own, so that no figure depends on the real user's git settings."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        home = Path(folder, "home")
        home.mkdir()
        isolate(patch, home)
        yield Path(folder)
