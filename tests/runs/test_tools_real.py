"""Each real agent finds the gate's tools, and calls them without asking."""

import pytest

from tests.support.model import ScriptedModel, calls, says
from tests.support.programs import require
from tests.support.real_agents import NAMES, gate_tool, use_agent

pytestmark = pytest.mark.offline


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_checks_proposes_and_asks_then_goes_on_in_each_kind_of_sandbox(world, name, monkeypatch):
    require("bwrap")
    monkeypatch.delenv("IS_SANDBOX", raising=False)  # some containers set it, and Claude Code reads it
    world.configure(sandbox__mode="required", sandbox__network="listed", runner__permissions="deny")
    world.configure(checks__whole__run="echo Lacking | rev; test -e hello.txt")
    world.cli("ticket", "new", "Add a greeting")
    with ScriptedModel() as model:
        use_agent(world, name, model)
        model.script(
            "Add a greeting",
            calls(gate_tool(name, "check", name="whole")),
            calls(gate_tool(name, "propose", title="Add a farewell")),
            calls(gate_tool(name, "finish", status="needs-input", report="In which language?")),
            says("I have asked."),
        )
        model.script("In Welsh, if you please", calls(gate_tool(name, "ticket")), says("Read."))
        run = world.json("run-agent", "T-1")["run"]
        first, checked, *_ = model.requests
        assert "None of them can approve or merge" in first.text
        assert "Check whole: failed" in checked.text and "gnikcaL" in checked.text
        assert {notice["code"] for notice in run["notices"]} <= {"host-refused"}  # Codex asks for GitHub
        assert len(run["tool_calls"]) == 3, run["tool_calls"]
        status = world.json("status")
        assert [entry["code"] for entry in status["needs_you"]] == ["agent-needs-input"]
        assert [each["title"] for each in status["proposed"]] == ["Add a farewell"]

        world.configure(sandbox__network="open")
        world.cli("ticket", "edit", "T-1", "--body", "Say shwmae.")
        run = world.json("run-agent", "T-1", "In Welsh, if you please")["run"]
        assert ([call["status"] for call in run["tool_calls"]], run["notices"]) == (["completed"], [])
        assert "Follow-up F-1 is proposed" in model.requests[-1].text

        world.configure(sandbox__mode="off")
        run = world.json("run-agent", "T-1", "In Welsh, if you please", "--new-session")["run"]
        assert [call["status"] for call in run["tool_calls"]] == ["completed"]
        assert "Follow-up F-1 is proposed" in model.requests[-1].text
    assert "run.answered" not in [entry["event"] for entry in world.log()]
