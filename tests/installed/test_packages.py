"""What people install is whole, and holds nothing else."""

import ast
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import PurePosixPath

import pytest

from gatekeeper.core.layout import Layout
from gatekeeper.install.hooks import recorded_programs
from tests.conftest import ROOT
from tests.installed.environment import SHIPPED, copy_source

KINDS_OF_FILE = {".py", ".sql", ".md", ".txt", ".toml", ".sh", ".html", ".css", ".js", ".svg"}


@pytest.fixture
def git_url(tmp_path):
    source = copy_source(tmp_path / "source")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"]):
        subprocess.run(["git", *command], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("form", ["wheel", "sdist", "git_url"])
def test_the_demo_runs_outside_the_checkout(request, environment, tmp_path, form):
    environment.install(request.getfixturevalue(form))
    assert "That was the whole flow" in environment.run("gatekeeper", "demo", tmp_path / "demo").out

    gate = tmp_path / "demo" / "shop.git"
    assert "def greet" in environment.run("git", "--git-dir", gate, "show", "main:shop.py").out
    programs = recorded_programs(Layout(gate))
    assert programs["package_root"] == str(environment.site)
    assert programs["python"].startswith(str(environment.folder))


def source_files(*folders):
    files = (path for folder in folders for path in (ROOT / folder).rglob("*") if path.is_file())
    return {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}


def test_the_wheel_holds_the_program_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    moved = {f"gatekeeper/{name}" for name in source_files("hooks", "templates")}
    assert names == source_files("gatekeeper") | moved
    odd = {name for name in names if PurePosixPath(name).suffix not in KINDS_OF_FILE}
    assert odd == {
        f"gatekeeper/hooks/{name}" for name in ("pre-receive", "update", "proc-receive", "post-receive")
    }


def test_the_sdist_holds_the_source_and_nothing_else(sdist):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    top = {"pyproject.toml", "README.md", "PKG-INFO", ".gitignore", ".gitattributes"}
    assert names == source_files(*SHIPPED, "docs", "tests", ".ci") | top
    assert not [name for name in names if re.search(r"(\.(pyc|orig|rej|swp|db|whl)|~|nohup\.out)$", name)]


def imported_modules():
    for file in (ROOT / "gatekeeper").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_declared_dependencies_are_the_imported_ones():
    def plain(requirement):
        return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = set(map(plain, [*project["dependencies"], *extras["acp"], *extras["workers"]]))
    owners = packages_distributions()
    modules = set(imported_modules()) - sys.stdlib_module_names - {"gatekeeper"}
    assert {plain(owners.get(module, [module])[0]) for module in modules} == declared
