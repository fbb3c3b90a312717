"""Event assembly, on streams recorded from OpenCode and on generated ones with every kind of gap."""

import copy
import json
import random
from pathlib import Path

import pytest

from gatekeeper.agents import events
from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.opencode.assembly import Assembler
from gatekeeper.agents.opencode.verdict import shortfall
from gatekeeper.agents.transcript import Transcript

TRACES = Path(__file__).parent / "traces"
SPEC = AgentSpec(name="opencode", kind="opencode", command=("opencode",), preset="opencode")


def replay(name):
    lines = (TRACES / f"{name}.sse").read_text().split("\n")
    frames = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    details = [frame["properties"] for frame in frames]
    session = next(each["sessionID"] for each in details if "sessionID" in each)
    infos = (each["info"] for each in details if each.get("info", {}).get("role") == "user")
    prompt = next(infos, {"id": "msg_unsaved", "time": {"created": 0}})
    transcript = Transcript()
    turn = Assembler(session, prompt["id"], prompt["time"]["created"], transcript.add, set())
    for frame in frames:
        turn.streamed(frame, 0)
    return transcript, shortfall(turn, SPEC)


@pytest.mark.parametrize(
    ("name", "tools", "steps"),
    [
        ("plain", [], 1),
        ("subagent", ["completed"], 3),
        ("subagent-fails", ["error"], 3),
        ("permission-once", ["completed"], 2),
        ("permission-reject-msg", ["error"], 2),
        ("question", ["completed"], 2),
        ("provider-429-recovers", [], 1),
        ("provider-500-recovers", [], 1),
    ],
)
def test_recorded_turns_that_succeed(name, tools, steps):
    transcript, error = replay(name)
    reply = transcript.reply()
    assert (error, reply["answer"], reply["steps"], reply["asks"]) == (None, "Hello world.", steps, [])
    assert [call["status"] for call in reply["tool_calls"]] == tools


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("missing-default-agent", "agent-error", '"sisyphus" not found'),
        ("unknown-agent", "agent-error", "Available agents: build"),
        ("unknown-model", "agent-error", "Model not found: mock/zz."),
        ("provider-401", "provider-login", "key"),
        ("provider-403", "provider-error", "not available in your country"),
        ("provider-429-exhausted", "provider-error", "Rate limit exceeded"),
        ("provider-length", "cut-off", "cut off"),
        ("permission-reject", "stopped-early", "middle of its work"),
        ("question-reject", "stopped-early", "middle of its work"),
        ("abort", "stopped-early", "aborted"),
        ("abort-tool", "stopped-early", "aborted"),
        ("abort-during-permission", "stopped-early", "aborted"),
    ],
)
def test_recorded_turns_that_fail(name, code, words):
    _, error = replay(name)
    assert error.code == code
    assert words in error.message
    assert "    at " not in error.message


def test_an_aborted_command_says_so_without_opencodes_markup():
    (call,) = replay("abort-tool")[0].reply()["tool_calls"]
    assert ("aborted the command" in call["output"], "shell_metadata" in call["output"]) == (True, False)


