import shlex

import pytest

from gatekeeper.checks.propose import propose
from gatekeeper.core.git import Git
from tests.support.sandbox import repository

VENV = "python3 -m venv .venv && .venv/bin/pip install -q"
PYTEST = {"tests": "python -m pytest -q"}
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
    assert [shlex.split(line)[-1] for line in proposal.commands()] == list(
        filter(None, [setup, *checks.values()])
    )
