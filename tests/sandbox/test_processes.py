import os
import signal
import subprocess
import sys

import pytest

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.layout import Layout
from gatekeeper.sandbox.confinement import Confinement, shell_command
from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.trees import identify
from tests.support.programs import require
from tests.support.runs import until
from tests.support.sandbox import nap, running

OWNER = """
import sys, time
from pathlib import Path
from tests.sandbox.test_processes import confine, family
confine(Path(sys.argv[1]), sys.argv[2]).spawn(family(sys.argv[3] + "0"))
time.sleep(300)
"""


@pytest.fixture(params=["required", "off"])
def mode(request):
    require("bwrap")
    return request.param


def confine(root, mode, ticket=1):
    (root / "work").mkdir(exist_ok=True)
    spec = SandboxSpec(work=root / "work", home=root / "home", ticket=ticket)
    return Confinement(spec, SandboxConfig(mode=mode), Layout(root / "gate.git"))


def family(length):
    """A child, an orphan in a session of its own, and a child with no environment."""
    return shell_command(f"sleep {length} & (setsid sleep {length} &); env -i sleep {length} & wait")


def sleepers(length):
    return [each for each in running(length) if each.info["cmdline"][0] == "sleep"]


def test_the_whole_tree_ends_and_other_tickets_go_on(tmp_path, mode):
    mine, theirs = nap(), nap()
    registry = confine(tmp_path, mode).registry
    with confine(tmp_path, mode).spawn(family(mine)), confine(tmp_path, mode, 2).spawn(family(theirs)):
        until(lambda: len(sleepers(mine)) == len(sleepers(theirs)) == 3)
        assert registry.sweep() == 0
        assert registry.release(1) >= 4
        assert (len(sleepers(mine)), len(sleepers(theirs))) == (0, 3)
    assert (sleepers(theirs), registry.entries()) == ([], [])


def test_what_a_finished_program_left_is_ended(tmp_path, mode):
    length = nap()
    script = f"setsid sleep {length} >/dev/null 2>&1 & read -r go"
    with confine(tmp_path, mode).spawn(shell_command(script), stdin=subprocess.PIPE) as process:
        until(lambda: sleepers(length))
        process.communicate(b"go\n")
        assert process.returncode == 0
    until(lambda: not running(length))


def test_a_program_gets_time_to_end_by_itself(tmp_path, mode):
    script = "trap 'echo tidied; exit' TERM; echo up; while :; do sleep 0.05; done"
    with confine(tmp_path, mode).spawn(shell_command(script), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill_tree(grace=60)
        assert process.stdout.read() == b"tidied\n"


def test_a_killed_owners_processes_are_swept(tmp_path, mode, pytestconfig):
    length, registry = nap(), Registry(Layout(tmp_path / "gate.git"))
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, tmp_path, mode, length], cwd=pytestconfig.rootpath
    ) as owner:
        until(lambda: len(sleepers(length + "0")) == 3)
        os.kill(owner.pid, signal.SIGKILL)
    if mode == "off":
        assert len(sleepers(length + "0")) == 3
    registry.sweep()
    until(lambda: not sleepers(length + "0"))
    assert registry.entries() == []


def test_only_a_matching_pid_start_time_and_executable_is_killed(tmp_path):
    registry = Registry(Layout(tmp_path / "gate.git"))
    with subprocess.Popen(["sleep", nap()]) as stranger:
        real = identify(stranger.pid)
        for recorded in (real._replace(started="earlier"), real._replace(executable="/bin/other"), real):
            assert stranger.poll() is None
            registry.save(Entry(ticket=1, purpose="agent", owner="0-gone", processes=[recorded]))
            registry.sweep()
        assert stranger.wait(60) == -signal.SIGKILL


def test_a_damaged_record_is_cleared(tmp_path):
    registry = Registry(Layout(tmp_path / "gate.git"))
    registry.folder.mkdir(parents=True)
    (registry.folder / "abc.json").write_text('{"ticket"')
    assert (registry.sweep(), registry.entries()) == (0, [])
