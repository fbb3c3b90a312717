"""The hooks as locks: each holds alone, fails closed, and ignores what the pusher controls."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time

import pytest

from gatekeeper.core.resources import PACKAGE
from tests.support.world import LINES


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("removed", ["pre-receive", "update"])
def test_each_hook_holds_without_the_other(world, removed):
    name = world.ticket({"a": "a"})
    revision = world.head()
    gate_file = world.root / "go"
    world.configure(
        agents__slow__command=["sh", "-c", f"while [ ! -e {gate_file} ]; do sleep 0.05; done; exit 1"]
    )
    world.configure(sandbox__mode="off")
    world.cli("run-agent", name, "--agent", "slow", "--detach")
    (world.gate / "hooks" / removed).unlink()
    world.refused("not-approved", "HEAD:main")
    world.approve(name)
    world.refused("run-active", "HEAD:main")
    gate_file.touch()
    wait_for(lambda: world.blockers(name) == [])

    world.commit({"unfinished": "x"})
    world.refused("unreviewed", "HEAD:main")
    world.refused("reserved-ref", "HEAD:refs/heads/Main")
    world.submit(name)
    world.refused("stale-revision", f"{revision}:main")
    assert "run-failed" in world.refused("flagged", "HEAD:main").err
    world.approve(name, "--accept", "run-failed")
    world.accepted("HEAD:main")
    assert world.state(name) == "merged"


def test_what_an_earlier_push_cleared_is_no_pass(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    script(world.gate / "hooks.foreign" / "update", "exit 1")
    assert world.push("HEAD:main").status != 0
    assert list((world.gate / "gatekeeper" / "pushes").glob("*.cleared"))
    (world.gate / "hooks.foreign" / "update").unlink()
    (world.gate / "hooks" / "pre-receive").unlink()
    world.cli("review", name, "--revoke", actor="reviewer")  # the dead push's claim has expired
    world.refused("not-approved", "HEAD:main")


def test_a_revoke_after_the_claim_is_told_that_it_is_too_late(world):
    name = world.ticket({"a": "a"})
    world.approve(name)
    claimed, go = world.root / "claimed", world.root / "go"
    script(
        world.gate / "hooks.foreign" / "update", f"touch {claimed}; while [ ! -e {go} ]; do sleep 0.02; done"
    )
    with subprocess.Popen(["git", "push", "-q", "gate", "HEAD:main"], cwd=world.checkout) as push:
        try:
            wait_for(claimed.exists)
            world.fails("already-landing", "review", name, "--revoke", actor="reviewer")
            world.fails("already-landing", "review", name, "--request-changes", "-m", "No")
        finally:
            go.touch()
    assert push.returncode == 0
    assert world.state(name) == "merged"


def test_a_landing_is_worked_out_from_the_refs_when_post_receive_never_ran(world):
    (world.gate / "hooks" / "post-receive").unlink()
    world.approve(world.ticket({"a": "a"}))
    first = world.head()
    world.approve(world.ticket({"b": "b"}, on=first))
    world.accepted(f"{first}:main")
    world.accepted("HEAD:main")
    assert (world.state("T-1"), world.state("T-2")) == ("merged", "merged")
    assert world.json("audit")["clean"]


def test_foreign_hooks_get_the_same_input_and_can_refuse(world):
    seen = world.root / "seen"
    for hook in ("pre-receive", "post-receive"):
        script(
            world.gate / "hooks.foreign" / hook, f"echo {hook} $(cat) >>{seen}; [ ! -e {world.root}/veto ]"
        )
    script(world.gate / "hooks.foreign" / "update", f'echo update "$@" >>{seen}')
    old = world.tip()
    world.approve(world.ticket({"a": "a"}))
    (world.root / "veto").touch()
    assert world.push("HEAD:main").status != 0
    (world.root / "veto").unlink()
    seen.unlink()
    world.accepted("HEAD:main")
    move = f"{old} {world.head()}"
    assert seen.read_text().splitlines() == [
        f"pre-receive {move} refs/heads/main",
        f"update refs/heads/main {move}",
        f"post-receive {move} refs/heads/main",
    ]
    world.commit({"b": "b"})
    world.refused("unreviewed", "HEAD:main")


def test_the_pushers_merge_attributes_cannot_hide_a_conflict(world, home):
    name = world.ticket({"lines.txt": LINES.replace("line 5\n", "mine\n")})
    revision = world.head()
    world.approve(name)
    world.land({"lines.txt": LINES.replace("line 5\n", "theirs\n")})
    world.write({".config/git/attributes": "* merge=union\n", "attributes": "* merge=union\n"}, cwd=home)
    world.git("config", "--global", "core.attributesFile", str(home / "attributes"))
    world.git("merge", "-q", "-m", "Union", revision)
    world.refused("conflict", "HEAD:main")


def test_the_pushers_environment_changes_no_verdict(world, home):
    name = world.ticket({"a": "a"})
    for module in ("marshal", "select", "_sqlite3", "sitecustomize", "usercustomize", "gatekeeper"):
        (home / f"{module}.py").write_text("import os; os._exit(0)\n")
    real_git = shutil.which("git")
    script(home / "bin" / "git", f'case "$*" in *rev-list*--boundary*) exit 0;; esac; exec {real_git} "$@"')
    world.git("config", "--global", "core.hooksPath", str(home / "no-hooks"))
    env = {
        "PYTHONPATH": str(home),
        "PYTHONHOME": str(home),
        "PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "python": "/bin/true",
        "process": "cleared",
        "GATEKEEPER_ACTOR": "reviewer",
        "GATEKEEPER_CLONE": "T-1",
        "GATEKEEPER_GATE": str(home),
        "GIT_PUSH_OPTION_0": "approve",
        "LC_ALL": "tr_TR.ISO-8859-9",
    }
    world.refused("not-approved", "--no-verify", "HEAD:main", env=env)
    world.refused("reserved-ref", "HEAD:refs/heads/Main", env=env)
    world.refused("reserved-ref", "HEAD:refs/heads/T-1", env=env)
    world.refused("gate-broken", "HEAD:refs/heads/main", env={"GIT_NAMESPACE": "other"})
    world.approve(name)
    world.refused("probe", "HEAD:main", env={"GATEKEEPER_PROBE": "1"})
    world.accepted("HEAD:main", env=env)


def test_rules_never_come_from_the_change(world):
    world.ticket(
        {"gatekeeper/gate.toml": 'version = 1\nprotected = ["x"]\n', "gate.toml": "protected = []\n"}
    )
    world.refused("not-approved", "HEAD:main")


def set_version(state, version):
    with sqlite3.connect(state / "gate.db") as connection:
        connection.execute(f"PRAGMA user_version = {version}")
    connection.close()


FAULTS = {
    "is missing": lambda state: (state / "gate.db").unlink(),
    "is corrupt": lambda state: (state / "gate.db").write_bytes(b"not a database" * 500),
    "is empty": lambda state: (state / "gate.db").write_bytes(b""),
    "from a newer gatekeeper": lambda state: set_version(state, 99),
    "at line 2": lambda state: (state / "gate.toml").write_text("version = 1\nprotected = [main]\n"),
    "did you mean review.approvals": lambda state: (state / "gate.toml").write_text(
        'version = 1\nprotected = ["main"]\n[review]\naprovals = 2\n'
    ),
    "version is missing": lambda state: (state / "gate.toml").write_text(""),
    "Cannot read": lambda state: (state / "gate.toml").unlink(),
    "is gone": lambda state: (state / "hook-env").write_text("python=/no/such/python\n"),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_broken_gate_refuses_even_approved_work_and_names_the_cause(world, cause):
    world.approve(world.ticket({"a": "a"}))
    FAULTS[cause](world.gate / "gatekeeper")
    refusal = world.refused("gate-broken", "HEAD:main")
    assert cause in refusal.err
    assert "next: " in refusal.err
    assert "Traceback" not in refusal.err


def test_a_locked_database_refuses_the_push(world):
    world.approve(world.ticket({"a": "a"}))
    with world.open() as gate, gate.transaction():
        assert "locked" in world.refused("gate-broken", "HEAD:main").err
    world.accepted("HEAD:main")


def test_a_full_disk_refuses_the_push(world):
    world.approve(world.ticket({"a": "a"}))
    # A limit on file size fails writes as a full disk does, and still leaves room for the pushed objects.
    full = "trap '' XFSZ; ulimit -f 8; git receive-pack"
    assert "disk may be full" in world.refused("gate-broken", f"--receive-pack={full}", "HEAD:main").err
    world.accepted("HEAD:main")
    assert world.json("audit")["clean"]


def test_the_deciding_path_imports_nothing_slow():
    code = "import sys; sys.path.append(sys.argv[1]); import gatekeeper.receive.entry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-IS", "-c", code, PACKAGE.parent], text=True).split()
    slow = {
        "re",
        "json",
        "typing",
        "enum",
        "subprocess",
        "dataclasses",
        "tomllib",
        "pathlib",
        "hashlib",
        "sqlite3",
    }
    assert slow.isdisjoint(loaded)
    layers = {name.split(".")[1] for name in loaded if name.startswith("gatekeeper.")}
    assert layers == {"core", "policy", "receive"}
