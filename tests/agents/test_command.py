import sys
import tracemalloc

import pytest

from gatekeeper.agents import events, live, trimming
from gatekeeper.agents.base import Turn
from tests.support.agents import Playing, play


@pytest.fixture(params=["auto", "off"])
def script(agents, request):
    return lambda line: agents("mine", command=("sh", "-c", line), sandbox=request.param)


def test_the_prompt_goes_in_and_the_output_is_the_answer(script):
    agent = script('cat > asked; echo noise >&2; echo "$GATEKEEPER_INSTRUCTIONS $GATEKEEPER_MODEL"')
    prompt = "Grüße; $(rm -rf .)\n" * 20_000
    turn = play(agent, prompt, system="On T-1.", model="large")
    assert (turn.status, turn["answer"], turn["model"]) == ("finished", "On T-1. large", "large")
    assert (agent.workdir / "asked").read_text() == prompt


def test_output_streams_and_survives_split_characters_and_bad_bytes(script):
    agent = script(r"printf 'a\344\270'; until [ -e go ]; do sleep 0.02; done; printf '\226\377'")
    turn = Playing(agent, "Unread " * 100_000)
    turn.until(lambda: turn.streamed == "a")
    (agent.workdir / "go").touch()
    assert turn.finish()["answer"] == "a世\\xff"


def test_a_failure_keeps_its_output_and_standard_error(script):
    turn = play(script("echo Partly.; echo 'No key.' >&2; exit 3"), "Go")
    assert (turn.status, turn["answer"], turn.error["code"]) == ("failed", "Partly.", "agent-failed")
    assert turn.error["message"] == "The agent mine exited with status 3:\nNo key."


def test_what_it_leaves_running_does_not_hold_up_the_turn(script):
    turn = play(script("sleep 600 &"), "Go")
    assert (turn.status, turn.notices) == ("finished", ["no-answer"])


def test_a_silent_program_is_mentioned_and_can_be_aborted(script, monkeypatch):
    monkeypatch.setattr(live, "SILENCE_SECONDS", 0.2)
    agent = script("echo Working.; sleep 600")
    turn = Playing(agent, "Go")
    turn.until(lambda: turn.streamed and "silent" in turn.notices)
    agent.abort()
    assert (turn.finish().status, turn["answer"]) == ("aborted", "Working.")


def test_an_abort_before_the_first_batch_counts(script):
    agent = script("touch ran")
    turn = Playing(agent, "Go")
    agent.abort()
    assert turn.finish().status == "aborted"
    assert not (agent.workdir / "ran").exists()


def test_an_abandoned_turn_does_not_work_on(script):
    agent = script("echo Working.; sleep 600")
    batches = agent.run(Turn(prompt="Go"))
    next(batch for batch in batches if any(isinstance(event, events.Text) for event in batch))
    program = agent.program
    batches.close()
    assert not program.alive


def test_a_script_of_the_project_that_is_missing_is_named(agents):
    error = play(agents("mine", command=("./agent.sh",)), "Go").error
    assert (error["code"], "./agent.sh" in error["message"]) == ("no-program", True)


def test_a_script_named_from_the_home_runs_and_a_hidden_module_gets_a_hint(agents, home):
    (home / "agent.py").write_text("print('Started.')\nimport beside_it")
    (home / "beside_it.py").touch()
    turn = play(agents("mine", command=(sys.executable, "~/agent.py"), sandbox="required"), "Go")
    assert (turn["answer"], "sandbox.read" in turn.error["next"]) == ("Started.", True)


def test_huge_output_is_cut_visibly_in_bounded_memory(agents):
    code = "for _ in range(500): print('x' * 100_000)\nprint('The end.')"
    agent = agents("mine", command=(sys.executable, "-c", code))
    tracemalloc.start()
    answer = play(agent, "Go")["answer"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer.endswith("x\nThe end.")
    assert "[48,996,509 characters cut]" in answer
    assert peak < 10 * trimming.PART_LIMIT
