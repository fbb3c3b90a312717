"""Work in a ticket's clone that the reviewed revision does not hold."""

import pytest


@pytest.fixture
def clone(world):
    clone = world.json("ticket", "new", "Work")["clone"]
    world.write({"a": "one\n"}, clone)
    world.cli("submit", "T-1")
    return clone


def test_a_clone_with_nothing_more_gives_no_warning(world, clone):
    assert world.json("review", "T-1")["warning"] is None
    assert world.json("review", "T-1", "--approve", "--merge")["results"][0]["warning"] is None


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
