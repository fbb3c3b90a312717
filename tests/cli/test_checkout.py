"""What `merge` tells a checkout to do, obeyed literally."""

import pytest


def submit(world):
    world.commit({"a": "one"})
    world.commit({"a": "two"})
    world.ticket({"a": "three"}, on="HEAD")
    world.approve("T-1")


def test_work_committed_on_main_gives_way_to_its_squash_and_later_work_stays(world):
    submit(world)
    world.git("switch", "-q", "-C", "main")
    world.commit({"later": "x"})
    world.obey(world.cli("merge", "T-1").out)
    assert world.git("rev-parse", "main~") == world.tip()
    assert world.git("show", "main:later") == "x"


@pytest.mark.parametrize("own_commit", [False, True])
def test_from_another_branch_it_is_main_that_is_pulled(world, own_commit):
    if own_commit:
        world.commit({"mine": "x"})
    before = world.head()
    world.start()
    submit(world)
    world.git("switch", "-q", "-c", "feature")
    feature = world.head()
    world.obey(world.cli("merge", "T-1").out)
    assert {before, world.tip()} <= set(world.git("rev-list", "main").split())
    assert world.git("rev-parse", "feature") == feature


def test_work_that_was_taken_out_of_the_ticket_stays_on_the_users_main(world):
    start = world.head()
    world.commit({"unfinished": "x"})
    world.ticket({"fix": "x"}, on="HEAD")
    world.git("branch", "-f", "main")
    world.start(start)
    world.commit({"fix": "x"})
    world.submit("T-1")
    world.git("switch", "-q", "main")
    world.approve("T-1")
    world.obey(world.cli("merge", "T-1").out)
    assert world.git("show", "main:unfinished") == "x"
    assert world.tip() in world.git("rev-list", "main")


def test_main_is_pulled_in_the_worktree_that_has_it(world):
    world.start()
    submit(world)
    world.git("switch", "-q", "-c", "feature")
    world.git("worktree", "add", "-q", str(world.root / "main tree"), "main")
    world.obey(world.cli("merge", "T-1").out)
    assert world.head(world.root / "main tree") == world.tip()
