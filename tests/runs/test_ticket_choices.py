"""A ticket's own agent, model, effort and priority."""

import pytest

from gatekeeper.store.holds import Wait, set_hold
from gatekeeper.store.jobs import jobs_of_run
from gatekeeper.store.runs import list_runs
from gatekeeper.store.sessions import set_conversation
from tests.support.runs import until

TELL = 'echo "$WHO:$GATEKEEPER_MODEL:$GATEKEEPER_EFFORT" | tee -a told.txt'


@pytest.fixture(autouse=True)
def two_agents(bench, world):
    world.configure(agents__sh__env__WHO="sh", agents__other__command=["sh"], agents__other__env__WHO="other")


def told(bench, run):
    return bench.view(bench.wait_until_done(run))["answer"].strip()


def test_a_run_takes_from_its_ticket_what_it_does_not_name(bench, world):
    chosen = {"agent": "other", "model": "big", "effort": "high", "priority": -3}
    view = world.json("ticket", "new", "Own", *(f"--{key}={value}" for key, value in chosen.items()))
    assert {key: view[key] for key in chosen} == chosen
    assert told(bench, bench.start("T-2", TELL)) == "other:big:high"
    assert told(bench, bench.start("T-2", TELL, model="small")) == "other:small:"
    assert told(bench, bench.start("T-2", TELL, agent="sh")) == "sh::"
    assert [one["model"] for one in world.json("ticket", "show", "T-2")["revisions"]] == [
        "big",
        "small",
        None,
    ]
    shown = world.cli("ticket", "show", "T-2").out
    assert ("agent:other (small)" in shown, "priority -3" in shown) == (True, True)

    # A later choice for the ticket outranks an earlier one for its conversation.
    world.cli("ticket", "edit", "T-2", "--agent", "")
    world.cli("ticket", "edit", "T-2", "--agent", "other", "--effort", "low")
    assert told(bench, bench.start("T-2", TELL)) == "other::low"


def test_an_edit_reaches_the_waiting_runs_that_named_nothing(bench, world):
    first = bench.run("T-1", TELL)
    world.cli("queue", "pause")
    plain, named = bench.start("T-1", TELL), bench.start("T-1", TELL, agent="sh", model="mine")
    world.cli("ticket", "edit", "T-1", "--agent", "other", "--model", "big")
    world.cli("queue", "resume")
    assert (told(bench, plain), told(bench, named)) == ("other:big:", "sh:mine:")
    assert bench.now(named).session == first.session != bench.now(plain).session
    assert [one["agent"] for one in world.json("session", "list")] == ["other", "sh"]


def test_another_agent_frees_a_ticket_from_a_usage_limit(bench, world):
    with bench.gate.transaction():
        set_hold(bench.gate, "sh", Wait("usage-limit", "Used up.", until=4e9))
    run = bench.start("T-1", TELL)
    assert jobs_of_run(bench.gate, run.id)[0].waiting.code == "usage-limit"
    world.cli("ticket", "edit", "T-1", "--agent", "other")
    assert told(bench, run) == "other::"
    assert bench.now(run).session == run.session


def test_a_raised_priority_starts_first(bench, world):
    world.configure(runner__parallel=1)
    world.cli("queue", "pause")
    bench.start("T-1", "true"), bench.start(bench.ticket("Urgent"), "true")
    world.cli("ticket", "edit", "T-2", "--priority", "1")
    assert [job["ticket"] for job in world.json("queue")["jobs"]] == ["T-2", "T-1"]
    world.cli("queue", "resume")
    until(lambda: all(run.follow_up_done for run in list_runs(bench.gate)))


def test_a_bad_choice_changes_nothing(bench, world):
    world.fails("unknown-agent", "ticket", "new", "Typo", "--agent", "othr")
    world.fails("bad-priority", "ticket", "edit", "T-1", "--title", "New", "--priority", "9" * 30)
    assert [(one["title"], one["priority"]) for one in world.json("ticket", "list", "--all")] == [
        ("Do it", 0)
    ]


def test_a_further_try_follows_the_ticket_and_another_agent_gets_the_first_prompt(bench, world):
    world.cli("ticket", "edit", "T-1", "--model", "wrong")
    failed = bench.run("T-1", f'{TELL}; test "$WHO" = other')
    world.cli("ticket", "edit", "T-1", "--model", "")
    world.cli("queue", "retry", "T-1")
    assert told(bench, failed.id + 1) == "sh::"

    # As an agent leaves it that keeps conversations, and would be told only to carry on.
    with bench.gate.transaction():
        set_conversation(bench.gate, failed.session, "its own name")
    world.cli("ticket", "edit", "T-1", "--agent", "other")
    world.cli("queue", "retry", "T-1")
    assert told(bench, failed.id + 2) == "other::"
