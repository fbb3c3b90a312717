"""Review with git alone: pushes to refs/for/, and pushes from a ticket's clone."""

import pytest


def tickets(world):
    return [ticket["id"] for ticket in world.json("ticket", "list", "--all")]


def revisions(world, name="T-1"):
    return [revision["commit"] for revision in world.json("ticket", "show", name)["revisions"]]


def test_a_push_opens_a_ticket_and_says_what_it_needs(world):
    commit = world.commit({"a": "a"}, "Add a\n\nBecause.")
    said = world.accepted("HEAD:refs/for/main").err
    assert "T-1 now has revision 1" in said
    assert "needs [not-approved]" in said
    assert "next: gatekeeper review T-1" in said
    ticket = world.json("ticket", "show", "T-1")
    assert (ticket["title"], ticket["body"], ticket["author"]) == ("Add a", "Because.", "dev")
    assert world.gate_git("rev-parse", "refs/gatekeeper/tickets/T-1/1") == commit
    assert "refs/for" not in world.refs()

    assert "already has this" in world.accepted("HEAD:refs/for/main").err
    assert "already has this" in world.accepted("HEAD:refs/for/t-1").err
    assert (tickets(world), revisions(world)) == (["T-1"], [commit])


def test_push_options_give_the_title_and_message(world):
    world.commit({"a": "a"})
    world.refused("bad-option", "-o", "titel=x", "HEAD:refs/for/main")
    world.accepted("-o", "title=问候 a=b \x1b[2J", "-o", "message=Please look", "HEAD:refs/for/main")
    ticket = world.json("ticket", "show", "T-1")
    assert (ticket["title"], ticket["revisions"][0]["message"]) == ("问候 a=b \\x1b[2J", "Please look")


@pytest.mark.parametrize("rewrite", ["content", "message", "both", "rebase"])
def test_rewritten_work_goes_to_its_ticket(world, rewrite):
    world.ticket({"a": "one"}, "Add a")
    work = world.head()
    if rewrite == "rebase":
        world.land({"b": "b"})
        world.git("rebase", "-q", world.tip(), work)
    else:
        world.write({"a": "one" if rewrite == "message" else "two"})
        world.git("commit", "-qa", "--amend", "-m", "Add a" if rewrite == "content" else "New words")
    before = tickets(world)
    assert "T-1 now has revision 2" in world.accepted("HEAD:refs/for/main").err
    assert tickets(world) == before
    world.refused("stale-revision", f"{work}:refs/for/main")


def test_other_work_on_the_same_file_gets_its_own_ticket(world):
    world.ticket({"a": "one"}, "Add a")
    world.start()
    world.commit({"a": "two"}, "Another idea")
    assert "T-1" not in world.accepted("HEAD:refs/for/main").err
    assert tickets(world) == ["T-1", "T-2"]


def test_work_on_top_of_a_ticket_is_a_stacked_ticket_and_says_so(world):
    world.ticket({"a": "a"}, "Lower")
    world.commit({"b": "b"}, "Upper")
    said = world.accepted("HEAD:refs/for/main").err
    assert "builds on T-1" in said
    assert "refs/for/T-1" in said
    assert world.json("ticket", "show", "T-2")["title"] == "Upper"


def test_a_push_that_submits_nothing_fails(world):
    world.refused("empty", "HEAD:refs/for/main")
    world.commit({"a": "a"})
    world.refused("no-ticket", "HEAD:refs/for/T-9")
    world.refused("reserved-ref", "HEAD:refs/for/mian")
    world.git("tag", "-a", "-m", "Tag", "v1")
    world.refused("not-a-commit", "v1:refs/for/main")
    world.git("checkout", "-q", "--orphan", "other")
    world.commit({"z": "z"})
    world.refused("unrelated-history", "HEAD:refs/for/main")
    assert tickets(world) == []


def test_a_finished_ticket_takes_no_revision(world):
    world.land({"a": "a"})
    world.cli("ticket", "close", world.ticket({"b": "b"}))
    world.refused("ticket-closed", "HEAD:refs/for/main")
    world.commit({"c": "c"})
    world.refused("ticket-merged", "HEAD:refs/for/T-1")
    world.refused("ticket-closed", "HEAD:refs/for/T-2")


def test_without_proc_receive_the_push_does_not_look_submitted(world):
    world.gate_git("config", "--unset-all", "receive.procReceiveRefs")
    world.commit({"a": "a"})
    assert "doctor --fix" in world.refused("gate-broken", "HEAD:refs/for/main").err


