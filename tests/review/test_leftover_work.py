"""Work in a ticket's clone that the reviewed revision does not hold."""

import pytest

from gatekeeper.clones.workspace import prepare_clone, reset_clone
from gatekeeper.store.tickets import get_ticket


@pytest.fixture
def clone(world):
    clone = world.json("ticket", "new", "Work")["clone"]
    world.write({"a": "one\n"}, clone)
    world.cli("submit", "T-1")
    return clone


def test_a_clone_with_nothing_more_gives_no_warning(world, clone):
    assert world.json("review", "T-1")["warnings"] == []
    assert world.json("review", "T-1", "--approve", "--merge")["results"][0]["warnings"] == []


def test_review_and_merge_warn_and_the_work_can_still_land(world, clone):
    world.commit({"a": "one\ntwo\n"}, "Add two", cwd=clone)
    assert "holds work that no revision has" in world.cli("review", "T-1").out
    assert "holds work that did not land" in world.cli("review", "T-1", "--approve", "--merge").err
    assert ":refs/for/main" in world.try_git("push", cwd=clone).err

    world.obey("next: " + world.fails("ticket-merged", "submit", "T-1").err.partition("run: ")[2])
    world.cli("ticket", "update", "T-2")
    world.cli("review", "T-2", "--approve", "--merge")
    assert world.show("a") == "one\ntwo"


def test_work_that_gc_saved_is_named_when_the_ticket_is_reopened(world, clone):
    world.write({"b": "b"}, clone)
    world.cli("ticket", "close", "T-1")
    world.cli("gc")
    world.obey("next: git fetch" + world.cli("ticket", "reopen", "T-1").err.partition("git fetch")[2])
    assert world.git("show", "FETCH_HEAD:b") == "b"
    assert "saved work: refs/gatekeeper/saved/T-1/" in world.cli("ticket", "show", "T-1").out


def test_an_approval_and_the_ticket_warn_of_a_stash(world, clone):
    world.write({"b": "b"}, clone)
    world.git("stash", "-u", cwd=clone)
    assert "in a stash" in world.cli("review", "T-1", "--approve").err
    assert "in a stash" in world.cli("ticket", "show", "T-1").out


def test_a_push_that_drops_someone_elses_revision_says_so_to_both(world, clone):
    world.cli("review", "T-1")
    world.start("gate/T-1")
    world.commit({"theirs": "x"})
    world.submit("T-1")
    world.commit({"mine": "x"}, cwd=clone)
    note = "Revision 3 leaves out what revision 2 did to theirs."
    assert note in world.try_git("push", cwd=clone).err
    assert note in world.cli("review", "T-1").out


def saved_files(world):
    refs = world.json("ticket", "show", "T-1")["saved"]
    return "\n".join(world.gate_git("grep", "-h", "", ref) for ref in refs)


def test_gc_keeps_a_clone_with_a_worktree_and_saves_a_detached_commit(world, clone):
    world.git("switch", "-q", "--detach", cwd=clone)
    world.commit({"b": "precious"}, cwd=clone)
    world.git("switch", "-q", "T-1", cwd=clone)
    world.git("worktree", "add", "-q", "--detach", str(world.root / "tree"), cwd=clone)
    world.cli("review", "T-1", "--approve", "--merge")
    (kept,) = world.json("gc")["kept"]
    world.obey("next: " + kept["next"].partition(": ")[2])
    assert world.json("gc")["kept"] == []
    assert "precious" in saved_files(world)


def test_a_rewind_saves_what_autostash_holds(world, clone):
    world.land({"a": "other\n"})
    world.write({"README.md": "precious\n"}, clone)
    assert world.try_git("pull", "--rebase", "--autostash", cwd=clone).status == 1
    with world.open() as gate:
        reset_clone(gate, get_ticket(gate, "T-1"), world.tip())
    assert "precious" in saved_files(world)


def test_a_ticket_that_waited_gets_that_work_although_its_clone_was_touched(world, clone):
    later = world.json("ticket", "new", "Later", "--after", "T-1")["clone"]
    world.write({"note": "x"}, later)
    world.cli("review", "T-1", "--approve", "--merge")
    with world.open() as gate:
        folder = prepare_clone(gate, get_ticket(gate, "T-2"))
    assert ((folder / "a").read_text(), (folder / "note").read_text()) == ("one\n", "x")
