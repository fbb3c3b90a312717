"""With runner.start_after = "checked". The check fails on any tree that has a file called `broken`."""

import pytest

from gatekeeper.review.chains import chain_of
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.tickets import get_ticket
from tests.support.runs import until
from tests.support.workflow import add_agent, add_check, attempts, inbox_entry, prompts_to, with_line


@pytest.fixture
def chain(bench, world):
    """A bench whose T-1 has a revision that adds a.txt."""
    add_check(world)
    world.configure(runner__start_after="checked")
    revise(world, "T-1", {"a.txt": "one\n"})
    return bench


def revise(world, name, files, on=None):
    world.start(on)
    commit = world.commit(files)
    world.submit(name)
    return commit


def at_rest(world):
    until(lambda: not world.jobs())


def newest(world, name):
    return world.json("ticket", "show", name)["revisions"][-1]


def changed(world, name):
    revision = newest(world, name)
    return world.gate_git("diff", "--name-only", revision["base"], revision["commit"]).split()


def waits(world, name):
    """Why its job waits, once nothing else is left to do."""
    jobs = until(lambda: (jobs := world.jobs()) and all(job["waiting"] for job in jobs) and jobs)
    return next(job["waiting"] for job in jobs if job["ticket"] == name)


def files_on_main(world):
    return set(world.gate_git("ls-tree", "-r", "--name-only", "main").split()) - {"README.md", "lines.txt"}


def child(world, files, *parents):
    """A person's revision on top of the first parent's."""
    return world.ticket(files, on=newest(world, parents[0])["commit"], after=parents)


def test_a_chain_runs_unattended_and_each_ticket_answers_only_for_its_own_change(chain, world):
    add_check(world, "test ! -e b.txt || test -e a.txt")
    revise(world, "T-1", {"a.txt": "one\n", ".github/workflows/ci.yml": "on: push\n"})
    second = chain.start(chain.ticket(after=["T-1"], paths=["b.txt"]), "cp a.txt b.txt")
    third = chain.start(chain.ticket(after=["T-2"]), "cat a.txt b.txt > c.txt")
    assert [chain.wait_until_done(run).outcome for run in (second, third)] == ["succeeded"] * 2
    assert [changed(world, name) for name in ("T-2", "T-3")] == [["b.txt"], ["c.txt"]]
    assert "a.txt" not in world.cli("diff", "T-3").out
    assert [flag["code"] for flag in newest(world, "T-1")["flags"]] == ["sensitive-path"]
    assert newest(world, "T-2")["flags"] == newest(world, "T-3")["flags"] == []
    assert attempts(world) == ["passed"] * 3
    assert [each.name for each in chain_of(chain.gate, get_ticket(chain.gate, 2))] == ["T-1", "T-2", "T-3"]
    world.approve("T-3")
    world.approve("T-2")
    assert world.blockers("T-2") == world.blockers("T-3") == ["depends-on"]
    world.approve("T-1", "--accept=sensitive-path")
    world.cli("merge", "T-3", "T-2", "T-1")
    assert world.show("c.txt") == "one\none"
    assert attempts(world) == ["passed"] * 3
    world.cli("audit")


def test_the_reviewing_agent_and_a_fresh_start_see_the_parent_only_as_what_is_there(chain, world):
    add_agent(world, "critic", """print('{"summary": "Fine.", "findings": []}')""")
    world.cli("check", "T-1")
    world.configure(review__reviewer="critic")
    chain.run(chain.ticket(after=["T-1"]), "echo mine > b.txt")
    revise(world, "T-1", {"a.txt": "two\n"})
    at_rest(world)
    (asked,) = [prompt for prompt in prompts_to(world, "critic") if "of T-2" in prompt]
    assert ("+mine" in asked, "a.txt" in asked) == (True, False)
    assert chain.view(chain.run("T-2", "ls ?.txt", from_revision=0))["answer"] == "a.txt"


def test_a_ticket_does_not_start_on_a_parent_that_fails(chain, world):
    revise(world, "T-1", {"a.txt": "one\n", "broken": ""})
    run = chain.start(chain.ticket(after=["T-1"]), "cat a.txt")
    until(lambda: attempts(world) == ["failed"])
    assert (waits(world, "T-2")["code"], chain.now(run).state) == ("after", "queued")
    revise(world, "T-1", {"a.txt": "two\n"})
    assert chain.view(chain.wait_until_done(run))["answer"] == "two"
    assert chain.now(run).revision is None


