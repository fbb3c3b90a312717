"""A gate on a small file system, in a mount namespace of the test's own."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from gatekeeper.clones.sizes import largest_clone
from gatekeeper.core.layout import Layout
from tests.support.programs import require
from tests.support.world import World


def fill(file):
    with open(file, "ab", buffering=0) as hog, suppress(OSError):
        while True:
            hog.write(os.urandom(1 << 16))


def story(disk):
    """Runs in the namespace. The hog takes all that is free again before each command."""
    world = World.create(disk / "world")
    hog, finished = (Path(world.json("ticket", "new", title)["clone"]) for title in ("Hog", "Finished"))
    world.write({"work.txt": "work\n"}, cwd=hog)
    world.write({"node_modules/big": bytes(2_000_000)}, cwd=finished)
    world.cli("ticket", "close", "T-2")
    said = {}
    for words in (["status"], ["ticket", "close", "T-1"], ["gc"]):
        fill(hog / "dump.bin")
        argv = [sys.executable, "-m", "gatekeeper", *words, "--json"]
        said[words[0]] = subprocess.run(argv, cwd=world.checkout, capture_output=True, text=True)
    said["left"] = [hog.exists(), finished.exists()]
    (hog / "dump.bin").unlink()
    said["work"] = world.show("work.txt", world.json("gc")["freed"][0]["saved"][0])
    said["warnings"] = world.json("status")["warnings"]
    said["reserve"] = (world.gate / "gatekeeper" / "reserve").stat().st_size
    return said


def test_status_close_and_gc_work_on_a_full_disk_and_name_the_clone(tmp_path, pytestconfig):
    script = 'mount -t tmpfs -o size=24m tmpfs "$1" && TMPDIR="$1" exec "$0" -m tests.test_full_disk "$1"'
    argv = [require("unshare"), "--mount", "--map-root-user", "sh", "-c", script, sys.executable, tmp_path]
    said = pickle.loads(
        subprocess.run(argv, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, check=True).stdout
    )
    for command in ("status", "ticket", "gc"):
        assert said[command].returncode == 0, said[command]
    status, closed, collected = (json.loads(said[command].stdout) for command in ("status", "ticket", "gc"))
    for warning in (status["warnings"][0], collected["warnings"][0]):
        assert warning["code"] == "disk-full"
        assert "auth.clones/T-1" in warning["message"]
    assert closed["state"] == "closed"
    assert "dump.bin" in said["ticket"].stderr
    assert "dump.bin" in collected["kept"][0]["reason"]
    assert (said["left"], said["work"], said["warnings"]) == ([True, False], "work", [])
    assert said["reserve"] == 1 << 20


def test_the_largest_ticket_counts_its_agents_homes_and_no_holes(tmp_path):
    layout = Layout(tmp_path / "gate.git")
    assert largest_clone(layout) is None
    sizes = {"T-1/a": 50_000, "T-2/a": 20_000, ".tickets/T-2/homes/agent/cache": 40_000}
    World(tmp_path).write({name: os.urandom(size) for name, size in sizes.items()}, cwd=layout.clones)
    with open(Path(layout.clones, "T-1/holes"), "wb") as file:
        file.truncate(10**9)
    largest = largest_clone(layout, seconds=200)
    assert (largest.ticket, largest.path, largest.bytes) == (
        "T-2",
        Path(layout.clones, ".tickets/T-2"),
        60_000,
    )
    assert largest_clone(layout, seconds=0).bytes == 0


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(story(Path(sys.argv[1]))))
