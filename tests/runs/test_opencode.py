"""What needs an agent that keeps a conversation, costs money and asks: real OpenCode and the scripted model."""

import json
import os
import pty
import select

import pytest

from gatekeeper.core.liveness import is_alive
from gatekeeper.runs.activity import ticket_activity
from tests.support.model import Hold, ScriptedModel, bash, calls, fails, question, says, write
from tests.support.model_protocols import STEP_COST
from tests.support.opencode import use_opencode
from tests.support.runs import PATIENCE, kill, until


@pytest.fixture
def model(bench, world, home):
    with ScriptedModel() as model:
        use_opencode(world.config_file, home, model, permission={"bash": {"*": "allow", "touch *": "ask"}})
        world.configure(runner__agent="opencode")
        yield model


def test_every_way_of_answering_with_one_warm_agent(bench, world, model, tmp_path):
    def start(name, *steps):
        model.script(name, *(steps or [calls(bash(f"touch {name}"))]), says("Over."))
        return bench.start("T-1", name, keep_warm=True)

    def touched(run):
        assert bench.wait_until_done(run).outcome == "succeeded"
        return (bench.clone() / run.prompt).exists()

    world.configure(runner__notify=f"cat >> {tmp_path}/heard")
    run = start("allowed")
    bench.until_asked(run)
    assert ticket_activity(bench.gate, [1])[1].active.waiting == {
        "kind": "ask",
        "message": "bash: touch allowed",
    }
    assert "session answer S-1 --allow" in world.cli("session", "show", "T-1").out
    assert "session answer" in world.cli("status").out
    world.cli("session", "answer", "T-1", "--allow")
    world.fails("nothing-asked", "session", "answer", "T-1", "--deny")
    assert touched(run)
    assert "waiting" in [json.loads(line)["event"] for line in (tmp_path / "heard").read_text().splitlines()]

    bench.until_asked(run := start("refused"))
    world.cli("session", "answer", "S-1", "--deny", "Leave it be")
    assert not touched(run)
    assert "Leave it be" in model.requests[-1].text

    bench.until_asked(run := start("colour", calls(question("Which colour?", "Red", "Teal"))))
    world.fails("bad-answer", "session", "answer", "T-1", "--allow")
    world.fails("bad-answer", "session", "answer", "T-1", "1", "2")
    world.cli("session", "answer", "T-1", "2")
    assert '"Teal"' in bench.view(bench.wait_until_done(run))["tool_calls"][0]["output"]

    run = start("typed", calls(bash("touch typed")), calls(question("Which?", "Red", "Teal")))
    shown = follow_at_a_terminal(bench, (b"Allow bash: touch typed?", b"y\n"), (b"Your answer", b"2\n"))
    assert shown.index(b"asks for permission") < shown.index(b"Allow ")
    assert touched(run)
    assert '"Teal"' in bench.view(run)["tool_calls"][1]["output"]

    several = question("Which parts?", ("Docs", "The manual"), "Code", "Tests", multiple=True)
    bench.until_asked(run := start("several", calls(several)))
    assert "1. Docs  The manual\n    2. Code\n" in world.cli("session", "show", "T-1").out
    follow_at_a_terminal(bench, (b"options' numbers", b"3, 1\n"))
    assert '"Tests, Docs"' in bench.view(bench.wait_until_done(run))["tool_calls"][0]["output"]

    world.configure(runner__answer_timeout="0.2s")
    run = start("late")
    assert not touched(run)
    assert [notice["code"] for notice in bench.view(run)["notices"]] == ["answer-timeout"]
    world.configure(runner__permissions="allow", runner__answer_timeout="1h")
    assert touched(start("by-policy"))
    world.configure(runner__permissions="deny")
    assert not touched(start("against-policy"))

    spawned = [entry for entry in world.log() if entry["event"] == "process.spawned"]
    assert len(spawned) == 1
    assert bench.agent_processes()
    world.cli("session", "archive", "S-1")
    assert bench.agent_processes() == []
    until(lambda: not is_alive(run.process))


def test_a_session_resumes_after_a_kill_with_another_model_up_to_the_cost_limit(bench, world, model):
    hold = Hold()
    model.script("Begin", calls(write("a.txt", "half\n")), says("So far ", hold, "never"))
    run = bench.start("T-1", "Begin with the kiwi", effort="high")
    bench.until_said(run, "So far")
    kill(bench.now(run).process)

    limited, waits = fails(429, "Slow down", retry_after=1), []
    model.script("Continue", lambda request: says("Finished.") if waits else limited)
    resumed = bench.start("T-1", "Continue", model="mock/m2", keep_warm=True)
    until(lambda: bench.now(resumed).started_at)
    waits.append(until(lambda: (now := bench.now(resumed)).waiting or now.outcome))
    assert waits == [{"kind": "rate-limit", "message": "Slow down"}]
    bench.wait_until_done(resumed)
    assert "kiwi" in model.requests[-1].text
    cut, whole = world.json("session", "show", "S-1")["runs"]
    assert (cut["outcome"], cut["answer"], cut["model"], cut["effort"]) == (
        "interrupted",
        "So far",
        "mock/m1",
        "high",
    )
    assert (cut["cost_usd"], cut["snapshot"]["ref"]) == (STEP_COST, "refs/gatekeeper/runs/R-1")
    assert (whole["answer"], whole["model"], whole["revision"], whole["waiting"]) == (
        "Finished.",
        "mock/m2",
        1,
        None,
    )

    world.configure(runner__max_cost=STEP_COST * 1.5)
    assert_loop_is_ended(bench, world, model, "max-cost")


def test_a_loop_is_ended_by_the_step_limit(bench, world, model):
    world.configure(runner__max_steps=2)
    assert_loop_is_ended(bench, world, model, "max-steps")


def assert_loop_is_ended(bench, world, model, code):
    model.script("Loop", lambda request: calls(bash(f"echo {request.step} >> laps; sleep 0.2")))
    run = bench.run("T-1", "Loop", keep_warm=True)
    assert (run.outcome, run.error.code, run.revision) == ("limit", code, None)
    assert world.show("laps", run.ref).startswith("0")
    assert 2 <= len(model.requests_for("Loop")) < 10
    assert bench.agent_processes() == []


def follow_at_a_terminal(bench, *dialogue):
    """Each step of the dialogue is what the terminal shows, and what is typed then."""
    terminal, inner = pty.openpty()
    os.write(terminal, b"n\n")  # typed too early to be an answer
    command = bench.command("session", "follow", "T-1", stdin=inner, stdout=inner, stderr=inner)
    os.close(inner)
    shown = b""
    for words, typed in (*dialogue, (b"next: ", b"")):
        while words not in shown:
            assert select.select([terminal], [], [], PATIENCE)[0], shown
            shown += os.read(terminal, 4096)
        os.write(terminal, typed)
    assert command.wait(PATIENCE) == 0
    os.close(terminal)
    return shown


def test_agents_lists_the_real_choices(world, model):
    (agent,) = world.json("agents", "opencode")
    assert (agent["models"], agent["model"]) == (
        {"mock/m1": ["low", "medium", "high"], "mock/m2": []},
        "mock/m1",
    )
    assert model.requests == []
