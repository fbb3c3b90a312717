import os
import select
import subprocess
import sys

import pytest

from tests.support.programs import require
from tests.support.runs import until
from tests.support.sandbox import nap, running


def shell(world, *words):
    require("bwrap")
    return [sys.executable, "-m", "gatekeeper", "--gate", str(world.gate), "shell", "T-1", *words]


def test_a_command_runs_confined_even_when_set_up_fails(world):
    world.cli("ticket", "new", "Some work")
    world.configure(runner__setup="exit 4")
    script = f"cat > typed; test -e '{world.config_file}' || exit 7"
    done = subprocess.run(shell(world, "--", "sh", "-c", script), input=b"hello", capture_output=True)
    assert done.returncode == 7 and b"runner.setup exited with 4" in done.stderr
    world.cli("submit", "T-1")
    assert world.show("typed", "refs/gatekeeper/tickets/T-1/1") == "hello"


def test_ctrl_c_in_an_interactive_shell_ends_only_its_command(world, monkeypatch):
    world.cli("ticket", "new", "Some work")
    monkeypatch.setenv("SHELL", require("bash"))
    ours, theirs = os.openpty()
    screen, length = bytearray(), nap()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 4096))
        return text in screen

    with subprocess.Popen(shell(world), stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            until(lambda: shows(f"gatekeeper --gate {world.gate} submit T-1".encode()))
            os.write(ours, f"sleep {length}\n".encode())
            until(lambda: running(length))
            os.write(ours, b"\x03")
            until(lambda: not running(length))
            os.write(ours, b"echo $((6 * 7))-$GATEKEEPER_TICKET; exit 5\n")
            until(lambda: shows(b"42-T-1"))
            assert process.wait(60) == 5
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert b"job control" not in screen


@pytest.mark.parametrize("push", [(), ("gate", "HEAD")])
def test_after_a_shell_an_ordinary_push_from_the_clone_adds_a_revision(world, push):
    clone = world.json("ticket", "new", "Some work")["clone"]
    world.cli("shell", "T-1", "--", "git", "config", "remote.origin.push", "HEAD:refs/heads/elsewhere")
    made = world.commit({"a": "x"}, cwd=clone)
    world.git("push", *push, cwd=clone)
    assert [each["commit"] for each in world.json("ticket", "show", "T-1")["revisions"]] == [made]
