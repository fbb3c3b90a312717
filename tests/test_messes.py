"""What one ticket leaves in its clone is saved or refused by name, and costs no other ticket anything."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gatekeeper.clones import shielded
from gatekeeper.clones.workspace import agent_data
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.tickets import get_ticket
from tests.support.messes import nest, plain_user_cli
from tests.support.runs import until


@pytest.fixture
def clone(world):
    clone = Path(world.json("ticket", "new", "Work")["clone"])
    world.write({"a.txt": "a\n", "x/y/b.txt": "b\n"}, cwd=clone)
    yield clone
    remove_tree(clone.parent)  # pytest's own removal is not up to it


@pytest.mark.parametrize(
    ("name", "mode", "tracked", "sandbox"),
    [
        ("x", 0, False, "off"),
        ("x", 0, False, "required"),
        ("x", 0, True, "off"),
        ("x", 0o400, False, "off"),
        ("x/y", 0o100, True, "off"),
        ("x/y/b.txt", 0, False, "off"),
        ("x/y/b.txt", 0, True, "off"),
        ("x/.gitignore", 0, False, "off"),
    ],
)
def test_what_may_not_be_read_is_refused_by_name(world, clone, name, mode, tracked, sandbox):
    world.configure(sandbox__mode=sandbox)
    if tracked:
        world.commit({}, cwd=clone)
    world.write({"x/y/b.txt": "newer\n", "x/.gitignore": "*.tmp\n"}, cwd=clone)
    (clone / name).chmod(mode)
    refs = world.refs()
    refused = plain_user_cli(world, "submit", "T-1")
    assert (refused.status, world.refs()) == (1, refs)
    assert "[unreadable-work]" in refused.err
    assert refused.err.endswith(f"{clone / name}\n")
    world.obey(refused.err)
    world.cli("submit", "T-1")
    assert world.show("x/y/b.txt", "refs/gatekeeper/tickets/T-1/1") == "newer"


def test_gc_keeps_a_clone_with_a_closed_folder_unless_git_ignores_it(world, clone):
    world.write({"node_modules/closed/file": "", ".gitignore": "lib/\n", "lib/api.js": "api"}, cwd=clone)
    for name in ("x", "node_modules/closed", "lib"):
        (clone / name).chmod(0)
    assert "[unreadable-work]" in plain_user_cli(world, "ticket", "close", "T-1").err
    (kept,) = json.loads(plain_user_cli(world, "gc", "--json").out)["kept"]
    assert str(clone / "x") in kept["reason"]
    (clone / "x").chmod(0o700)
    freed = json.loads(plain_user_cli(world, "gc", "--json").out)["freed"]
    assert (world.show("x/y/b.txt", freed[0]["saved"][0]), clone.exists()) == ("b", False)
    assert Path(freed[0]["ignored_in"], "1/lib/api.js").read_text() == "api"


def test_folders_too_deep_for_git_are_refused_and_others_go_on(world, clone, tmp_path):
    nest(clone / "x")
    refused = world.fails("unreadable-work", "submit", "T-1")
    assert "x/deep/deep" in refused.err
    assert len(refused.err) < 1000
    assert list(world.json("backup", tmp_path / "backup.git")["not_saved"]) == ["T-1"]
    world.fails("unreadable-work", "ticket", "close", "T-1")
    other = world.json("ticket", "new", "Other")
    world.write({"c.txt": "c\n"}, cwd=other["clone"])
    world.cli("submit", "T-2")
    world.approve("T-2", "--merge")
    result = world.json("gc")
    assert [item["ticket"] for item in result["kept"]] == ["T-1"]
    assert {item["ticket"] for item in result["freed"]} == {"T-2"}
    world.cli("doctor")


def test_deep_folders_that_git_can_take_are_saved_and_all_others_are_freed(world, clone):
    with world.open() as gate:
        homes = agent_data(gate, get_ticket(gate, "T-1"))
    world.write({".gitignore": "lib/\n", "lib/x": "", "node_modules/x": ""}, cwd=clone)
    world.write({"agent/x": ""}, cwd=homes)
    nest(clone / "x", name="d")
    for folder in (homes, clone / "node_modules", clone / "lib", clone / ".git"):
        nest(folder)
    nest(clone / ".git" / "refs", name="d", file=None)
    world.cli("submit", "T-1")
    assert "bottom" in world.cli("review", "T-1").out
    world.cli("ticket", "close", "T-1")
    assert world.json("gc")["kept"] == []
    assert not clone.exists()
    assert not homes.exists()
    assert (clone.parent / ".kept/T-1/1/lib/deep/deep").is_dir()


@pytest.mark.parametrize(
    ("name", "sandbox"),
    [
        ("x/.gitignore", "required"),
        ("x/.gitignore", "off"),
        ("x/.gitattributes", "off"),
        (".git/refs/heads/T-1", "off"),
    ],
)
def test_a_pipe_that_git_would_wait_for_is_named(world, clone, name, sandbox):
    world.configure(sandbox__mode=sandbox)
    (clone / name).unlink(missing_ok=True)
    os.mkfifo(clone / name)
    refs = world.refs()
    refused = world.fails("clone-stuck", "submit", "T-1")
    assert world.refs() == refs
    world.obey(refused.err)
    world.cli("submit", "T-1") if name.startswith("x") else world.cli("status")
    assert (not os.path.lexists(clone / name), (clone / "x/y/b.txt").read_text()) == (True, "b\n")


@pytest.mark.parametrize("name", ["index", "config", "HEAD"])
def test_a_pipe_in_place_of_one_of_gits_own_files_is_named(world, clone, name):
    (clone / ".git" / name).unlink()
    os.mkfifo(clone / ".git" / name)
    assert f".git/{name}" in world.fails("broken-clone", "submit", "T-1").err


def test_git_is_ended_at_the_deadline_whatever_it_waits_for(world, clone, monkeypatch):
    os.mkfifo(clone / "x" / ".gitignore")
    with world.open() as gate, shielded.shielded(clone, gate.config.sandbox, gate.layout) as git:
        monkeypatch.setattr(shielded, "_SLOW_SECONDS", 3600)
        monkeypatch.setattr(shielded, "STEP_SECONDS", 0.5)
        with pytest.raises(shielded.GateError) as caught:
            git.run("ls-files", "--others", "--exclude-standard")
    assert caught.value.code == "clone-stuck"
    assert not list((world.gate / "gatekeeper" / "processes").iterdir())


def test_a_clone_that_is_waited_for_holds_up_no_other_ticket(world, clone):
    world.cli("submit", "T-1")
    other = world.ticket({"c.txt": "c\n"})
    world.land({"d.txt": "d\n"})
    with ThreadPoolExecutor(1) as pool, world.open() as gate, gate.lock("desk-T-1"):
        waiting = pool.submit(plain_user_cli, world, "ticket", "update", "T-1")
        until(lambda: "tickets/T-1/2" in world.refs())
        world.cli("ticket", "update", other)
        world.approve(other, "--merge")
        world.cli("status")
        world.cli("gc")
        assert not waiting.done()
    assert waiting.result().status == 0