def test_parents_that_conflict_are_named_and_the_ticket_starts_once_they_agree(chain, world):
    other = world.ticket({"a.txt": "other\n"})
    run = chain.start(chain.ticket(after=["T-1", other]), "cat a.txt b.txt main.txt > c.txt")
    entry = until(lambda: (found := inbox_entry(world, "T-3"))["section"] == "needs_you" and found)
    assert entry["code"] == "depends-on"
    assert all(word in entry["message"] for word in ("T-1", "T-2", "a.txt"))
    landed = world.ticket({"main.txt": "main\n"})
    world.approve(landed)
    world.cli("merge", landed)
    revise(world, other, {"b.txt": "other\n"}, on="refs/remotes/gate/main")
    assert chain.wait_until_done(run).outcome == "succeeded"
    assert changed(world, "T-3") == ["c.txt"]
    for name in ("T-1", "T-2", "T-3"):
        world.approve(name)
    world.cli("merge", "T-1")
    at_rest(world)
    assert (changed(world, "T-3"), world.blockers("T-3")) == (["c.txt"], ["depends-on"])
    world.cli("merge", "T-2", "T-3")
    assert world.show("c.txt") == "one\nother\nmain"


def test_a_chain_follows_a_new_revision_and_a_squash_and_keeps_its_approvals(chain, world):
    revise(world, "T-1", {"a.txt": "one\n", "scaffold.txt": "for the time being\n"})
    child(world, {"b.txt": "b\n", "scaffold.txt": None}, "T-1")
    child(world, {"c.txt": "c\n"}, "T-2")
    world.approve("T-2")
    world.approve("T-3")
    revise(world, "T-1", {"a.txt": "two\n", "scaffold.txt": "for the time being\n"})
    at_rest(world)
    assert world.show("a.txt", newest(world, "T-3")["commit"]) == "two"
    assert [changed(world, name) for name in ("T-2", "T-3")] == [["b.txt", "scaffold.txt"], ["c.txt"]]
    world.approve("T-1")
    world.cli("merge", "T-1")
    at_rest(world)
    assert newest(world, "T-2")["base"] == world.tip()
    assert newest(world, "T-3")["base"] == newest(world, "T-2")["commit"]
    assert (world.blockers("T-2"), world.blockers("T-3")) == ([], ["depends-on"])


def test_a_parent_that_moves_during_the_run_is_followed_afterwards(chain, world):
    run = chain.paused(chain.ticket(after=["T-1"]), "cp a.txt b.txt")
    world.approve("T-1")
    world.cli("merge", "T-1")
    chain.release("T-2")
    assert chain.wait_until_done(run).outcome == "succeeded"
    at_rest(world)
    assert (newest(world, "T-2")["base"], changed(world, "T-2")) == (world.tip(), ["b.txt"])
    assert world.head(chain.clone("T-2")) == newest(world, "T-2")["commit"]


def test_a_conflict_with_a_parents_new_revision_needs_a_person_and_can_be_resolved(chain, world):
    child(world, with_line(3, "child"), "T-1")
    world.approve("T-2")
    revise(world, "T-1", with_line(3, "parent"))
    at_rest(world)
    entry = inbox_entry(world, "T-2")
    assert (entry["section"], entry["code"]) == ("needs_you", "conflict")
    world.fails("conflict", "ticket", "update", "T-2")
    world.write(with_line(3, "both"), chain.clone("T-2"))
    world.cli("submit", "T-2")
    assert newest(world, "T-2")["base"] == newest(world, "T-1")["commit"]
    assert world.blockers("T-2") == ["depends-on", "not-approved"]


def test_with_resolve_conflicts_that_conflict_goes_to_the_agent(chain, world):
    add_agent(world, "writer", "Path('a.txt').write_text('both' if 'conflict' in prompt else 'child')")
    world.configure(runner__resolve_conflicts=True, review__max_rounds=1)
    chain.run(chain.ticket(after=["T-1"]), agent="writer")
    parent = revise(world, "T-1", {"a.txt": "two\n"})
    at_rest(world)
    revision = newest(world, "T-2")
    assert (revision["base"], world.show("a.txt", revision["commit"])) == (parent, "both")
    assert inbox_entry(world, "T-2")["code"] == "ready-for-review"


