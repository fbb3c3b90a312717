import json

import pytest

from gatekeeper.agents import events
from gatekeeper.agents.events import Answered, Asked, End, Step, Text, Tool, Usage, Waiting
from gatekeeper.agents.transcript import Transcript, split_thinking

TURN = [
    events.Session("ses_1"),
    events.Model("mock/m1", "high"),
    Step(),
    Text("a", "Pondering.", "reasoning"),
    Text("b", "Let me lo"),
    Tool("1", "task", "running"),
    Step(subagent=True),
    Tool("2", "bash", "completed", input={"command": "ls"}, output="x", subagent=True),
    Usage("child", {"input": 5}, 0.5),
    Tool("1", "task", "completed"),
    Usage("first", {"input": 1}, 0.1),
    Usage("first", {"input": 10, "cache_read": 3}, 1.0),
    Step(),
    Text("b", "ok."),
    Text("c", "Dnoe"),
    Step(subagent=True),
    Text("d", "A sub-agent's words.", subagent=True),
    Text("c", "Done.", replace=True),
    End("finished"),
]


def test_a_turn_is_one_reply():
    reply = Transcript(TURN).reply()
    assert (reply["answer"], reply["notes"]) == (
        "Done.",
        "Pondering.\n\nLet me look.\n\nA sub-agent's words.",
    )
    assert [(call["name"], call["status"]) for call in reply["tool_calls"]] == [
        ("task", "completed"),
        ("bash", "completed"),
    ]
    assert reply["tokens"] == {"input": 15, "output": 0, "reasoning": 0, "cache_read": 3, "cache_write": 0}
    assert (reply["cost_usd"], reply["model"], reply["steps"]) == (1.5, "mock/m1", 4)


def test_events_survive_storage_and_fields_added_later():
    stored = json.loads(json.dumps([{**events.to_json(event), "new": 1} for event in TURN]))
    assert [events.from_json(data) for data in stored] == TURN
    assert events.from_json({"type": "something-new"}) is None


def test_asks_and_waits_are_open_only_until_the_agent_goes_on():
    transcript = Transcript(
        [Asked("1", "permission", "bash"), Asked("2", "question", "Why?"), Answered("1", True)]
    )
    transcript.add(Waiting("Slow down", 1, 2.0))
    assert (list(transcript.open_asks), transcript.waiting.attempt) == (["2"], 1)
    transcript.add(End("aborted"))
    assert (transcript.open_asks, transcript.waiting) == ({}, None)


def test_no_tool_call_is_left_running_after_the_end():
    [call] = Transcript([Tool("1", "bash", "running", output="so far"), End("aborted")]).reply()["tool_calls"]
    assert (call["status"], call["output"]) == ("error", "so far\n[The turn ended before this call did.]")


def test_a_think_tag_may_be_split_across_deltas():
    reply = Transcript([Text("a", letter) for letter in "<think>Hm.</think>\nYes."]).reply()
    assert (reply["answer"], reply["notes"]) == ("Yes.", "Hm.")


@pytest.mark.parametrize(
    ("text", "thoughts", "said"),
    [
        ("<think>a</think><thinking>b</thinking>c", ["a", "b"], "c"),
        ("Yes.\n<think>never closed", ["never closed"], "Yes.\n"),
        ("no opening\n</think>\nYes.", ["no opening\n"], "\nYes."),
        ("Strip `<think>` and `</think>`.", [], "Strip `<think>` and `</think>`."),
        ("```\n<think>a\n</think>\n```", [], "```\n<think>a\n</think>\n```"),
    ],
)
def test_thinking_is_told_from_talk_about_it(text, thoughts, said):
    assert split_thinking(text) == (thoughts, said)
