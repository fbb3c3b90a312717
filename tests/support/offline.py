"""`@pytest.mark.offline` runs a test, fixtures and all, in a network namespace that has only loopback.

Some agent programs contact their vendors whatever they are told. A process with threads cannot enter a user
namespace, so each such test gets a pytest of its own.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from tests.support.programs import require

_INSIDE = "TESTS_ARE_OFFLINE"


def assert_offline():
    up = [name for name, state in psutil.net_if_stats().items() if state.isup]
    assert (os.environ.get(_INSIDE), up) == ("1", ["lo"]), "mark this test with @pytest.mark.offline"


def pytest_configure(config):
    config.addinivalue_line("markers", "offline: runs in a network namespace that has only loopback")


def pytest_collection_modifyitems(items):
    for index, item in enumerate(items):
        if item.get_closest_marker("offline") and _INSIDE not in os.environ:
            items[index] = _OfflineTest.from_parent(item.parent, name=item.name)


class _OfflineTest(pytest.Item):
    def runtest(self):
        namespace = [require("unshare"), "--map-root-user", "--net"]
        loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', require("ip")]
        env = {name: value for name, value in os.environ.items() if not _is_outside_setting(name)}
        with tempfile.TemporaryDirectory(prefix="offline-", ignore_cleanup_errors=True) as folder:
            report = Path(folder, "report.xml")
            options = ["-q", "-p", "no:cacheprovider", f"--basetemp={folder}/t", f"--junit-xml={report}"]
            done = subprocess.run(
                [*namespace, *loopback, sys.executable, "-m", "pytest", *options, self.nodeid],
                cwd=self.config.rootpath,
                env={**env, _INSIDE: "1"},
                capture_output=True,
                text=True,
            )
            if done.returncode:
                pytest.fail(done.stdout + done.stderr, pytrace=False)
            if (skipped := ElementTree.parse(report).find(".//skipped")) is not None:
                pytest.skip(skipped.get("message"))

    def reportinfo(self):
        return self.path, 0, self.name


def _is_outside_setting(name):
    return name.upper().endswith("_PROXY") or name.startswith("PYTEST_")
