"""Guesses a project's set-up, test commands and caches from its files. Nothing is run or changed."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gatekeeper.core.git import Git
from gatekeeper.core.text import decode_user_file
from gatekeeper.policy.names import shell_word
from gatekeeper.policy.problem import Command, GateError

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = re.compile(r"requirements(?:[-_./](?:tests?|dev))?\.txt|(?:test|dev)[-_]requirements\.txt")
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests|conftest)\.py$")


class _Guess(NamedTuple):
    setup: str  # this and `test` may be empty
    test: str
    cache: tuple[str, ...]
    network: bool = False


@dataclass(frozen=True)
class Proposal:
    setup: str = ""
    checks: dict[str, str] = field(default_factory=dict)
    caches: dict[str, list[str]] = field(default_factory=dict)  # by check
    online: tuple[str, ...] = ()  # the checks that fetch their own packages

    def settings(self, *, with_setup: bool = True, with_probes: bool = False) -> dict[str, object]:
        """By key of gate.toml, in an order in which they can be set. Each check only runs tests, so may be probed."""
        settings: dict[str, object] = {"runner.setup": self.setup if with_setup else ""}
        for name, line in self.checks.items():
            keys = {
                "run": line,
                "cache": self.caches.get(name),
                "network": name in self.online,
                "probe": with_probes,
            }
            settings |= {f"checks.{name}.{key}": value for key, value in keys.items()}
        return {key: value for key, value in settings.items() if value}

    def commands(self, *, with_setup: bool = True) -> list[Command]:
        """What to type to adopt it. Empty when nothing was recognised."""
        return commands_for(self.settings(with_setup=with_setup))


def commands_for(settings: dict[str, object]) -> list[Command]:
    return [
        Command("config set", key, value if isinstance(value, str) else json.dumps(value))
        for key, value in settings.items()
    ]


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
    found = {name: guess for name, recognise in _LANGUAGES.items() if (guess := recognise(project))}
    tested = {f"{name}-tests": guess for name, guess in found.items() if guess.test}
    if len(tested) == 1:
        tested = {"tests": tested.popitem()[1]}
    return Proposal(
        " && ".join(guess.setup for guess in found.values() if guess.setup),
        {name: guess.test for name, guess in tested.items()},
        {name: list(guess.cache) for name, guess in tested.items()},
        tuple(name for name, guess in tested.items() if guess.network),
    )


def _python(project: _Project) -> _Guess | None:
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
        is_workspace = "workspace" in _table(_table(manifest.get("tool")).get("uv"))
        options = [
            "--all-packages" * is_workspace,
            extra and f"--extra {extra}",
            group and f"--group {group}",
        ]
        return _Guess(" ".join(["uv sync --frozen", *filter(None, options)]), test, ("~/.cache/uv",))
    if "poetry.lock" in project.files:
        cache = ("~/.cache/pypoetry/cache", "~/.cache/pypoetry/artifacts")
        return _Guess("POETRY_VIRTUALENVS_IN_PROJECT=true poetry install", test, cache)
    wanted = [word for name in requirements for word in ("-r", name)]
    if "setup.py" in project.files or manifest.keys() & {"project", "build-system"}:
        wanted += ["-e", f'".[{extra}]"' if extra else "."]
    if isinstance(members := groups.get(group), list):
        wanted += [shell_word(member) for member in members if isinstance(member, str) and member != "pytest"]
    setup = f"python3 -m venv .venv && .venv/bin/pip install -q {' '.join([*wanted, 'pytest'])}"
    return _Guess(setup, test, ("~/.cache/pip",))


def _node(project: _Project) -> _Guess | None:
    if "package.json" not in project.files:
        return None
    by_lock_file = {
        "pnpm-lock.yaml": _Guess(
            "pnpm install --frozen-lockfile", "pnpm test", ("~/.local/share/pnpm/store",)
        ),
        "yarn.lock": (
            _Guess("yarn install --immutable", "yarn test", ("~/.yarn/berry/cache",))
            if ".yarnrc.yml" in project.files
            else _Guess("yarn install --frozen-lockfile", "yarn test", ("~/.cache/yarn",))
        ),
        "bun.lock": _Guess("bun install --frozen-lockfile", "bun run test", ("~/.bun/install/cache",)),
        "package-lock.json": _Guess("npm ci", "npm test", ("~/.npm",)),
        "package.json": _Guess("npm install --no-package-lock", "npm test", ("~/.npm",)),
    }
    guess = next(guess for name, guess in by_lock_file.items() if name in project.files)
    if _has_test_script(project, "package.json"):
        return guess
    members = (name for name in sorted(project.files) if name.endswith("/package.json"))
    is_workspace = {"pnpm-lock.yaml", "pnpm-workspace.yaml"} <= project.files
    has_tests = is_workspace and any(_has_test_script(project, name) for name in members)
    return guess._replace(test="pnpm --recursive test" if has_tests else "")


def _has_test_script(project: _Project, manifest: str) -> bool:
    script = _table(project.read(manifest, json.loads).get("scripts")).get("test")
    return isinstance(script, str) and "no test specified" not in script


def _go(project: _Project) -> _Guess | None:
    if "go.mod" not in project.files:
        return None
    return _Guess("go mod download", "go test ./...", ("~/.cache/go-build",))


def _rust(project: _Project) -> _Guess | None:
    if "Cargo.toml" not in project.files:
        return None
    setup = "cargo fetch --locked" if "Cargo.lock" in project.files else "cargo fetch"
    return _Guess(setup, "cargo test --offline", ("target",))


def _java(project: _Project) -> _Guess | None:
    """Both tools fetch parts of themselves only once tests run, so no set-up can prepare them for no network."""
    if "pom.xml" in project.files:
        maven = "./mvnw" if "mvnw" in project.files else "mvn"
        return _Guess("", f"{maven} --batch-mode test", ("~/.m2",), network=True)
    if project.files & {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}:
        gradle = "./gradlew" if "gradlew" in project.files else "gradle"
        cache = ("~/.gradle/caches", "~/.gradle/wrapper")
        return _Guess("", f"{gradle} --no-daemon --build-cache test", cache, network=True)
    return None


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


_LANGUAGES = {"python": _python, "node": _node, "go": _go, "rust": _rust, "java": _java}
