"""Tickets that build on one another."""

import pytest


def stack(world, lower=None, upper=None):
    world.ticket(lower or {"a": "a"}, "Lower")
    below = world.head()
    world.ticket(upper or {"b": "b"}, "Upper", on=below)
    return below, world.head()


def squash(world, commit):
    world.start()
    world.git("merge", "-q", "--squash", commit)
    world.commit({}, "Squashed")


@pytest.mark.parametrize("fate", ["unapproved", "rejected", "closed"])
def test_the_upper_ticket_cannot_bring_the_lower_one(world, fate):
    _, upper = stack(world)
    world.approve("T-2")
    if fate == "rejected":
        world.cli("review", "T-1", "--request-changes", "-m", "No")
    if fate == "closed":
        world.cli("ticket", "close", "T-1")
    assert world.blockers("T-2") == ["depends-on"]
    world.refused("not-approved" if fate != "closed" else "depends-on", f"{upper}:main")
    squash(world, upper)
    world.refused("depends-on", "HEAD:main")
    world.start()
    world.git("merge", "-q", "--no-ff", "-m", "Merge", upper)
    world.refused("depends-on", "HEAD:main")


def test_an_approved_stack_lands_in_one_push(world):
    stack(world)
    world.approve("T-1")
    world.approve("T-2")
    world.accepted("HEAD:main")
    assert (world.state("T-1"), world.state("T-2")) == ("merged", "merged")


def test_a_stack_submitted_from_the_top_has_the_same_order(world):
    lower = world.commit({"a": "a"})
    world.ticket({"b": "b"}, "Upper", on=lower)
    world.accepted(f"{lower}:refs/for/main")
    assert world.blockers("T-1") == ["depends-on", "not-approved"]
    assert world.blockers("T-2") == ["not-approved"]


def test_a_deletion_that_the_diff_never_showed_does_not_land(world):
    lower, upper = stack(world, {"a": "a"}, {"a": None, "b": "b"})
    assert [file["path"] for file in world.json("diff", "T-2")["files"]] == ["b"]
    world.approve("T-1")
    world.approve("T-2")
    world.accepted(f"{lower}:main")
    world.refused("tree-mismatch", f"{upper}:main")


def test_after_the_lower_ticket_is_squashed_the_upper_lands_only_its_own_part(world):
    lower, upper = stack(world)
    world.approve("T-1")
    world.approve("T-2")
    squash(world, lower)
    world.accepted("HEAD:main")
    world.git("merge", "-q", "--no-ff", "-m", "Merge", upper)
    world.refused("depends-on", "HEAD:main")
    assert world.blockers("T-2") == []
    world.git("rebase", "-q", "--onto", world.tip(), lower, upper)
    world.submit("T-2")
    world.accepted("HEAD:main")


def test_a_reverted_lower_ticket_does_not_come_back(world):
    lower, upper = stack(world)
    world.approve("T-1")
    world.approve("T-2")
    squash(world, lower)
    world.accepted("HEAD:main")
    world.land({"a": None}, "Revert")
    squash(world, upper)
    world.refused("depends-on", "HEAD:main")


def test_an_abandoned_revision_of_the_lower_ticket_does_not_land(world):
    _, upper = stack(world, {"bad": "x"})
    world.start()
    world.commit({"good": "x"})
    world.submit("T-1")
    world.approve("T-1")
    world.accepted("HEAD:main")
    world.approve("T-2")
    squash(world, upper)
    assert "gatekeeper ticket update T-2" in world.refused("depends-on", "HEAD:main").err


def test_after_holds_a_landing_even_within_one_push(world):
    world.approve(world.ticket({"a": "a"}))
    first = world.head()
    world.approve(world.ticket({"b": "b"}, after=["T-1"]))
    second = world.head()
    world.refused("depends-on", "HEAD:main")
    world.git("merge", "-q", "--no-ff", "-m", "Wrong order", first)
    world.refused("depends-on", "HEAD:main")
    world.start(first)
    world.git("merge", "-q", "--no-ff", "-m", "Right order", second)
    world.accepted("HEAD:main")


def test_tickets_cannot_wait_for_each_other(world):
    world.ticket({"a": "a"})
    world.ticket({"b": "b"}, after=["T-1"])
    world.fails("bad-after", "ticket", "edit", "T-1", "--after", "T-2")
    assert world.json("ticket", "show", "T-1")["after"] == []


def test_a_rebased_stack_still_waits_for_the_lower_ticket(world):
    _, upper = stack(world)
    world.cli("review", "T-1", "--request-changes", "-m", "No")
    world.approve("T-2")
    world.land({"z": "z"})
    world.git("rebase", "-q", world.tip(), upper)
    world.submit("T-2")
    assert world.blockers("T-2") == ["depends-on"]
    world.refused("depends-on", "HEAD:main")
    assert "T-1 now has revision 2" in world.accepted("HEAD~:refs/for/main").err
    world.approve("T-1", actor="dev")
    world.accepted("HEAD:main")


@pytest.mark.parametrize("fate", ["open", "reverted"])
def test_an_approval_does_not_carry_to_a_stack_folded_into_one_commit(world, fate):
    _, upper = stack(world)
    world.approve("T-2")
    if fate == "reverted":
        world.approve("T-1")
        world.cli("merge", "T-1")
        world.land({"a": None}, "Revert")
    squash(world, upper)
    world.submit("T-2")
    world.refused("not-approved", "HEAD:main")


@pytest.mark.parametrize("closed", ["before", "after"])
def test_a_ticket_that_was_opened_by_mistake_leaves_no_dependency(world, closed):
    stack(world)
    if closed == "before":
        world.cli("ticket", "close", "T-2")
    world.submit("T-1")
    world.commit({"c": "c"})
    world.submit("T-1")
    if closed == "after":
        world.cli("ticket", "close", "T-2")
    world.approve("T-1")
    world.accepted("HEAD:main")


def test_an_upper_ticket_that_edits_the_lower_ones_lines_lands_after_an_update(world):
    stack(world, {"a": "one\n"}, {"a": "two\n"})
    world.approve("T-1")
    world.cli("merge", "T-1")
    world.cli("ticket", "update", "T-2")
    world.approve("T-2", "--merge")
    assert world.show("a") == "two"


def test_an_update_neither_hides_nor_ignores_another_tickets_commit_among_its_own(world):
    stack(world)
    world.commit({"c": "c"})
    world.submit("T-1")
    world.cli("ticket", "close", "T-2")
    assert "of T-2 among its own" in world.fails("depends-on", "ticket", "update", "T-1").err
    world.git("reset", "-q", "--soft", world.tip())
    world.commit({}, "All of it")
    world.submit("T-1")
    assert world.blockers("T-1") == ["not-approved"]
