"""The kernel treats root's sandbox differently. So a suite that root starts runs these tests as a user too."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support.programs import require

USER = 54321
TOPICS = ["confinement", "limits", "machines", "processes", "toolchains", "untrusted"]


def showing(paths):
    """Mounts for a private namespace, in which a closed folder such as /root holds only these, read-only."""
    covers, binds = [], []
    for path in sorted({path.resolve() for path in paths if path.exists()}):
        closed = next(
            (each for each in reversed(path.parents) if not each.stat().st_mode & stat.S_IXOTH), None
        )
        if closed:
            covers += [] if closed in covers else ["--tmpfs", closed]
            binds += [
                word for each in reversed(path.parents) if closed in each.parents for word in ("--dir", each)
            ]
            binds += ["--ro-bind", path, path]
    return covers + binds


if os.name == "posix" and os.getuid() == 0:

    @pytest.mark.parametrize("topic", TOPICS)
    def test_the_sandbox_holds_for_a_user_who_is_not_root(topic, pytestconfig):
        root = pytestconfig.rootpath
        tools = [Path(found).parent for name in ("rustup", "node") if (found := shutil.which(name))]
        mounts = showing([root, root / ".tools", Path(sys.prefix), Path(sys.base_prefix), *tools])
        become = [require("setpriv"), f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
        with tempfile.TemporaryDirectory() as scratch:
            os.chown(scratch, USER, USER)
            tests = [
                sys.executable,
                "-m",
                "pytest",
                "-q",
                "-p",
                "no:cacheprovider",
                f"--basetemp={scratch}/t",
            ]
            argv = [
                require("bwrap"),
                "--dev-bind",
                "/",
                "/",
                *mounts,
                *become,
                *tests,
                Path(__file__).with_name(f"test_{topic}.py"),
            ]
            env = {**os.environ, "HOME": scratch, "TMPDIR": scratch}
            done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
