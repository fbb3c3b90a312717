import shutil
import subprocess
import sys
from itertools import count

import pytest

from gatekeeper.core.clock import now
from gatekeeper.core.liveness import process_token
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import insert_run
from gatekeeper.store.sessions import insert_session
from gatekeeper.upkeep.backup import back_up
from tests.support.world import World


def restore(backup, root):
    """As the manual says, and with a new checkout."""
    world = World(root)
    shutil.copytree(backup, world.gate, symlinks=True)
    world.git("clone", "-q", "--origin=gate", str(world.gate), str(world.checkout), cwd=root)
    world.cli("doctor", "--fix")
    return world


def landed_files(gate):
    """By the database, and by the branch."""
    merged = gate.db.execute("SELECT title FROM tickets WHERE state = 'merged'")
    files = gate.git.text("ls-tree", "--name-only", "main").split()
    return {title for (title,) in merged}, {name for name in files if name.startswith("file-")}


def test_backups_during_landings_are_consistent_and_can_land_tickets(world, tmp_path):
    names = [world.ticket({f"file-{number}": "x\n"}, f"file-{number}") for number in range(6)]
    for name in names:
        world.approve(name)
    merge = [sys.executable, "-m", "gatekeeper", "--gate", str(world.gate), "merge"]
    mergers = [
        subprocess.Popen([*merge, *part], stdout=subprocess.DEVNULL) for part in (names[:3], names[3:5])
    ]
    backups = {}
    with world.open() as gate:
        for number in count():
            backup = back_up(gate, tmp_path / "backups" / str(number))
            backups[backup.branches["main"]] = backup.path
            if all(merger.poll() is not None for merger in mergers):
                break
    assert [merger.returncode for merger in mergers] == [0, 0]
    for path in backups.values():
        assert world.json("--gate", path, "audit")["clean"]
        with Gate(path) as copy:
            recorded, present = landed_files(copy)
        assert recorded == present

    shutil.rmtree(world.root)
    restored = restore(list(backups.values())[len(backups) // 2], tmp_path / "elsewhere")
    restored.gate_git("fsck", "--strict")
    restored.cli("merge", *names)
    restored.land({"new.txt": "new\n"})
    restored.commit({"unreviewed.txt": "x\n"})
    restored.refused("unreviewed", "HEAD:main")
    assert restored.json("audit")["clean"]


@pytest.mark.parametrize(("hook", "state"), [("update", "open"), ("post-receive", "merged")])
def test_a_backup_in_the_middle_of_a_push(world, tmp_path, hook, state):
    name = world.ticket({"a.txt": "a\n"})
    world.approve(name)
    script = f"#!/bin/sh\n'{sys.executable}' -m gatekeeper --gate . backup '{tmp_path}/backup'\n"
    world.write({f"hooks.foreign/{hook}": script}, cwd=world.gate)
    (world.gate / "hooks.foreign" / hook).chmod(0o755)
    world.accepted("HEAD:main")
    (tmp_path / "backup" / "hooks.foreign" / hook).unlink()
    restored = restore(tmp_path / "backup", tmp_path / "elsewhere")
    assert restored.state(name) == state
    restored.cli("merge", name)
    assert restored.json("audit")["clean"]


def test_work_in_clones_is_saved_or_named(world, tmp_path):
    for _ in range(2):
        world.write({"draft.txt": "draft\n"}, cwd=world.json("ticket", "new", "Work")["clone"])
    with world.open() as gate:
        session = insert_session(gate, 2, "work", "a", pinned=False)
        running = {"process": process_token(), "started_at": now()}
        insert_run(gate, root=None, session=session, ticket=2, actor="dev", agent="a", **running)
    refs = world.refs()
    backup = world.json("backup", tmp_path / "backup")
    assert world.refs() == refs
    assert list(backup["not_saved"]) == ["T-2"]
    restored = restore(tmp_path / "backup", tmp_path / "elsewhere")
    assert restored.show("draft.txt", at=backup["saved"]["T-1"]) == "draft"
    assert "run-active" in world.blockers("T-2")
    assert "run-active" not in restored.blockers("T-2")


def test_a_backup_overwrites_nothing_and_leaves_no_half_copy(world, tmp_path):
    for place in (world.checkout, world.checkout / "README.md", world.gate / "copy"):
        world.fails("bad-destination", "backup", place)
    world.fails("backup-failed", "backup", world.checkout / "README.md" / "copy")
    world.land({"a.txt": "a\n"})
    blob = world.gate_git("rev-parse", "main:a.txt")
    (world.gate / "objects" / blob[:2] / blob[2:]).unlink()
    world.fails("git-failed", "backup", tmp_path / "backups" / "damaged")
    assert list((tmp_path / "backups").iterdir()) == []
