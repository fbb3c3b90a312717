"""Turns on one real OpenCode server, some through a proxy that breaks its event stream."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from gatekeeper.agents import events
from gatekeeper.agents.base import Answer
from gatekeeper.agents.opencode import api, catalogue, stream
from gatekeeper.policy.problem import GateError
from tests.support.agents import Playing, is_running, make_agent, play
from tests.support.model import (
    Hold,
    Thought,
    attempts,
    bash,
    calls,
    fails,
    question,
    says,
    task,
    write,
)
from tests.support.model_protocols import STEP_COST, STEP_TOKENS
from tests.support.opencode import opencode_env, prepare_home
from tests.support.proxy import Proxy


@pytest.fixture(scope="module")
def shared(tmp_path_factory, model):
    """Its settings hold a leftover default_agent, which would leave a plain prompt unanswered."""
    env = opencode_env(model, default_agent="sisyphus", permission={"bash": {"*": "allow", "touch *": "ask"}})
    prepare_home(Path.home())
    with closing(make_agent(tmp_path_factory.mktemp("opencode"), "opencode", env=env)) as agent:
        yield agent


@pytest.fixture
def opencode(shared, home):
    prepare_home(home)
    shared.choices()  # starts it again if a test has ended it
    return shared


@pytest.fixture
def proxy(opencode, monkeypatch):
    with closing(Proxy(opencode.running.server.url)) as proxy:
        monkeypatch.setattr(opencode.running.server, "url", proxy.url)
        yield proxy


def test_a_task_with_tools_and_a_subagent_is_one_reply(opencode, model):
    model.script(
        "Greet 世界",
        calls(Thought("Pondering."), "First a file.", write("héllo.txt", "hi\n")),
        calls(task("Look around")),
        says("<think>Nearly.</think>", "All ", "done\u2028here."),
    )
    model.script("Look around", calls(bash("cat héllo.txt; exit 3")), says("I looked."))
    turn = play(opencode, "Greet 世界", system="You work on T-1.")
    assert turn.status == "finished"
    assert turn["answer"] == "All done\u2028here."
    assert turn["notes"] == "Pondering.\n\nFirst a file.\n\nI looked.\n\nNearly."
    assert [(call["name"], call["status"], call["subagent"]) for call in turn["tool_calls"]] == [
        ("write", "completed", False),
        ("task", "completed", False),
        ("bash", "error", True),
    ]
    assert turn["tool_calls"][2]["output"] == "hi\n[exit status 3]"
    assert turn["tokens"] == {kind: 5 * count for kind, count in STEP_TOKENS.items()}
    assert turn["cost_usd"] == pytest.approx(5 * STEP_COST)
    assert (turn["model"], turn["steps"], turn.notices) == ("mock/m1", 5, [])
    assert "You work on T-1." in model.requests_for("Greet 世界")[0].text


def test_later_turns_continue_the_conversation_and_switch_model_and_effort(opencode, model):
    for word in ("one", "two", "three"):
        model.script(f"Say {word}", says(f"Reply {word}."))
    first = play(opencode, "Say one", effort="high")
    second = play(opencode, "Say two", session=first.session, model="mock/m2")
    third = play(opencode, "Say three", session=first.session)
    assert [(turn.streamed, turn["model"], turn["effort"]) for turn in (first, second, third)] == [
        ("Reply one.", "mock/m1", "high"),
        ("Reply two.", "mock/m2", None),
        ("Reply three.", "mock/m1", None),
    ]
    sent = model.requests_for("Say ")
    assert [(each.body["model"], each.body.get("reasoning_effort")) for each in sent] == [
        ("m1", "high"),
        ("m2", None),
        ("m1", None),
    ]
    assert "Reply one." in sent[2].text
    assert third["tokens"] == STEP_TOKENS


def test_a_conversation_that_is_gone_is_reported_and_begun_again(opencode, model):
    model.script("Remember me", says("No."))
    turn = play(opencode, "Remember me", session="ses_000000000000gone")
    assert (turn.status, turn.notices) == ("finished", ["conversation-lost"])
    assert turn.session != "ses_000000000000gone"


def test_choices_are_the_real_ones(opencode):
    choices = opencode.choices()
    assert choices.models == {"mock/m1": ["low", "medium", "high"], "mock/m2": []}
    assert (sorted(choices.modes), choices.default_model) == (["build", "plan"], "mock/m1")


@pytest.mark.parametrize(
    ("settings", "turn", "code", "offer"),
    [
        ({}, {"model": "m2"}, "unknown-model", "mock/m2, mock/m1"),
        ({}, {"effort": "hihg"}, "unknown-effort", "high, low, medium"),
        ({}, {"model": "mock/m2", "effort": "low"}, "unknown-effort", "offers none"),
        ({"mode": "sisyphus"}, {}, "unknown-mode", "build, plan"),
    ],
)
def test_unknown_choices_are_refused_with_the_valid_ones(
    opencode, model, monkeypatch, settings, turn, code, offer
):
    monkeypatch.setattr(opencode, "spec", replace(opencode.spec, **settings))
    error = play(opencode, "Never sent", **turn).error
    assert error["code"] == code
    assert offer in error["message"]
    assert not model.requests_for("Never sent")


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (fails(403, "Not available in your country."), "provider-error", "Not available in your country."),
        (fails(401, "Bad key sk-abcdefghijklmnopqrstuv"), "provider-login", "Bad key [redacted]"),
        (fails(429, "Slow down", retry_after=0), "provider-error", "Slow down"),
        (says(), "empty-reply", "empty"),
        (says("<think>Only this.</think>"), "empty-reply", "empty"),
        (says("It was a dark and", finish="length"), "cut-off", "cut off"),
        (says("Hm", finish="content_filter"), "model-declined", "declined"),
    ],
)
def test_a_turn_that_falls_short_fails_with_its_cause(opencode, model, reply, code, words):
    model.script("Fall short", reply)
    turn = play(opencode, "Fall short")
    assert (turn.status, turn.error["code"], turn["model"]) == ("failed", code, "mock/m1")
    assert words in turn.error["message"]


def test_a_rate_limit_is_shown_as_a_wait(opencode, model):
    model.script("Be patient", attempts(fails(429, "Rate limit exceeded", retry_after=1), says("At last.")))
    turn = play(opencode, "Be patient")
    [wait] = turn.of(events.Waiting)
    assert (wait.message, wait.attempt, turn["answer"]) == ("Rate limit exceeded", 1, "At last.")
    assert 0 <= wait.seconds <= 1


def test_a_turn_goes_on_after_its_conversation_is_compacted(opencode, model):
    overflow = fails(400, "This model's maximum context length is 100 tokens.")
    model.script("Continue if you have next steps", says("Finished after all."))
    model.script("Overflow", calls(bash("echo a")), attempts(overflow, says("Finished after all.")))
    turn = play(opencode, "Overflow")
    assert (turn.status, turn["answer"], turn.notices) == ("finished", "Finished after all.", ["compacted"])


def test_a_turn_outlasts_requests_that_time_out(opencode, model, proxy):
    hold = Hold()
    model.script("Take your time", says(hold, "Done."))
    turn = Playing(opencode, "Take your time").until(hold.reached.is_set)
    program = psutil.Process(opencode.running.server.program.process.pid)
    [server] = [each for each in (program, *program.children(recursive=True)) if "opencode" in each.name()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "REQUEST_SECONDS", 0.2)
        server.suspend()
        proxy.cut_streams()
        turn.until(lambda: any("did not answer" in notice.message for notice in turn.transcript.notices))
    server.resume()
    hold.release()
    assert (turn.finish().status, turn["answer"]) == ("finished", "Done.")


def test_abort_keeps_the_partial_text_and_the_conversation(opencode, model):
    model.script("Ramble", says("So far", Hold(), " and more"))
    model.script("Go on", says("Going on."))
    turn = Playing(opencode, "Ramble")
    turn.until(lambda: turn.streamed == "So far")
    opencode.abort()
    assert (turn.finish().status, turn["answer"], turn.notices) == ("aborted", "So far", [])
    assert play(opencode, "Go on", session=turn.session).streamed == "Going on."


def test_abort_ends_a_running_tool(opencode, model):
    model.script("Sleep", calls(bash("echo started; sleep 987")))
    turn = Playing(opencode, "Sleep")
    server = psutil.Process(opencode.running.server.program.process.pid)

    def sleepers():
        return [child for child in server.children(recursive=True) if child.name() == "sleep"]

    turn.until(lambda: any("started" in tool.output for tool in turn.of(events.Tool)))
    turn.until(sleepers)
    [sleeper] = sleepers()
    opencode.abort()
    assert (turn.finish().status, turn["tool_calls"][0]["status"]) == ("aborted", "error")
    assert not is_running(sleeper)


def test_abort_right_after_the_prompt_is_not_missed(opencode, model, proxy):
    model.script("Too late", says(Hold(), "Never."))
    turn = Playing(opencode, "Too late").until(
        lambda: any(b"prompt_async" in sent for sent in proxy.requests)
    )
    opencode.abort()
    assert turn.finish().status == "aborted"
    with closing(api.Api(opencode.running.server)) as client:
        assert client.get("/session/status") == {}


@pytest.mark.parametrize("allow", [True, False])
def test_a_subagents_permission_request_is_answered(opencode, model, allow):
    model.script("Delegate it", calls(task("Touch it")), says("Over."))
    model.script("Touch it", calls(bash(f"touch {allow}")), says("Tried."))
    turn = Playing(opencode, "Delegate it")
    ask = turn.ask()
    assert (ask.kind, ask.title, ask.subagent) == ("permission", f"bash: touch {allow}", True)
    opencode.answer(ask.id, Answer(allow=allow))
    opencode.answer(ask.id, Answer(allow=not allow))
    assert (turn.finish().status, turn["answer"]) == ("finished", "Over.")
    assert turn.of(events.Answered) == [events.Answered(ask.id, allow)]
    assert (opencode.workdir / str(allow)).exists() == allow


@pytest.mark.parametrize(
    ("answer", "heard"),
    [(Answer(allow=True, texts=("Teal",)), "Teal"), (Answer(allow=False), "gave no answer")],
)
def test_the_model_hears_the_answer_to_its_question(opencode, model, answer, heard):
    model.script("Ask me", calls(question("Which colour?", "Red", "Blue")), says("Thanks."))
    turn = Playing(opencode, "Ask me")
    choices = {"options": ["Red", "Blue"], "descriptions": ["Red", "Blue"], "multiple": False}
    assert turn.ask().questions == [{"question": "Which colour?", **choices}]
    opencode.answer(turn.ask().id, answer)
    assert turn.finish()["answer"] == "Thanks."
    assert heard in model.requests_for("Ask me")[-1].text


def test_the_ask_of_an_aborted_turn_does_not_come_back(opencode, model, proxy):
    model.script("Ask and hang", calls(bash("touch never")))
    model.script("Fresh start", calls(bash("sleep 0.6")), says("Fine."))
    first = Playing(opencode, "Ask and hang")
    first.ask()
    opencode.abort()
    assert first.finish().status == "aborted"
    proxy.refuse_streams = True
    second = play(opencode, "Fresh start", session=first.session)
    assert (second["answer"], second.of(events.Asked)) == ("Fine.", [])


@pytest.mark.parametrize(("fault", "notice"), [("cut_streams", "disconnect"), ("stall_streams", "stall")])
def test_no_text_is_lost_or_doubled_when_the_stream_fails(opencode, model, proxy, monkeypatch, fault, notice):
    if notice == "stall":
        monkeypatch.setattr(stream, "STALL_SECONDS", 1.5)
    before, during = Hold(), Hold()
    model.script("Count", says("one ", before, "two ", during, "three"))
    turn = Playing(opencode, "Count")
    turn.until(lambda: turn.streamed == "one " or turn.notices)
    proxy.refuse_streams = True
    getattr(proxy, fault)()
    before.release()
    turn.until(lambda: turn.notices and during.reached.is_set())
    streams = len(proxy.streams)
    proxy.refuse_streams = False
    turn.until(lambda: len(proxy.streams) > streams)
    during.release()
    assert turn.finish().streamed == turn["answer"] == "one two three"
    assert notice in turn.notices


def test_a_whole_turn_is_recovered_with_no_stream_at_all(opencode, model, proxy):
    proxy.refuse_streams = True
    steps = [calls(f"Step {number}.", bash(f"echo {number}")) for number in range(5)]
    model.script("Work blind", *steps, calls(task("Help blind")), says("Made it."))
    model.script("Help blind", calls(bash("touch blind")), says("Helped."))
    turn = Playing(opencode, "Work blind")
    opencode.answer(turn.ask().id, Answer(allow=True))
    assert (turn.finish()["answer"], turn.notices) == ("Made it.", ["disconnect"])
    assert [call["title"] for call in turn["tool_calls"]] == [
        *(f"echo {number}" for number in range(5)),
        *("Delegate", "touch blind"),
    ]
    assert turn["tokens"]["input"] == 9 * STEP_TOKENS["input"]


def test_event_ids_are_sent_back_on_reconnecting(opencode, model, proxy):
    # The same length, so that chunk sizes stay right.
    proxy.rewrite_stream = lambda data: data.replace(b'data: {"id":"evt_', b'id:7\ndata:{"id":"')
    hold = Hold()
    model.script("With ids", says("a", hold, "b"))
    turn = Playing(opencode, "With ids")
    turn.until(lambda: turn.streamed)
    proxy.cut_streams()
    turn.until(lambda: any(b"last-event-id: 7" in sent.lower() for sent in proxy.requests))
    hold.release()
    assert turn.finish().streamed == "ab"


def test_a_prompt_whose_acknowledgement_is_lost_runs_once(opencode, model, proxy):
    proxy.lose_reply_to = b"prompt_async"
    model.script("Only once", says("Once."))
    turn = play(opencode, "Only once")
    assert (turn["answer"], turn.notices) == ("Once.", ["disconnect"])
    assert len(model.requests_for("Only once")) == 1


def test_proxy_variables_never_divert_requests(opencode, model, proxy, monkeypatch):
    with closing(Proxy(proxy.url)) as configured:
        monkeypatch.setenv("HTTP_PROXY", configured.url)
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        model.script("Go direct", says("Direct."))
        assert play(opencode, "Go direct")["answer"] == "Direct."
        assert configured.requests == []


def test_an_error_reference_is_explained_from_opencodes_log(opencode):
    with closing(api.Api(opencode.running.server)) as client, pytest.raises(GateError) as caught:
        session = client.post("/session", {"title": "plain"})["id"]
        client.post(f"/session/{session}/message", {"parts": [{"type": "text", "text": "No agent named"}]})
    assert "err_" in caught.value.message
    assert "sisyphus" in caught.value.message


def test_a_path_that_this_version_lacks_is_not_taken_for_an_answer(opencode):
    with closing(api.Api(opencode.running.server)) as client, pytest.raises(GateError) as caught:
        client.get("/no-such-thing")
    assert caught.value.code == "agent-unsupported"


def test_a_prompt_that_fails_before_any_reply_is_not_left_waiting(opencode, monkeypatch):
    monkeypatch.setattr(catalogue, "choose", lambda *_: {})  # so that the leftover default_agent bites
    turn = play(opencode, "Unanswered")
    assert (turn.status, turn.error["message"]) == ("failed", 'Error: default agent "sisyphus" not found')


def test_a_provider_that_keeps_breaking_off_does_not_loop_for_ever(opencode, model):
    model.script("Break off", says("part", finish=None))
    turn = play(opencode, "Break off")
    assert turn.error["code"] == "agent-looping"
    assert not opencode.running.server.program.alive
