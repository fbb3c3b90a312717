import pytest

from tests.support.world import LINES


def land_revert(world, name):
    world.approve(name, "--merge", "--accept=undoes-landed")
    assert world.state(name) == "merged"


@pytest.mark.parametrize("strategy", ["squash", "merge"])
def test_a_revert_goes_through_the_gate_and_keeps_later_work(world, strategy):
    world.configure(merge__strategy=strategy)
    name = world.ticket({"a.txt": "a\n"}, "Add a")
    world.commit({"lines.txt": LINES.replace("line 1\n", "first\n")})
    world.submit(name)
    world.approve(name, "--merge")
    world.land({"lines.txt": LINES.replace("line 1\n", "first\n").replace("line 30\n", "last\n")})
    tip = world.tip()

    view = world.json("revert", name, "-m", "It breaks things")
    assert (view["id"], view["title"], world.tip()) == ("T-3", "Revert T-1: Add a", tip)
    assert "It breaks things" in view["body"]
    assert "Already open as T-3" in world.cli("revert", name).out
    world.fails("not-approved", "merge", "T-3")
    land_revert(world, "T-3")
    assert world.show("lines.txt") == LINES.replace("line 30\n", "last")
    assert "a.txt" not in world.gate_git("ls-tree", "main")
    world.fails("empty", "revert", name)
    assert world.json("audit")["clean"]


def test_a_revert_that_conflicts_is_resolved_like_any_ticket(world):
    name = world.land({"README.md": "# Second\n", "a.txt": "a\n"})
    world.land({"README.md": "# Third\n"})
    assert "gatekeeper ticket update T-3" in world.cli("revert", name).out
    world.try_cli("ticket", "update", "T-3")
    world.write({"README.md": "# Resolved\n"}, cwd=world.json("ticket", "show", "T-3")["clone"])
    flags = world.json("submit", "T-3")["revisions"][-1]["flags"]
    world.approve("T-3", "--merge", *(f"--accept={flag['code']}" for flag in flags))
    assert world.gate_git("ls-tree", "--name-only", "main").split() == ["README.md", "lines.txt"]
    assert world.show("README.md") == "# Resolved"


def test_only_landed_work_can_be_reverted(world):
    world.fails("not-landed", "revert", world.ticket({"a.txt": "a\n"}))
    world.fails("no-ticket", "ticket", "show", "T-2")
