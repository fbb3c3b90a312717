import os
from pathlib import Path

from gatekeeper.store import jobs
from tests.support.world import World


def test_uninstall_keeps_all_work_and_leaves_the_bare_repository_that_was_there(tmp_path):
    world = World(tmp_path)
    world.checkout.mkdir()
    world.git("init", "-q", "--template=")
    world.commit({"a.txt": "a", ".gitignore": "*.key\n"})
    world.git("clone", "-q", "--bare", "--template=", ".", str(world.gate))
    world.gate_git("config", "receive.hideRefs", "refs/private")
    world.gate_git("branch", "unlanded/T-2")
    hooks = {"pre-receive": "#!/bin/sh\necho theirs >&2\n", "proc-receive": "#!/bin/sh\n", "helper": "x"}
    world.write(hooks, cwd=world.gate / "hooks")
    (world.gate / "hooks/pre-receive").chmod(0o755)
    settings = world.gate_git("config", "--local", "--list")
    world.cli("install", world.gate, "--from", world.checkout)

    world.land({"b.txt": "landed"})
    world.ticket({"c.txt": "in review"})
    world.cli("ticket", "close", world.ticket({"d.txt": "closed"}))
    clone = Path(world.json("ticket", "new", "Half done")["clone"])
    world.write({"e.txt": "unsubmitted", "my.key": "ignored"}, cwd=clone)

    refs = world.refs()
    planned = world.json("uninstall")
    assert "uninstall --yes" in world.cli("uninstall").text
    assert (planned["done"], world.refs()) == (False, refs)
    world.fails("agent-cannot-review", "uninstall", "--yes", actor="agent:sh")
    with world.open() as gate, jobs.in_foreground(gate, [2], jobs.CHECK):
        world.fails("in-use", "uninstall", "--yes")
    world.commit({"f.txt": "unreviewed"})
    assert world.push("-f", "HEAD:main").status != 0

    assert world.json("uninstall", "--yes") == {**planned, "done": True}
    assert planned["branches"] == ["unlanded/T-2-2", "unlanded/T-3", "unlanded/T-4-unsubmitted"]
    kept = [world.show(*each) for each in zip(("c.txt", "d.txt", "e.txt"), planned["branches"], strict=True)]
    assert kept == ["in review", "closed", "unsubmitted"]
    assert (clone / "my.key").exists()
    assert Path(planned["records"], "gate.db").exists()
    assert {path.name: path.read_text() for path in (world.gate / "hooks").iterdir()} == hooks
    assert not {"gatekeeper", "hooks.foreign"} & set(os.listdir(world.gate))
    assert world.gate_git("config", "--local", "--list") == settings
    assert "theirs" in world.accepted("-f", "HEAD:main").err
    world.gate_git("fsck", "--strict")

    world.cli("install", world.gate)
    assert world.json("ticket", "new", "Again")["id"] == "T-5"


def test_an_uninstall_that_fails_leaves_the_gate_on_and_can_be_repeated(world):
    world.ticket({"a.txt": "a"})
    with open(world.gate / "hooks/update", "a") as hook:
        hook.write("# mine\n")
    world.gate_git("branch", "unlanded/T-1/in-the-way")
    assert world.try_cli("uninstall", "--yes").status == 1
    world.refused("not-approved", "HEAD:main")
    assert world.json("queue")["paused"] is None
    world.gate_git("branch", "-D", "unlanded/T-1/in-the-way")
    removal = world.json("uninstall", "--yes")
    assert removal["branches"] == ["unlanded/T-1"]
    assert [each["code"] for each in removal["warnings"]] == ["hook-set-aside"]
    assert Path(removal["records"], "set-aside/update").read_text().endswith("# mine\n")
    world.accepted("HEAD:main")