def test_any_ordinary_push_from_a_tickets_clone_adds_a_revision(world):
    clone = world.json("ticket", "new", "Work")["clone"]
    commits = []
    for push in ([], ["origin", "HEAD"], ["-u", "origin", "T-1"], ["origin", "HEAD:refs/heads/my-fix"]):
        commits.append(world.commit({"a": str(len(commits))}, cwd=clone))
        world.git("push", *push, cwd=clone)
    assert revisions(world) == commits
    assert world.gate_git("for-each-ref", "--format=%(refname)", "refs/heads") == "refs/heads/main"

    tip = world.tip()
    assert "[not-approved]" in world.try_git("push", "origin", "HEAD:main", cwd=clone).err
    assert world.tip() == tip
    world.approve("T-1")
    world.git("push", "origin", "HEAD:main", cwd=clone)
    assert world.tip() == commits[-1]


def test_a_clone_can_still_land_on_another_protected_branch(world):
    world.configure(protected=["main", "release"])
    world.accepted("HEAD:refs/heads/release")
    clone = world.json("ticket", "new", "Work")["clone"]
    world.approve(world.ticket({"a": "a"}, branch="release"))
    world.git("fetch", "-q", "origin", "refs/gatekeeper/tickets/T-2/1", cwd=clone)
    world.git("push", "origin", "FETCH_HEAD:refs/heads/release", cwd=clone)
    assert world.tip("release") == world.head()


def test_work_from_a_tickets_clone_opens_no_second_ticket(world):
    clone = world.json("ticket", "new", "Work")["clone"]
    commit = world.commit({"a": "a"}, cwd=clone)
    assert ":refs/for/T-1" in world.try_git("push", "origin", "HEAD:main", cwd=clone).err
    world.git("push", "origin", "HEAD:refs/for/main", cwd=clone)
    assert (tickets(world), revisions(world)) == (["T-1"], [commit])


def test_an_amend_that_renames_every_file_goes_to_its_ticket(world):
    world.ticket({"a": "one"}, "Add a file")
    world.git("mv", "a", "b")
    world.git("commit", "-q", "--amend", "--no-edit")
    assert "T-1 now has revision 2" in world.accepted("HEAD:refs/for/main").err


def test_a_rebased_stack_goes_to_its_top_ticket(world):
    world.ticket({"a": "a"}, "Lower")
    lower = world.head()
    world.ticket({"b": "b"}, "Upper", on=lower)
    upper = world.head()
    world.start(lower)
    world.git("commit", "-q", "--amend", "-m", "Lower, reworded")
    world.submit("T-1")
    world.land({"z": "z"})
    world.git("rebase", "-q", world.tip(), upper)
    assert "T-2 now has revision 2" in world.accepted("HEAD:refs/for/main").err


def test_a_push_to_a_free_branch_says_that_it_submitted_nothing(world):
    assert "gatekeeper" not in world.accepted("HEAD:refs/heads/old").err.partition("To ")[0]
    world.commit({"a": "a"})
    said = world.accepted("-o", "title=Please look", "HEAD:refs/heads/feature").err
    assert "submits nothing" in said
    assert ":refs/for/main" in said


def test_a_ticket_is_not_named_after_the_merge_of_a_pull(world):
    world.land({"a": "a"})
    world.start("HEAD~")
    world.git("merge", "-q", "--no-ff", "-m", "Merge main", world.tip())
    world.commit({"b": "b"}, "Add b")
    assert "): Add b" in world.accepted("HEAD:refs/for/main").err


def test_a_push_that_lands_and_submits_tells_of_each_once(world):
    world.approve(world.ticket({"a": "a"}))
    approved = world.head()
    world.start()
    world.commit({"b": "b"})
    said = world.accepted(f"{approved}:main", "HEAD:refs/for/main").err
    assert (said.count("T-1 landed"), said.count("T-2 now has")) == (1, 1)


@pytest.mark.parametrize("subject", ["Add a", "Add a better a"])
def test_amending_the_lower_ticket_of_a_stack_does_not_pass_for_the_upper_ones_work(world, subject):
    lower = world.commit({"a": "a"}, "Add a")
    world.accepted("HEAD:refs/for/main")
    upper = world.commit({"b": "b"}, "Add b")
    world.accepted("HEAD:refs/for/main")
    world.start(lower)
    world.write({"a": "mended"})
    world.git("commit", "-qa", "--amend", "-m", subject)
    amended = world.head()
    world.git("cherry-pick", upper)
    world.obey(world.refused("depends-on", "HEAD:refs/for/main").err)
    assert (revisions(world), revisions(world, "T-2")) == ([lower, amended], [upper, world.head()])
    assert "depends-on" in world.blockers("T-2")


def test_notes_are_not_offered_for_review(world):
    world.git("notes", "add", "-m", "A note")
    assert "next: Leave that ref out" in world.refused("reserved-ref", "refs/notes/commits").err