def test_a_plain_push_of_the_parent_is_followed_and_a_merge_keeps_the_childs_commits(chain, world):
    world.configure(merge__strategy="merge")
    first = newest(world, "T-1")["commit"]
    child(world, {"b.txt": "b\n"}, "T-1")
    world.approve("T-1")
    world.approve("T-2")
    world.cli("check", "T-1")
    world.start()
    world.git("merge", "-q", "--squash", first)
    squash = world.commit({}, "Squash")
    world.accepted("HEAD:main")
    until(lambda: get_revision(chain.gate, 2).base == squash)  # which, unlike a command, wakes no queue
    world.cli("merge", "T-2")
    assert world.gate_git("rev-parse", "main^2") == newest(world, "T-2")["commit"]


def test_nothing_of_a_parent_lands_through_its_child(chain, world):
    revise(world, "T-1", {"a.txt": "one\n", "unwanted.txt": "x\n"})
    child(world, {"b.txt": "b\n"}, "T-1")
    stacked = world.head()
    world.approve("T-2")
    world.cli("check", "T-2")
    world.cli("queue", "pause")
    for files in ({"b.txt": "b\n"}, {"a.txt": "one\n", "unwanted.txt": "x\n", "b.txt": "b\n"}):
        world.start()
        world.commit(files, "Squash\n\nTicket: T-2")
        world.refused("depends-on", "HEAD:main")
    world.cli("ticket", "edit", "T-2", "--no-after")
    world.fails("depends-on", "merge", "T-2")
    revise(world, "T-1", {"a.txt": "one\n"})
    world.approve("T-1")
    world.cli("merge", "T-1")
    world.cli("check", "T-2")
    world.start()
    world.git("merge", "-q", "--no-commit", "--no-ff", stacked)
    world.commit({"unwanted.txt": None})  # the right files, but the parent's first commit in its history
    world.refused("depends-on", "HEAD:main")
    world.cli("merge", "T-2")
    assert files_on_main(world) == {"a.txt", "b.txt"}
    assert world.gate_git("log", "--oneline", "main", "--", "unwanted.txt") == ""


def test_a_merge_of_the_parents_that_somebody_else_made_hides_nothing(chain, world):
    first = newest(world, "T-1")["commit"]
    other = world.ticket({"b.txt": "b\n"})
    world.git("merge", "-q", "--no-commit", "--no-ff", first)
    name = world.ticket({"c.txt": "c\n"}, on=world.commit({"hidden.txt": "x\n"}), after=["T-1", other])
    assert "hidden.txt" in changed(world, name)
    at_rest(world)
    assert changed(world, name) == ["c.txt", "hidden.txt"]


def test_closing_a_parent_warns_and_reopening_it_releases_those_that_wait(chain, world):
    world.cli("queue", "pause")
    run = chain.start(chain.ticket(after=["T-1"]), "cp a.txt b.txt")
    chain.ticket(after=["T-2"])
    assert "T-2, T-3" in world.cli("ticket", "close", "T-1").err
    world.cli("queue", "resume")
    assert waits(world, "T-2")["next"] == "gatekeeper ticket reopen T-1"
    world.cli("ticket", "reopen", "T-1")
    assert chain.wait_until_done(run).revision == 1


def test_a_ticket_that_gives_up_its_closed_parent_keeps_only_its_own_change(chain, world):
    child(world, {"b.txt": "b\n"}, "T-1")
    world.approve("T-2")
    world.cli("ticket", "close", "T-1")
    world.fails("depends-on", "merge", "T-2")
    world.cli("ticket", "edit", "T-2", "--no-after")
    at_rest(world)
    world.cli("merge", "T-2")
    assert files_on_main(world) == {"b.txt"}


def test_by_default_a_stacked_revision_is_as_before_and_nothing_follows(chain, world):
    world.configure(runner__start_after="landed")
    child(world, {"b.txt": "b\n"}, "T-1")
    revise(world, "T-1", {"a.txt": "two\n"})
    assert (changed(world, "T-2"), world.jobs()) == (["a.txt", "b.txt"], [])
