"""The hooks accept the move that the gate recorded, and nothing else."""

import subprocess
import sys

import pytest

from gatekeeper.store.upstream import recorded_import


@pytest.fixture
def unreviewed(world, forge):
    return world.tip(), world.commit({"new.txt": "new\n"})


def test_what_upstream_has_cannot_be_pushed_by_hand(world, forge):
    forge.land({"mate.txt": "mate\n"})
    world.refused("unreviewed", "HEAD:main", cwd=forge.mate)


def test_only_the_recorded_move_passes_and_only_once(world, forge, unreviewed):
    old, new = unreviewed
    further = world.commit({"more.txt": "more\n"})
    with world.open() as gate, recorded_import(gate, "main", old, new, str(forge.repo)):
        world.refused("unreviewed", f"{further}:refs/heads/main")
        world.accepted(f"{new}:refs/heads/main")
        gate.settle()
        world.gate_git("update-ref", "refs/heads/main", old)
        world.refused("unreviewed", f"{new}:refs/heads/main")


def test_a_record_is_void_once_the_address_has_changed(world, forge, unreviewed):
    with world.open() as gate, recorded_import(gate, "main", *unreviewed, str(forge.repo)):
        world.config_file.write_text(world.config_file.read_text().replace("forge.git", "other.git"))
        world.refused("unreviewed", "HEAD:main")


def test_a_record_is_void_once_its_pull_has_died(world, forge, unreviewed):
    script = (
        "import os, sys; from gatekeeper.store.gate import Gate\n"
        "from gatekeeper.store.upstream import recorded_import\n"
        "with recorded_import(Gate(sys.argv[1]), 'main', *sys.argv[2:]): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, world.gate, *unreviewed, forge.repo]).returncode == 9
    world.refused("unreviewed", "HEAD:main")


def test_a_record_never_permits_a_rewind(world, forge):
    first = world.tip()
    world.land({"a.txt": "a\n"})
    with world.open() as gate, recorded_import(gate, "main", world.tip(), first, str(forge.repo)):
        world.refused("non-fast-forward", "--force", f"{first}:refs/heads/main")


def test_the_update_hook_judges_an_import_by_itself(world, forge, unreviewed):
    (world.gate / "hooks" / "pre-receive").unlink()
    world.refused("unreviewed", "HEAD:main")
    with world.open() as gate, recorded_import(gate, "main", *unreviewed, str(forge.repo)):
        world.accepted("HEAD:main")
    assert world.json("audit")["clean"]


def test_in_pr_mode_nothing_lands_in_the_gate(world, pr_forge):
    name = world.ticket({"a.txt": "a\n"})
    world.refused("follows-upstream", "HEAD:main")
    world.approve(name)
    assert f"next: gatekeeper upstream publish {name}" in world.refused("follows-upstream", "HEAD:main").err
    for command in (("merge", name), ("ticket", "show", name), ("status",)):
        assert f"gatekeeper upstream publish {name}" in world.try_cli(*command).text, command
    assert world.state(name) == "open"
    world.start()
    world.commit({"b.txt": "b\n"})
    world.refused("unreviewed", "HEAD:main")
