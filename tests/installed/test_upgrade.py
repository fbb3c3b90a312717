"""`pip install --upgrade` over the released code itself, built from this repository's history."""

import json
import os
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.installed.environment import build
from tests.support.runs import PAUSE, until
from tests.support.world import SEED, World

RELEASED = "e37baf6"


@pytest.fixture(scope="session")
def released_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    archived = subprocess.run(["git", "archive", "-o", folder / "source.tar", RELEASED], cwd=ROOT)
    if archived.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This copy has no commit {RELEASED}.")
    with tarfile.open(folder / "source.tar") as archive:
        archive.extractall(folder / "source", filter="data")
    return build(folder / "source", "wheel", folder / "dist")


class OldGate(World):
    """Only the installed program touches it: the tests' own code would migrate it."""

    def command(self, *words):
        return self.environment.run("gatekeeper", *words, cwd=self.checkout).out

    def rows(self, query):
        with closing(sqlite3.connect(self.gate / "gatekeeper" / "gate.db", timeout=60)) as connection:
            return connection.execute(query).fetchall()

    def upgrade(self, wheel):
        self.environment.install("--upgrade", wheel)
        assert self.rows("PRAGMA user_version") == [(1,)]


@pytest.fixture
def old(environment, released_wheel, tmp_path):
    world = OldGate(tmp_path / "project")
    world.environment = environment.install(released_wheel)
    world.checkout.mkdir(parents=True)
    world.git("init", "-q", "--template=")
    world.commit(SEED, "Start")
    world.command("install", world.gate)
    for key, value in {"agents.sh.command": '["sh"]', "runner.agent": "sh", "runner.parallel": "1"}.items():
        world.command("config", "set", key, value)
    yield world
    world.end_dispatcher()


def test_a_plain_push_lands_what_was_approved_before_the_upgrade(old, wheel):
    approved = old.commit({"a.txt": "a"})
    old.accepted("HEAD:refs/for/main")
    old.command("review", "T-1", "--approve")
    old.upgrade(wheel)

    old.commit({"b.txt": "b"})
    old.refused("unreviewed", "HEAD:main")
    old.accepted(f"{approved}:main")
    assert (old.tip(), json.loads(old.command("audit", "--json"))["clean"]) == (approved, True)


@pytest.mark.parametrize("then", ["a push", "nothing"])
def test_runs_that_were_active_or_queued_go_on(old, wheel, then):
    old.command("config", "set", "checks.tests.run", "true")
    old.command("run-agent", "--new", "Active", f"echo once >> sent.txt; {PAUSE}; echo done", "--detach")
    for _ in range(3):
        old.command("run-agent", "--new", "Queued", "echo once >> sent.txt; echo done", "--detach")
    clone = old.root / "auth.clones" / "T-1"
    until((clone / "sent.txt").exists)
    (process,) = old.rows("SELECT process FROM runs WHERE id = 1")[0]
    maps = Path("/proc", process.partition("-")[0], "maps")
    until(
        lambda: "pygit2" in maps.read_text()
    )  # the last thing that a released worker loads, as its turn begins
    old.upgrade(wheel)

    if then == "a push":
        old.commit({"a.txt": "a"})
        old.accepted("HEAD:refs/heads/topic")
    (clone / ".git" / "go").touch()

    until(lambda: not old.rows("SELECT 1 FROM runs WHERE rested = 0"))
    assert old.rows("SELECT outcome, revision FROM runs") == [("succeeded", 1)] * 4
    assert [old.show("sent.txt", f"refs/gatekeeper/runs/R-{run}") for run in range(1, 5)] == ["once"] * 4
    assert [old.blockers(f"T-{ticket}") for ticket in range(1, 5)] == [["not-approved"]] * 4
