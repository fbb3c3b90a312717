"""How stored events are drawn, however they were cut into batches."""

import random
from itertools import pairwise

import pytest

from gatekeeper.agents.events import Step, Text, Tool, Waiting, to_json
from gatekeeper.cli.run_screen import Screen
from gatekeeper.cli.run_stream import RunStream
from gatekeeper.core.liveness import process_token
from gatekeeper.review.tickets import create_ticket
from gatekeeper.store.events import StoredEvent
from gatekeeper.store.runs import insert_run


@pytest.fixture
def draw(world, capsys):
    with world.open() as gate:
        ticket = create_ticket(gate, "Draw")
        run = insert_run(gate, root=None, ticket=ticket.id, actor="dev", agent="a", process=process_token())

        def draw(*events, notes=False):
            stream = RunStream(gate, Screen(), notes=notes)
            for event in (*events, Step()):
                stream.show([StoredEvent(0, run.id, to_json(event))])
            return capsys.readouterr().out.splitlines()

        yield draw


def test_text_reads_the_same_wherever_the_stream_was_cut(draw):
    text = "<think>private\nplan</think>\n\nIf a < b:\r\n\r\n    use <b>世界</b>\n\n"
    expected = ["  ┆ thinking", "  │ If a < b:", "  │", "  │     use <b>世界</b>"]
    chance = random.Random(4)
    for _ in range(200):
        cuts = [0, *sorted(chance.sample(range(len(text)), chance.randint(0, 25))), len(text)]
        assert draw(*(Text("p", text[a:b]) for a, b in pairwise(cuts))) == expected


def test_thinking_is_folded_unless_it_is_asked_for(draw):
    events = Text("r", "Hmm", "reasoning"), Text("r", ", so", "reasoning"), Text("p", "Yes")
    assert draw(*events) == ["  ┆ thinking", "  │ Yes"]
    assert draw(*events, notes=True) == ["  ┆ Hmm, so", "  │ Yes"]


def test_text_that_is_sent_again_after_a_reconnect_is_not_shown_twice(draw):
    assert draw(Text("p", "One "), Text("p", "One two", replace=True), Text("p", ".")) == ["  │ One two."]
    assert draw(Text("p", "Wrong"), Text("p", "Right", replace=True)) == ["  │ Wrong", "  │ Right"]


def test_a_tool_call_is_one_line_and_its_failure_another(draw, world):
    path = {"filePath": f"{world.root}/auth.clones/T-1/src/a.py"}
    shown = draw(
        Tool("1", "edit", "pending"),
        Tool("1", "edit", "running", input=path),
        Tool("1", "edit", "error", input=path, output="No such\ntext"),
        Waiting("Too many requests", 2, 4.0),
    )
    assert shown[:2] == ["  ▸ edit  src/a.py", "    ✗ edit: No such text"]
    assert "Rate-limited" in shown[2]
    assert len(shown) == 3
