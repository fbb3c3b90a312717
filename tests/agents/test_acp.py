"""The acp kind, with real `opencode acp` and Claude Code's real adapter."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from gatekeeper.agents import driver, events
from gatekeeper.agents.base import Answer
from tests.support.agents import Playing, make_agent, play
from tests.support.claude import claude_env
from tests.support.model import Call, Hold, Thought, bash, calls, fails, says
from tests.support.model_protocols import STEP_COST
from tests.support.opencode import opencode_config, opencode_env, prepare_home


@pytest.fixture(scope="module")
def shared(tmp_path_factory, model):
    env = opencode_env(model, permission={"bash": {"*": "allow", "touch *": "ask"}})
    prepare_home(Path.home())
    folder = tmp_path_factory.mktemp("acp")
    with closing(make_agent(folder, "other", kind="acp", command=("opencode", "acp"), env=env)) as agent:
        yield agent


@pytest.fixture
def opencode(shared, home):
    prepare_home(home)
    return shared


def test_a_turn_with_tools_is_one_reply(opencode, model):
    model.script("ACP tools", calls(Thought("Hm."), "Looking.", bash("echo found")), says("Found ", "it."))
    turn = play(opencode, "ACP tools", system="You work on T-7.")
    assert (turn.status, turn["answer"], turn["notes"]) == ("finished", "Found it.", "Hm.\n\nLooking.")
    [call] = turn["tool_calls"]
    assert (call["status"], call["input"]["command"], call["output"]) == (
        "completed",
        "echo found",
        "found\n",
    )
    assert (turn["model"], turn["steps"], turn["cost_usd"]) == ("mock/m1", 2, pytest.approx(2 * STEP_COST))
    assert "You work on T-7." in model.requests_for("ACP tools")[0].prompt


def test_a_conversation_switches_model_and_effort_and_outlives_its_process(opencode, model):
    for word in ("one", "two", "three"):
        model.script(f"ACP {word}", says(f"Reply {word}."))
    first = play(opencode, "ACP one", effort="high")
    second = play(opencode, "ACP two", session=first.session, model="mock/m2")
    opencode.close()
    third = play(opencode, "ACP three", session=second.session)  # each choice was for its own run
    assert [(turn.streamed, turn["model"], turn["cost_usd"]) for turn in (first, second, third)] == [
        ("Reply one.", "mock/m1", pytest.approx(STEP_COST)),
        ("Reply two.", "mock/m2", pytest.approx(STEP_COST)),
        ("Reply three.", "mock/m1", pytest.approx(STEP_COST)),
    ]
    sent = [model.requests_for(f"ACP {word}")[0] for word in ("one", "two", "three")]
    assert [each.body.get("reasoning_effort") for each in sent] == ["high", None, "low"]
    assert "Reply two." in sent[2].text


def test_choices_are_listed_and_others_refused(opencode):
    choices = opencode.choices()
    assert (sorted(choices.models), sorted(choices.modes)) == (["mock/m1", "mock/m2"], ["build", "plan"])
    assert "mock/m1, mock/m2" in play(opencode, "Never", model="gpt").error["message"]
    assert play(opencode, "Never", effort="utmost").error["code"] == "unknown-effort"


@pytest.mark.parametrize("kind", [{"kind": "opencode"}, {"kind": "acp", "command": ("opencode", "acp")}])
def test_the_default_among_the_choices_is_the_configured_model(agents, model, home, kind):
    prepare_home(home)
    env = opencode_env(model) | {
        "OPENCODE_CONFIG_CONTENT": json.dumps(opencode_config(model) | {"model": "mock/m2"})
    }
    choices = agents("other", env=env, model="mock/m1", effort="high", **kind).choices()
    assert (choices.default_model, choices.default_effort) == ("mock/m1", "high")
    assert {"low", "medium", "high"} <= set(choices.models["mock/m1"])
    assert choices.models["mock/m2"] == []


def test_a_conversation_that_is_gone_is_reported_and_begun_again(opencode, model):
    model.script("ACP lost", says("Anew."))
    turn = play(opencode, "ACP lost", session="ses_000000000000gone")
    assert (turn["answer"], turn.notices) == ("Anew.", ["conversation-lost", "ending-unknown"])


@pytest.mark.parametrize("allow", [True, False])
def test_a_permission_request_is_answered(opencode, model, allow):
    model.script("ACP touch", calls(bash(f"touch {allow}")), says("Tried."))
    turn = Playing(opencode, "ACP touch")
    assert f"touch {allow}" in turn.ask().detail
    opencode.answer(turn.ask().id, Answer(allow=allow))
    assert [answer.allowed for answer in turn.finish().of(events.Answered)] == [allow]
    assert (opencode.workdir / str(allow)).exists() == allow


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (fails(403, "Not in your country."), "provider-error", "Not in your country."),
        (says(), "empty-reply", "empty"),
    ],
)
def test_a_turn_that_falls_short_fails_with_its_cause(opencode, model, reply, code, words):
    model.script("ACP short", reply)
    error = play(opencode, "ACP short").error
    assert error["code"] == code
    assert words in error["message"]


def test_abort_ends_a_turn_that_streams_or_asks(opencode, model):
    model.script("ACP ramble", says("So far", Hold()))
    model.script("ACP wait", calls(bash("touch never")))
    streaming = Playing(opencode, "ACP ramble")
    streaming.until(lambda: streaming.streamed)
    opencode.abort()
    assert (streaming.finish().status, streaming["answer"], streaming.notices) == ("aborted", "So far", [])
    asking = Playing(opencode, "ACP wait", session=streaming.session)
    asking.ask()
    opencode.abort()
    assert (asking.finish().status, asking.notices) == ("aborted", [])
    assert not (opencode.workdir / "never").exists()


def test_claude_code_works_asks_resumes_and_reports_errors(agents, model):
    claude = agents("claude", env=claude_env(model))
    greeting = claude.workdir / "hello.txt"
    writes = Call("Write", {"file_path": str(greeting), "content": "hi\n"})
    model.script("Claude, greet", calls(Thought("Easy."), "Writing.", writes), says("Greeted."))
    model.script("Claude, again", says("Again."))
    model.script("Claude, fail", fails(400, "Your credit is spent."))

    first = Playing(claude, "Claude, greet")
    claude.answer(first.ask().id, Answer(allow=True))
    assert (first.finish().status, first["answer"], first["notes"]) == (
        "finished",
        "Greeted.",
        "Easy.\n\nWriting.",
    )
    assert [(call["name"], call["status"]) for call in first["tool_calls"]] == [("Write", "completed")]
    assert (greeting.read_text(), first["tokens"]["input"], first["tokens"]["output"]) == ("hi\n", 140, 40)

    claude.close()
    second = play(claude, "Claude, again", session=first.session)
    assert (second.streamed, second.notices) == ("Again.", [])
    assert second["cost_usd"] == pytest.approx(first["cost_usd"] / 2)
    assert "Greeted." in model.requests_for("Claude, again")[0].text

    failed = play(claude, "Claude, fail", session=first.session, model="haiku")
    assert "Your credit is spent." in failed.error["message"]
    assert "haiku" in failed["model"]
    assert failed["model"] == model.requests_for("Claude, fail")[0].body["model"]


def test_claude_code_remembers_its_reply_when_it_is_killed_right_after(agents, model):
    claude = agents("claude", env=claude_env(model))
    model.script("Claude, name it", says("Marigold."))
    model.script("Claude, spell it", says("Spelled."))
    first = play(claude, "Claude, name it")
    claude.program.kill()

    second = play(claude, "Claude, spell it", session=first.session)

    assert (second.streamed, second.notices) == ("Spelled.", [])
    assert "Marigold." in model.requests_for("Claude, spell it")[0].text


def test_a_program_that_does_not_speak_acp_is_quoted(agents):
    agent = agents("odd", kind="acp", command=("sh", "-c", "echo 'unknown flag' >&2; exit 2"))
    assert play(agent, "Hello").error["message"] == "The agent odd exited with status 2:\nunknown flag"


def test_an_agent_that_ignores_an_abort_is_killed(agents, monkeypatch):
    monkeypatch.setattr(driver, "ABORT_SECONDS", 0.3)
    agent = agents("deaf", kind="acp", command=("sleep", "600"))
    turn = Playing(agent, "Hello").until(lambda: agent.program)
    program = agent.program
    agent.abort()
    assert (turn.finish().status, turn.notices, program.alive) == ("aborted", ["killed"], False)
