import os

import pytest

from tests.runs.conftest import bench  # noqa: F401
from tests.support.programs import require
from tests.upstream.conftest import pr_forge  # noqa: F401


@pytest.fixture
def git_3(home, monkeypatch, pytestconfig):
    """The newest git, with the defaults that Git 3 has announced."""
    newest = require(str(pytestconfig.rootpath / ".tools" / "conda" / "bin" / "git"))
    monkeypatch.setenv("PATH", os.path.dirname(os.path.realpath(newest)) + os.pathsep + os.environ["PATH"])
    with open(home / ".gitconfig", "a") as settings:
        settings.write("[init]\ndefaultRefFormat = reftable\ndefaultObjectFormat = sha256\n")
        settings.write("[safe]\nbareRepository = explicit\n")
    monkeypatch.setenv("GIT_DEFAULT_HASH", "sha256")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
