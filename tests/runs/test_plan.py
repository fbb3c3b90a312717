"""`plan`, with a script and with real OpenCode."""

import json

from gatekeeper.jobs.control import explain_and_wake
from gatekeeper.upkeep.plans import start_plan
from tests.support.model import ScriptedModel, bash, calls, says
from tests.support.opencode import use_opencode
from tests.support.runs import kill_everything, until
from tests.support.workflow import add_agent, prompts_to

TICKETS = [
    {
        "title": "Add the 模型",
        "body": 'One table.\n\n```\nx = {"tickets": 1}\n```',
        "paths": ["src/**"],
        "after": [],
    },
    {"title": "Add the page", "body": "Show it.", "paths": [], "after": ["Add the 模型"]},
]
ANSWER = f"Here it is.\n\n```json\n{json.dumps({'tickets': TICKETS}, indent=1)}\n```\nGood luck {{you}}."


def planner(world, answer, name="planner"):
    add_agent(world, name, f"print({answer!r})")
    world.configure(runner__agent=name)


def test_opencode_plans_read_only_within_the_budget_and_the_file_imports(bench, world, home):
    world.configure(runner__agent="opencode", runner__budget=0.0001, sandbox__mode="required")
    file = world.root / "my plan.json"
    with ScriptedModel() as model:
        model.script("", calls(bash("cat lines.txt; touch planted.txt")), says(ANSWER))
        use_opencode(world.config_file, home, model)
        said = world.cli("plan", "Let users export", "-o", str(file))
    assert all(words in model.requests[-1].text for words in ("Let users export", "line 1", "Read-only"))
    assert [one["id"] for one in world.json("ticket", "list", "--all")] == ["T-1"]
    assert "T-0" not in json.dumps(world.json("status"))
    assert world.json("cost")["total"]["cost_usd"] > 0
    assert world.json("queue")["paused"]["code"] == "budget"
    assert "ticket import" in said.out

    world.cli("ticket", "import", str(file))
    first, second = (world.json("ticket", "show", name) for name in ("T-2", "T-3"))
    assert (first["body"], first["paths"], second["after"]) == (TICKETS[0]["body"], ["src/**"], ["T-2"])


def test_a_plan_opens_nothing_overwrites_nothing_and_can_be_had_again(world):
    planner(world, json.dumps([{**TICKETS[1], "agent": "codex", "priority": 9}]))
    result = world.cli("plan", "A goal")
    assert json.loads(result.out) == [TICKETS[1]]
    assert "not the title of an earlier entry" in result.err
    (file := world.root / "plan.json").write_text("my edits")
    world.fails("bad-destination", "plan", "A goal", "-o", str(file))
    world.fails("bad-destination", "plan", "A goal", "-o", str(world.root / "no" / "plan.json"))
    world.fails("empty-prompt", "plan", " ")
    assert world.cli("plan", "--show", "R-1").out == result.out
    assert (file.read_text(), len(prompts_to(world, "planner"))) == ("my edits", 1)
    assert world.json("ticket", "list", "--all") == []
    world.fails("no-ticket", "run-agent", "T-0")
    assert world.json("ticket", "new", "The first")["id"] == "T-1"


def test_an_answer_that_is_no_plan_is_kept(world):
    planner(world, cut := ANSWER[:90])
    world.fails("plan-unreadable", "plan", "A goal", "-o", str(file := world.root / "plan.json"))
    assert file.read_text().strip() == cut.strip()
    planner(world, ANSWER, "better")
    view = world.json("plan", "--again", "R-1")
    assert (view["goal"], view["tickets"], view["error"]) == ("A goal", TICKETS, None)


def test_a_plan_that_is_killed_says_so(bench, world):
    add_agent(world, "slow", "time.sleep(600)")
    run = start_plan(bench.gate, "A goal", agent="slow")
    explain_and_wake(bench.gate)
    until(lambda: prompts_to(world, "slow"))
    kill_everything(bench.gate)
    world.fails("interrupted", "plan", "--show", run.name)
