"""What a killed process leaves behind, put there by hand."""

import os
import subprocess
import time
from unittest import mock

import pytest

from gatekeeper.clones import repository
from gatekeeper.core import git_locks
from tests.faults.scenarios import OURS, THEIRS, clone_of, land


def leave(git_dir, *names):
    for name in names:
        (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / name).touch()
        os.utime(git_dir / name, (time.time() - 60,) * 2)


def test_locks_in_the_gate_and_the_clone_stop_no_command(world):
    world.cli("ticket", "new", "Work")
    world.write({"a.txt": "a"}, cwd=clone_of(world))
    leave(clone_of(world) / ".git", "index.lock", "HEAD.lock", "refs/heads/T-1.lock")
    leave(world.gate, "packed-refs.lock", "packed-refs.new", "refs/gatekeeper/tickets/T-1/1.lock")
    world.cli("submit", "T-1")
    world.git("commit", "--allow-empty", "-m", "The user's own git works too", cwd=clone_of(world))
    leave(world.gate, "config.lock")
    world.configure(limits__pack_size=12_345_678)
    leave(world.gate, "HEAD.lock", "refs/heads/main.lock")
    land(world, "T-1")
    assert world.show("a.txt") == "a"


def test_a_lock_stays_for_as_long_as_its_git_lives(world, monkeypatch):
    monkeypatch.setattr(git_locks, "_STALE_SECONDS", 0)
    monkeypatch.setattr(git_locks, "_PATIENCE_SECONDS", 0)
    lock = world.gate / "refs" / "heads" / "held.lock"
    command = ["git", "--git-dir", world.gate, "update-ref", "--stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as git:
        git.stdin.write(f"start\ncreate refs/heads/held {world.tip()}\nprepare\n".encode())
        assert [git.stdout.readline(), git.stdout.readline()] == [b"start: ok\n", b"prepare: ok\n"]
        assert git_locks.clear_stale_locks(str(world.gate)) == []
        git.kill()
    assert git_locks.clear_stale_locks(str(world.gate)) == [str(lock)]


def test_a_ref_without_its_row_is_no_revision(world):
    world.commit({"unfinished.txt": "never submitted"})
    world.gate_git("fetch", "-q", str(world.checkout), "HEAD:refs/gatekeeper/tickets/T-1/1")
    world.refused("unreviewed", "HEAD:main")
    world.land({"a.txt": "a"})
    assert world.gate_git("rev-parse", "refs/gatekeeper/tickets/T-1/1") == world.tip()


@pytest.fixture
def behind(world):
    """T-1's clone holds a draft, and main has moved."""
    world.cli("ticket", "new", "Ours")
    world.write({"lines.txt": OURS}, cwd=clone_of(world))
    world.cli("submit", "T-1")
    world.write({"draft.txt": "draft"}, cwd=clone_of(world))
    world.land({"lines.txt": THEIRS})
    return world


def test_ctrl_c_in_the_middle_of_an_update_puts_the_clone_back(behind):
    head = behind.head(clone_of(behind))
    with mock.patch.object(repository, "apply_change", side_effect=KeyboardInterrupt):
        assert behind.try_cli("ticket", "update", "T-1").status == 130
    assert (behind.head(clone_of(behind)), (clone_of(behind) / "draft.txt").read_text()) == (head, "draft")
    behind.cli("ticket", "update", "T-1")
    assert "theirs" in (clone_of(behind) / "lines.txt").read_text()
    assert (clone_of(behind) / "draft.txt").read_text() == "draft"


def test_a_half_moved_clone_is_not_submitted_and_later_edits_are_kept(behind):
    clone = clone_of(behind)
    killed = mock.patch("gatekeeper.clones.undo.undo_unfinished_move")  # so it cannot tidy up
    with killed, mock.patch.object(repository, "apply_change", side_effect=KeyboardInterrupt):
        behind.try_cli("ticket", "update", "T-1")
    assert not (clone / "draft.txt").exists()
    behind.write({"later.txt": "later"}, cwd=clone)

    said = behind.fails("clone-restored", "submit", "T-1").err
    subprocess.run(said.partition("fetches: ")[2].partition("\n")[0], shell=True, check=True)
    assert behind.git("show", "FETCH_HEAD:later.txt", cwd=clone) == "later"
    revision = behind.json("submit", "T-1")["revisions"][-1]["commit"]
    assert behind.show("draft.txt", revision) == "draft" and "theirs" in behind.show("lines.txt", revision)
