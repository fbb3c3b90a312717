from types import SimpleNamespace

import pytest

from gatekeeper.agents.acp.conversation import Conversation
from gatekeeper.agents.base import AgentSpec, Turn
from gatekeeper.policy.problem import GateError

OLDER = {
    "models": {"currentModelId": "pro", "availableModels": [{"modelId": "pro"}, {"modelId": "flash"}]},
    "modes": {"currentModeId": "default", "availableModes": [{"id": "default"}, {"id": "plan"}]},
}


def spec(**settings):
    return AgentSpec(name="older", kind="acp", command=("older",), **settings)


def test_an_agent_without_config_options_is_switched_the_older_way():
    sent = []
    conversation = Conversation(SimpleNamespace(call=lambda *request: sent.append(request)), "s", OLDER)
    assert conversation.choose(spec(mode="plan"), Turn(prompt="", model="flash")).model == "flash"
    assert conversation.choose(spec(mode="plan"), Turn(prompt="")).model == "pro"
    assert sent == [
        ("session/set_mode", {"sessionId": "s", "modeId": "plan"}),
        ("session/set_model", {"sessionId": "s", "modelId": "flash"}),
        ("session/set_model", {"sessionId": "s", "modelId": "pro"}),
    ]


def test_an_agent_that_offers_no_choices_runs_as_it_is_and_refuses_any():
    conversation = Conversation(None, "s", {})
    assert conversation.choose(spec(), Turn(prompt="")).model == ""
    with pytest.raises(GateError, match="offers none"):
        conversation.choose(spec(mode="plan"), Turn(prompt=""))
