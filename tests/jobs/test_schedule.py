"""What starts next, as a table. Jobs are numbered from 1 in the order given."""

from dataclasses import replace

import pytest

from gatekeeper.core.config import Config, RunnerConfig
from gatekeeper.jobs.schedule import Rows, TicketFacts, schedule
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import TRANSITIONS, Job

NOW = 100_000
PAUSE, DISK = Wait("paused", "Paused."), Wait("low-disk", "Full.")
LIMIT = Wait("usage-limit", "Used up.", until=NOW + 60)


def job(ticket, kind="run", state="waiting", **more):
    return Job(
        **{"id": 0, "ticket": ticket, "kind": kind, "state": state, "arguments": {}, "account": "a", **more}
    )


def busy(ticket, kind="run", **more):
    return job(ticket, kind, "running", **more)


def facts(**more):
    return TicketFacts(**{"branch": "main", **more})


def plan_for(jobs, tickets=None, budget=None, **rows):
    has_run = ("run", "fix", "review", "save")
    jobs = [
        replace(each, id=number, run=each.run or (number if each.kind in has_run else None))
        for number, each in enumerate(jobs, 1)
    ]
    tickets = {each.ticket: facts() for each in jobs} | (tickets or {})
    runner = RunnerConfig(parallel=2, budget=budget, budget_window=1000)
    return jobs, schedule(
        Rows(jobs=jobs, tickets=tickets, **rows), Config(version=1, protected=(), runner=runner), NOW
    )


CASES = {
    "oldest first, up to the limit": ([job(1), job(2), job(3)], {}, "start start queue"),
    "running jobs take places": ([busy(1), job(2), job(3)], {}, "- start queue"),
    "one agent for a ticket": ([job(1), job(1, "review"), job(2)], {}, "start queue start"),
    "reviews and rounds share the places": ([busy(1, "review"), busy(2, "fix"), job(3)], {}, "- - queue"),
    "an open question takes no place": (
        [busy(1), busy(2), job(3), job(1)],
        {"asking": {1}},
        "- - start queue",
    ),
    "priority": ([job(1), job(2), job(3)], {"tickets": {3: facts(priority=1)}}, "start queue start"),
    "a person who watches": ([job(1), job(2), job(3, owner="1")], {}, "start queue start"),
    "finishing before beginning": ([job(1), job(2), job(3, "fix", cause=9)], {}, "start queue start"),
    "a ticket's prompts keep their order": ([job(1), job(1, owner="1")], {}, "start queue"),
    "saving before the next prompt": ([job(1), job(1, "save")], {}, "queue start"),
    "another try before the next prompt": ([job(1), job(1, cause=9, repeats=True)], {}, "queue start"),
    "a parent, with no place taken": (
        [job(1), job(2), job(3)],
        {"tickets": {1: facts(parents={9: "open"})}},
        "after start start",
    ),
    "a parent holds no review or check": (
        [job(1, "review"), job(1, "check")],
        {"tickets": {1: facts(parents={9: "closed"})}},
        "start start",
    ),
    "checks have places of their own": (
        [busy(1), busy(2), job(1, "check"), job(1, "check"), job(2, "check"), job(3, "check")],
        {},
        "- - start queue start queue",
    ),
    "a review that was put off": ([job(1, "check", arguments={"after_runs": True}), busy(1)], {}, "queue -"),
    "landings near the head of their line, whatever their age": (
        [job(1, "merge"), job(2, "merge"), job(3, "merge")],
        {"landings_ahead": {1: 2, 2: 0, 3: 1}},
        "queue start start",
    ),
    "a pause": (
        [job(1), job(2, "check"), job(3, "merge"), job(4, "save"), job(5, "close")],
        {"holds": {"": PAUSE}},
        "paused paused paused start start",
    ),
    "a shortage": ([job(1), job(2, "close")], {"shortage": DISK}, "low-disk start"),
    "a usage limit holds one account, in the background": (
        [job(1), job(2, account="b"), job(3, owner="1"), job(4, "check")],
        {"holds": {"a": LIMIT}},
        "usage-limit start start start",
    ),
    "a usage limit ends": ([job(1)], {"holds": {"a": Wait("usage-limit", "Used up.", until=NOW)}}, "start"),
    "a time": ([job(1, due=NOW + 1), job(2, due=NOW)], {}, "retry start"),
    "a budget that is reached": (
        [job(1), job(2, "review"), job(3, "check"), job(4, owner="1")],
        {"budget": 1.0, "spending": [(NOW - 9, 0.7), (NOW - 8, 0.2), (NOW - 7, 0.1)]},
        "budget budget start budget",
    ),
    "a budget with room": ([job(1)], {"budget": 1.0, "spending": [(NOW - 1000, 5), (NOW, 0.99)]}, "start"),
}


@pytest.mark.parametrize(("jobs", "rows", "expected"), CASES.values(), ids=CASES)
def test_what_starts(jobs, rows, expected):
    jobs, plan = plan_for(jobs, **rows)
    found = {each.id: "start" for each in plan.start} | {job: wait.code for job, wait in plan.waits.items()}
    assert " ".join(found.get(each.id, "-") for each in jobs) == expected


def test_a_budget_lasts_until_enough_has_left_its_window():
    _, plan = plan_for([job(1)], budget=1.0, spending=[(NOW - 900, 0.1), (NOW - 500, 1.0), (NOW - 1, 0.5)])
    assert (plan.paused.until, plan.paused.next_step) == (
        NOW + 500,
        "gatekeeper config set runner.budget 2.6",
    )


def test_a_job_that_has_ended_never_moves_again():
    assert {state for state, _ in TRANSITIONS} == {"waiting", "running"}
