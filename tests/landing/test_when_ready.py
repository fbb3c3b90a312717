"""`merge --when-ready` and `merge.auto`."""

import pytest

from gatekeeper.landing.requests import withdraw_landing
from gatekeeper.store.jobs import unfinished_jobs
from gatekeeper.store.tickets import get_ticket
from tests.support.installs import script
from tests.support.landings import come_to_rest, landed, lettered
from tests.support.workflow import add_agent, add_check, attempts, inbox_entry, wait_until


def merge_jobs(world):
    come_to_rest(world)
    with world.open() as gate:
        return gate.db.execute("SELECT ticket, state FROM jobs WHERE kind = 'merge' ORDER BY id").fetchall()


def test_a_wish_waits_for_the_approval_and_is_for_its_ticket_alone(world):
    add_check(world)
    name = world.ticket({"a": "x"}, "a")
    lettered(world, "b")
    (result,) = world.json("merge", name, "--when-ready")["results"]
    assert result["blockers"][0]["code"] == "not-approved"
    assert (merge_jobs(world), inbox_entry(world, name)["code"]) == ([], "ready-for-review")

    world.approve(name)

    wait_until(lambda: landed(world))  # with no further command
    assert (merge_jobs(world), landed(world)) == ([(1, "done")], ["a"])


def test_closing_ends_a_wish(world):
    name = world.ticket({"a": "x"})
    world.cli("merge", "--all", "--when-ready")
    world.cli("ticket", "close", name)
    world.fails("ticket-closed", "merge", name, "--when-ready")
    world.cli("ticket", "reopen", name)
    world.approve(name)
    assert merge_jobs(world) == []


def test_auto_lands_a_chain_once_its_foot_is_approved(world):
    world.configure(merge__auto=True)
    foot = world.ticket({"a": "x"}, "a")
    lettered(world, "bc", on="HEAD")
    assert merge_jobs(world) == []
    world.approve(foot)
    wait_until(lambda: landed(world) == list("abc"))
    world.cli("audit")


def test_a_plain_push_of_the_parent_releases_the_child(world):
    lettered(world, "a")
    parent = world.head()
    world.cli("merge", *lettered(world, "b", after=["T-1"]), "--when-ready")
    world.accepted(f"{parent}:main")
    wait_until(lambda: landed(world) == ["a", "b"])


def test_a_failed_check_is_not_tried_again_until_the_ticket_changes(world):
    add_check(world, "test ! -e x")
    world.configure(merge__auto=True)
    lettered(world, "x")
    assert merge_jobs(world) == [(1, "failed")]
    lettered(world, "a")
    assert (merge_jobs(world), attempts(world)) == ([(1, "failed"), (2, "done")], ["failed", "passed"])
    assert inbox_entry(world, "T-1")["code"] == "check-failed"

    world.start()
    world.commit({"y": "x"})
    world.submit("T-1")
    world.approve("T-1")

    wait_until(lambda: landed(world) == ["a", "x"])


def test_a_refused_push_is_shown_and_not_repeated(world):
    hook = world.gate / "hooks.foreign" / "update"
    script(hook, "exit 1")
    world.configure(merge__auto=True)
    (name,) = lettered(world, "a")
    assert merge_jobs(world) == [(1, "failed")]
    assert inbox_entry(world, name)["section"] == "needs_you"
    hook.unlink()
    world.cli("merge", name, "--when-ready")
    wait_until(lambda: landed(world))


def test_auto_leaves_a_withdrawn_landing_alone(world):
    world.configure(merge__auto=True)
    world.cli("queue", "pause")
    (name,) = lettered(world, "a")
    with world.open() as gate:
        assert withdraw_landing(gate, get_ticket(gate, name))
    world.cli("queue", "resume")
    assert (merge_jobs(world), landed(world)) == ([(1, "cancelled")], [])


@pytest.mark.parametrize(("reviewer", "expected"), [("", ["a"]), ("silent", [])])
def test_what_a_rule_approves_lands_unless_its_agent_review_is_missing(world, reviewer, expected):
    add_agent(world, "silent", "sys.exit(1)")
    add_check(world)
    world.cli("config", "set", "rules.docs.paths", '["*.md"]')
    world.configure(rules__docs__approvals=0, review__reviewer=reviewer, merge__auto=True)
    world.ticket({"a.md": "x"}, "a")
    come_to_rest(world)
    assert (landed(world), "not-approved" in world.blockers("T-1")) == (expected, False)


def test_a_revision_that_arrives_while_its_landing_waits_needs_its_own_agent_review(world):
    add_agent(world, "critic", """print('{"summary": "Fine.", "findings": []}' if turn == 1 else "")""")
    add_check(world)
    world.cli("config", "set", "rules.docs.paths", '["*.md"]')
    world.configure(rules__docs__approvals=0, review__reviewer="critic")
    name = world.ticket({"a.md": "x"}, "a")
    world.cli("review", name, "--by-agent")
    come_to_rest(world)
    with world.open() as gate, gate.lock("land-main"):
        world.configure(merge__auto=True)
        wait_until(lambda: any(job.progress.endswith("landing") for job in unfinished_jobs(gate)))
        world.commit({"a.md": "unread"})
        world.submit(name)
    assert (merge_jobs(world), landed(world)) == ([(1, "done")], [])


def test_nothing_lands_by_itself_where_upstream_decides(world):
    add_check(world)
    world.configure(upstream__url=str(world.root / "upstream.git"), upstream__mode="pr", merge__auto=True)
    names = lettered(world, "ab")
    world.fails("follows-upstream", "merge", *names, "--when-ready")
    assert merge_jobs(world) == []
    world.fails("follows-upstream", "merge", "--all")
    assert attempts(world) == []