class History:
    """A random turn: each event that OpenCode would stream, with what it has stored at that moment."""

    def __init__(self, chance):
        self.chance = chance
        self.moments = []
        self.stored = {}
        self.ids = (f"id{number}" for number in range(10**6))
        self.texts, self.tools, self.steps = [], [], 0
        self.message("root", "assistant", created=1, said="An earlier reply.")
        self.moments.clear()
        self.message("root", "user", created=100, said="The user's own words.")
        for _ in range(chance.randint(1, 4)):
            self.step("root")

    def publish(self, kind, session, **details):
        event = {"type": kind, "properties": {"sessionID": session, **details}}
        self.moments.append(copy.deepcopy((event, self.stored)))

    def message(self, session, role, created=None, said=None):
        time = {"created": created or 100 + len(self.moments)}
        info = {"id": next(self.ids), "sessionID": session, "role": role, "time": time}
        info |= {"providerID": "mock", "modelID": "m1"}
        self.stored[info["id"]] = {"info": info, "parts": {}}
        self.publish("message.updated", session, info=info)
        if said:
            self.part(info, next(self.ids), type="text", text=said)
        return info

    def part(self, info, name, **fields):
        part = self.stored[info["id"]]["parts"][name] = {"id": name, "messageID": info["id"], **fields}
        self.publish("message.part.updated", info["sessionID"], part=part)

    def step(self, session):
        info = self.message(session, "assistant")
        self.steps += 1
        self.part(info, next(self.ids), type="step-start")
        if session == "root":
            self.answer = []
        for _ in range(self.chance.randint(1, 3)):
            self.chance.choice([self.text, self.text, self.tool, self.noise])(info)
        info |= {"tokens": {"input": 7}, "time": {**info["time"], "completed": 1}}
        self.publish("message.updated", session, info=info)

    def text(self, info):
        name, kind = next(self.ids), self.chance.choice(["text", "reasoning"])
        self.part(info, name, type=kind, text="", time={"start": 1})
        deltas = [f"{name}.{number}," for number in range(self.chance.randint(1, 5))]
        for delta in deltas:
            self.publish("message.part.delta", info["sessionID"], partID=name, field="text", delta=delta)
        self.part(info, name, type=kind, text="".join(deltas), time={"start": 1, "end": 2})
        self.texts += deltas
        if kind == "text" and info["sessionID"] == "root":
            self.answer.append("".join(deltas))

    def tool(self, info):
        name = next(self.ids)
        self.tools.append(name)
        child = next(self.ids) if info["sessionID"] == "root" and self.chance.random() < 0.4 else None
        for status in ("pending", "running", "completed"):
            state = {"status": status, "metadata": {"sessionId": child}}
            self.part(info, name, type="tool", tool="task" if child else "read", state=state)
            if child and status == "running":
                self.message(child, "user", said="The sub-agent's prompt.")
                self.step(child)

    def noise(self, _):
        self.message("stranger", "assistant", said="Another conversation.")
        old = self.chance.choice(["id0", "id2"])
        self.publish("message.updated", "root", info=self.stored[old]["info"])


def read_stored(turn, stored):
    messages = [{**each, "parts": list(each["parts"].values())} for each in stored.values()]
    turn.stored(each for each in messages if each["info"]["sessionID"] != "stranger")


@pytest.mark.parametrize("seed", range(0, 300, 50))
def test_nothing_is_lost_or_doubled_whatever_the_stream_misses(seed):
    for chance in map(random.Random, range(seed, seed + 50)):
        history, emitted = History(chance), []
        moments = history.moments
        turn = Assembler("root", "id2", 100, emitted.append, set())
        position = read_up_to = 0
        while position < len(moments):
            luck = chance.random()
            if luck < 0.1:  # a gap
                position = min(position + chance.randint(0, 12), len(moments) - 1)
                turn.streamed({"type": "server.connected"}, 0)
            if luck < 0.2:  # what is stored may be well ahead of the stream
                read_up_to = min(max(read_up_to, position + chance.randint(0, 10)), len(moments) - 1)
                read_stored(turn, moments[read_up_to][1])
            turn.streamed(moments[position][0], 0)
            position += 1
        read_stored(turn, history.stored)

        reply = Transcript(emitted).reply()
        texts = [event for event in emitted if isinstance(event, events.Text)]
        assert reply["answer"] == "\n\n".join(history.answer)
        assert sorted("".join(text.text for text in texts).split(",")) == sorted(
            "".join(history.texts).split(",")
        )
        assert not any(text.replace for text in texts)
        assert sorted((call["id"], call["status"]) for call in reply["tool_calls"]) == [
            (name, "completed") for name in sorted(history.tools)
        ]
        own = [call["id"] for call in reply["tool_calls"] if not call["subagent"]]
        assert own == [name for name in history.tools if name in own]
        assert (reply["steps"], reply["tokens"]["input"]) == (history.steps, 7 * history.steps)


def test_what_a_failed_attempt_said_is_not_part_of_the_answer():
    history = History(random.Random(0))
    info = history.message("root", "assistant")
    for words in ("I was about to", "The answer."):
        history.part(info, next(history.ids), type="step-start")
        history.part(info, next(history.ids), type="text", text=words)
    transcript = Transcript()
    read_stored(Assembler("root", "id2", 100, transcript.add, set()), history.stored)
    assert transcript.reply()["answer"] == "The answer."
