"""From ticket to landing through each agent that works by name. Only the model is scripted."""

import json

import pytest

from tests.support.model import ScriptedModel, calls, fails, says
from tests.support.programs import require
from tests.support.real_agents import NAMES, shell, use_agent

pytestmark = pytest.mark.offline

SHORTFALLS = {
    "opencode": (fails(429, "Used up.", retry_after=7200), "usage-limit"),
    "claude": (fails(400, "No such field."), "provider-error"),
    "codex": (fails(500, "Our fault."), "provider-error"),
    "gemini": (says("Next I will", finish="length"), "cut-off"),
}


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.mark.parametrize("name", NAMES)
def test_a_ticket_fails_half_way_and_is_continued_reviewed_and_landed(world, model, name):
    require("bwrap")
    use_agent(world, name, model)
    world.configure(sandbox__mode="required", runner__permissions="allow")
    world.configure(checks__whole__run="grep -q world hello.txt")
    shortfall, code = SHORTFALLS[name]
    model.script("Add a greeting", calls("Marigold.", shell(name, "echo hello > hello.txt")), shortfall)
    model.script("Go on, and finish it", calls(shell(name, "echo world >> hello.txt")), says("Greeted."))
    world.cli("ticket", "new", "Add a greeting")

    failed = world.try_cli("run-agent", "T-1", "--json")
    ticket = json.loads(failed.out)
    run = ticket["run"]
    assert (failed.status, run["outcome"], run["error"]["code"]) == (1, "failed", code)
    assert (run["passing"], run["retry_at"] is not None) == (name == "codex", name == "opencode")
    assert ticket["revisions"] == []
    assert world.show("hello.txt", at=run["snapshot"]["ref"]) == "hello"

    run = world.json("run-agent", "T-1", "Go on, and finish it")["run"]
    assert (run["answer"], run["revision"], run["confined"], run["notices"]) == ("Greeted.", 1, True, [])
    assert [call["status"] for call in run["tool_calls"]] == ["completed"]
    assert "Marigold." in model.requests_for("Go on, and finish it")[0].text

    before = world.tip()
    world.fails("not-approved", "merge", "T-1")
    assert world.tip() == before
    world.approve("T-1")
    world.cli("merge", "T-1")
    assert (world.state("T-1"), world.show("hello.txt")) == ("merged", "hello\nworld")
    world.cli("audit")
