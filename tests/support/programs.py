"""Real programs that some tests need."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Without it a test is skipped on a workstation, and fails in CI."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{program} is missing, and CI must run this test")
    pytest.skip(f"{program} is not installed")
