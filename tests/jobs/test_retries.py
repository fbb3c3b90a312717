"""Usage limits, outages, logins and the budget, with real OpenCode and the scripted model."""

import json
import time
from datetime import datetime

import pytest

from gatekeeper.store.holds import lift_hold
from gatekeeper.store.runs import list_runs
from tests.support.model import ScriptedModel, calls, fails, question, says, write
from tests.support.model_protocols import STEP_COST
from tests.support.opencode import use_opencode
from tests.support.runs import until
from tests.support.workflow import inbox_entry

LIMIT = fails(429, "The usage limit has been reached", retry_after=7200, type="usage_limit_reached")


@pytest.fixture
def model(bench, world, home):
    with ScriptedModel() as model:
        use_opencode(world.config_file, home, model)
        world.configure(runner__agent="opencode", runner__parallel=1)
        world.configure(runner__notify=f"cat >> {world.root}/heard")
        model.script("", says("Done."))
        yield model


def heard(world):
    file = world.root / "heard"
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []


def waits(world):
    return [job["waiting"] and job["waiting"]["code"] for job in world.jobs()]


def test_a_usage_limit_frees_the_place_holds_one_account_and_continues_the_conversation(bench, world, model):
    model.script("First", calls(write("half.txt", "half")), LIMIT)
    model.script("cut short", calls(write("whole.txt", "whole")), says("Done."))
    first, same_account = bench.start("T-1", "First"), bench.start(bench.ticket(), "Second")
    assert bench.run(bench.ticket(), "echo other", agent="sh").outcome == "succeeded"
    assert bench.wait_until_done(first).error.code == "usage-limit"
    until(lambda: waits(world) == ["usage-limit"] * 2)
    resumes = datetime.fromisoformat(world.jobs()[0]["waiting"]["until"]).timestamp()
    assert 6000 < resumes - time.time() < 7300
    assert inbox_entry(world, "T-1")["section"] == "waiting"
    assert "R-1" not in [news["run"] for news in heard(world)]

    world.cli("queue", "retry", "T-1")
    assert bench.wait_until_done(same_account).outcome == "succeeded"
    again = bench.view(bench.wait_until_done(4))
    assert (again["session"], again["retry_of"], again["revision"]) == ("S-1", "R-1", 1)
    assert "First" in model.requests_for("cut short")[0].text
    assert world.blockers("T-1") == ["not-approved"]


def test_a_run_in_the_foreground_fails_at_once(bench, world, model):
    model.script("", LIMIT)
    world.fails("usage-limit", "run-agent", "T-1")
    assert (world.jobs(), len(list_runs(bench.gate))) == ([], 1)


def test_an_outage_is_tried_again_later_up_to_the_set_number(bench, world, model):
    world.configure(runner__retries=1)
    model.script("", fails(503, "Overloaded", retry_after=0))
    bench.run("T-1", "Try")
    until(lambda: "retry" in [event.get("kind") for event in bench.events(bench.now(2))])
    lift_hold(bench.gate, "opencode")  # rather than wait for its end
    assert bench.wait_until_done(2).outcome == "failed"
    assert (world.jobs(), [news["run"] for news in heard(world)]) == ([], ["R-2"])
    assert inbox_entry(world, "T-1")["code"] == "run-failed"


def test_a_bad_login_holds_the_agents_jobs_and_is_told_once(bench, world, model):
    model.script("", fails(401, "The key has expired"))
    first, second = bench.start("T-1", "First"), bench.start(bench.ticket(), "Second")
    assert bench.wait_until_done(first).error.code == "provider-login"
    until(lambda: waits(world) == ["paused"] * 2)
    assert [news["run"] for news in heard(world)] == ["R-1"]
    (warning,) = until(lambda: world.json("status")["warnings"])
    model.script("", says("Done."))
    world.obey(f"next: {warning['next']}")
    assert [bench.wait_until_done(run).outcome for run in (3, second)] == ["succeeded"] * 2


def test_a_budget_holds_all_agents_until_it_is_raised(bench, world, model):
    world.configure(runner__budget=f"{STEP_COST:.6f}")
    bench.run("T-1", "Spend it")
    held = bench.start(bench.ticket(), "echo free", agent="sh")
    assert (held.waiting["kind"], world.json("queue")["paused"]["code"]) == ("budget", "budget")
    until(lambda: "paused" in [news["event"] for news in heard(world)])
    (warning,) = world.json("status")["warnings"]
    world.obey(f"next: {warning['next']}")
    assert [notice["code"] for notice in bench.view(bench.wait_until_done(held))["notices"]] == ["no-cost"]


def test_waiting_for_an_answer_takes_no_place(bench, world, model):
    model.script("Ask", calls(question("Which?", "Red", "Blue")), says("Done."))
    bench.until_asked(asking := bench.start("T-1", "Ask"))
    assert bench.run(bench.ticket(), "echo meanwhile", agent="sh").outcome == "succeeded"
    assert bench.now(asking).state == "running"
