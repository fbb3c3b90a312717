import json

from gatekeeper.agents import trimming
from gatekeeper.agents.events import End, Step, Text, Tool, to_json
from gatekeeper.agents.live import LiveTurn


def stored(*events):
    live = LiveTurn()
    live.emit(*events)
    return live.collect(0), live.transcript.reply()


def test_deltas_are_merged_without_changing_the_reply():
    batch, reply = stored(
        Text("a", "x"), Text("a", "y"), Text("b", "1"), Text("b", "2", replace=True), Text("b", "3")
    )
    assert [event.text for event in batch] == ["xy", "1", "2", "3"]
    assert reply["answer"] == "xy\n\n23"


def test_fifty_megabytes_of_tool_output_are_cut_visibly_and_every_call_is_kept():
    output = "head" + "x" * 50_000 + "tail"
    batch, reply = stored(*(Tool(str(number), "bash", "completed", output=output) for number in range(1000)))
    assert sum(len(event.output) for event in batch) < 1.5 * trimming.TURN_LIMIT
    assert len(reply["tool_calls"]) == 1000
    for call in reply["tool_calls"]:
        assert (call["output"][:4], call["output"][-4:], "characters cut]" in call["output"]) == (
            "head",
            "tail",
            True,
        )


def test_the_answer_survives_a_turn_whose_narration_used_up_the_limit():
    narration = [Text(str(number), "n" * trimming.PART_LIMIT * 2) for number in range(5)]
    _, reply = stored(*narration, Step(), Text("last", "a" * 3000), End("finished"))
    assert reply["answer"] == "a" * 3000
    assert len(reply["notes"]) < 1.1 * trimming.TURN_LIMIT


def test_a_chatty_command_is_not_stored_line_by_line():
    progress = [Tool("1", "bash", "running", output="line\n" * count) for count in range(300)]
    batch, _ = stored(*progress, Tool("1", "bash", "completed", output="all"))
    assert len(batch) < 10
    assert batch[-1].output == "all"


def test_large_or_undecodable_input_becomes_storable():
    arguments = {"path": "a\udcff", "lines": 3, "edits": [{"new": "\ud83d" * 100_000}]}
    [tool, text], _ = stored(Tool("1", "edit", "completed", input=arguments), Text("a", "\ud83d"))
    assert (tool.input["path"], tool.input["lines"], text.text) == ("a\\xff", 3, "\\ud83d")
    assert len(json.dumps(to_json(tool), ensure_ascii=False).encode()) < 5 * trimming.FIELD_LIMIT


def test_nothing_follows_the_end():
    batch, _ = stored(End("aborted"), Text("a", "late"), End("finished"))
    assert batch == [End("aborted")]
