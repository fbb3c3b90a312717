"""Building the package, and installing it into a virtual environment of its own, with no network."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.conftest import ROOT
from tests.support.world import Result

SHIPPED = ("gatekeeper", "hooks", "templates")


def copy_source(target):
    for name in SHIPPED:
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, target)
    return target


def build(source, kind, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", kind, "--directory", str(folder)]
    done = subprocess.run(command, cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (file,) = folder.iterdir()
    return file


def lend_packages(folder):
    """Links to the running environment's packages, but not to its gatekeeper or to what leads there."""
    for site in {sysconfig.get_path("purelib"), sysconfig.get_path("platlib")}:
        for entry in Path(site).iterdir():
            if (
                "gatekeeper" not in entry.name
                and entry.suffix != ".pth"
                and not (folder / entry.name).exists()
            ):
                (folder / entry.name).symlink_to(entry)
    return folder


class Environment:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def create(cls, folder, borrowed):
        venv.create(folder, symlinks=True)
        environment = cls(folder)
        (environment.site / "borrowed.pth").write_text(f"{borrowed}\n")
        assert "No module named 'gatekeeper'" in environment.attempt("python", "-c", "import gatekeeper").err
        return environment

    @property
    def site(self):
        (site,) = self.folder.glob("lib/python*/site-packages")
        return site

    def install(self, *what):
        offline = ("--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check")
        self.run(
            "python", "-m", "pip", "--isolated", "install", *offline, "--no-cache-dir", "--no-compile", *what
        )
        return self

    def attempt(self, *command, cwd=None):
        """As its user would: with this environment on PATH, and no other gatekeeper."""
        others = [each for each in os.get_exec_path() if not Path(each, "gatekeeper").exists()]
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        env["PATH"] = os.pathsep.join([str(self.folder / "bin"), *others])
        done = subprocess.run(
            list(map(str, command)), cwd=cwd or self.folder.parent, env=env, capture_output=True, text=True
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def run(self, *command, cwd=None):
        result = self.attempt(*command, cwd=cwd)
        assert result.status == 0, result.text
        return result
