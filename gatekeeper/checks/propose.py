"""Guesses a project's set-up and test commands from its files. Nothing is run or changed."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from gatekeeper.core.git import Git
from gatekeeper.core.text import decode_user_file
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command, GateError

Commands = tuple[str, str]  # set-up and test; either may be empty
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"requirements(?:[-_./](?:tests?|dev))?\.txt|(?:test|dev)[-_]requirements\.txt")
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests|conftest)\.py$")


@dataclass(frozen=True)
class Proposal:
    setup: str = ""
    checks: dict[str, str] = field(default_factory=dict)

    def commands(self, *, with_setup: bool = True) -> list[Command]:
        """What to type to adopt it. Empty when nothing was recognised."""
        settings = {"runner.setup": self.setup if with_setup else ""}
        settings |= {f"checks.{name}.run": line for name, line in self.checks.items()}
        return [Command("config set", key, value) for key, value in settings.items() if value]


class _Project:
    def __init__(self, git: Git, commit: str) -> None:
        self._git, self._commit = git, commit
        self.files = set(git.text("ls-tree", "-r", "-z", "--name-only", commit).split("\0"))

    def read(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """A manifest that is absent or malformed declares nothing; its own tool will say what is wrong."""
        try:
            return _table(
                parse(decode_user_file(self._git.run("cat-file", "blob", f"{self._commit}:{name}"), name))
            )
        except (GateError, ValueError, RecursionError):
            return {}


def propose(git: Git, commit: str) -> Proposal:
    project = _Project(git, commit)
    found = {name: commands for name, guess in _LANGUAGES.items() if (commands := guess(project))}
    checks = {f"{name}-tests": test for name, (_, test) in found.items() if test}
    if len(checks) == 1:
        checks = {"tests": checks.popitem()[1]}
    return Proposal(" && ".join(setup for setup, _ in found.values() if setup), checks)


def _python(project: _Project) -> Commands | None:
    requirements = sorted(filter(_REQUIREMENTS.fullmatch, project.files))
    if any("test" in name for name in requirements):  # the development list is then longer and more brittle
        requirements = [name for name in requirements if "dev" not in name]
    has_tests = any(map(_PYTHON_TEST.search, project.files))
    if not (requirements or has_tests or project.files & {"pyproject.toml", "setup.py"}):
        return None
    manifest, test = project.read("pyproject.toml", tomllib.loads), "python -m pytest -q" if has_tests else ""
    extras = _table(_table(manifest.get("project")).get("optional-dependencies"))
    extra = next((name for name in _TEST_GROUPS if name in extras), "")
    groups = _table(manifest.get("dependency-groups"))
    group = next((name for name in _TEST_GROUPS if name in groups), "")
    if "uv.lock" in project.files:
        return "uv sync --frozen" + (f" --extra {extra}" if extra else "") + (
            f" --group {group}" if group else ""
        ), test
    if "poetry.lock" in project.files:
        return "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", test
    wanted = [word for name in requirements for word in ("-r", name)]
    if "setup.py" in project.files or manifest.keys() & {"project", "build-system"}:
        wanted += ["-e", f'".[{extra}]"' if extra else "."]
    if isinstance(members := groups.get(group), list):
        wanted += [shell_word(member) for member in members if isinstance(member, str) and member != "pytest"]
    return f"python3 -m venv .venv && .venv/bin/pip install -q {' '.join([*wanted, 'pytest'])}", test


def _node(project: _Project) -> Commands | None:
    if "package.json" not in project.files:
        return None
    script = _table(project.read("package.json", json.loads).get("scripts")).get("test")
    has_tests = isinstance(script, str) and "no test specified" not in script
    yarn = "yarn install --immutable" if ".yarnrc.yml" in project.files else "yarn install --frozen-lockfile"
    by_lock_file = {
        "pnpm-lock.yaml": ("pnpm install --frozen-lockfile", "pnpm test"),
        "yarn.lock": (yarn, "yarn test"),
        "bun.lock": ("bun install --frozen-lockfile", "bun run test"),
        "package-lock.json": ("npm ci", "npm test"),
        "package.json": ("npm install --no-package-lock", "npm test"),
    }
    setup, test = next(commands for name, commands in by_lock_file.items() if name in project.files)
    return setup, test if has_tests else ""


def _go(project: _Project) -> Commands | None:
    return ("go mod download", "go test ./...") if "go.mod" in project.files else None


def _rust(project: _Project) -> Commands | None:
    if "Cargo.toml" not in project.files:
        return None
    return "cargo fetch --locked" if "Cargo.lock" in project.files else "cargo fetch", "cargo test --offline"


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


_LANGUAGES = {"python": _python, "node": _node, "go": _go, "rust": _rust}
