import shlex

import pytest

from gatekeeper.checks.propose import propose
from gatekeeper.core.git import Git
from gatekeeper.upkeep.settings import set_setting
from tests.support.sandbox import repository

VENV = "python3 -m venv .venv && .venv/bin/pip install -q"
PYTEST = {"tests": "python -m pytest -q"}
TESTED = '{"scripts": {"test": "jest"}}'
PROJECT = '[project]\nname = "a"\n'


@pytest.mark.parametrize(
    ("files", "setup", "checks"),
    [
        ({"README": ""}, "", {}),
        (
            {"pyproject.toml": PROJECT + "[project.optional-dependencies]\ntest = []", "tests/test_a.py": ""},
            f'{VENV} -e ".[test]" pytest',
            PYTEST,
        ),
        (
            {"pyproject.toml": PROJECT + '[dependency-groups]\ndev = ["mock>=5"]', "a_test.py": ""},
            f"{VENV} -e . 'mock>=5' pytest",
            PYTEST,
        ),
        (
            {"pyproject.toml": "[broken", "requirements/tests.txt": "", "requirements/dev.txt": ""},
            f"{VENV} -r requirements/tests.txt pytest",
            {},
        ),
        ({"pyproject.toml": PROJECT, "uv.lock": "", "test_a.py": ""}, "uv sync --frozen", PYTEST),
        (
            {"package.json": '\ufeff{"scripts": {"test": "jest"}}', "package-lock.json": ""},
            "npm ci",
            {"tests": "npm test"},
        ),
        ({"package.json": "[]", "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile", {}),
        (
            {"package.json": "{}", "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "", "a/package.json": TESTED},
            "pnpm install --frozen-lockfile",
            {"tests": "pnpm --recursive test"},
        ),
        ({"pyproject.toml": "[tool.uv.workspace]", "uv.lock": ""}, "uv sync --frozen --all-packages", {}),
        ({"build.gradle.kts": "", "gradlew": ""}, "", {"tests": "./gradlew --no-daemon --build-cache test"}),
        (
            {"go.mod": "", "Cargo.toml": ""},
            "go mod download && cargo fetch",
            {"go-tests": "go test ./...", "rust-tests": "cargo test --offline"},
        ),
    ],
)
def test_proposals(tmp_path, files, setup, checks):
    commit = repository(tmp_path / "project", files)
    proposal = propose(Git(str(tmp_path / "project" / ".git")), commit)
    assert (proposal.setup, proposal.checks) == (setup, checks)
    typed = [shlex.split(line)[-2:] for line in proposal.commands()]
    assert [value for key, value in typed if key.endswith((".setup", ".run"))] == list(
        filter(None, [setup, *checks.values()])
    )
    assert proposal.caches.keys() == checks.keys()


def test_the_proposed_commands_set_caches_for_each_language(world):
    names = ("go.mod", "Cargo.toml", "test_a.py", "pom.xml", "package-lock.json")
    commit = world.commit({**dict.fromkeys(names, ""), "package.json": TESTED})
    for line in propose(Git(str(world.checkout / ".git")), commit).commands():
        with world.open() as gate:
            set_setting(gate, *shlex.split(line)[-2:])
    with world.open() as gate:
        assert {name: (check.cache, check.network) for name, check in gate.config.checks.items()} == {
            "python-tests": (("~/.cache/pip",), False),
            "node-tests": (("~/.npm",), False),
            "go-tests": (("~/.cache/go-build",), False),
            "rust-tests": (("target",), False),
            "java-tests": (("~/.m2",), True),
        }
