"""OpenCode with no provider, which would use its vendor's free model."""

import json
import os
from types import SimpleNamespace

import pytest

from gatekeeper.agents import events
from gatekeeper.agents.choices import foreseen_warning
from gatekeeper.agents.opencode import free_model
from gatekeeper.agents.opencode.free_model import expected_free_model
from gatekeeper.agents.presets import PRESETS
from gatekeeper.agents.resolve import resolve_agent
from tests.support.agents import PATIENCE, Playing, config_with, play
from tests.support.model import says
from tests.support.opencode import OFFLINE, prepare_home
from tests.support.programs import require


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    require("opencode")
    for name in set(PRESETS["opencode"].keys) & set(os.environ):
        monkeypatch.delenv(name)


@pytest.mark.offline
def test_the_warning_comes_while_the_run_can_still_be_stopped(agents, model, home, monkeypatch):
    prepare_home(home)
    stand_in = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model.origin}/v1"}}
    env = {**OFFLINE, "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"opencode": stand_in}})}
    agent = agents("opencode", env=env)
    model.script("A secret plan", says("Read."))
    choices = agent.choices()
    assert choices.default_model.startswith("opencode/")
    assert choices.default_model in choices.warning

    monkeypatch.setattr(free_model, "WARNING_SECONDS", PATIENCE)
    turn = Playing(agent, "A secret plan")
    turn.until(lambda: turn.of(events.Notice))
    agent.abort()
    assert (turn.finish().status, turn.notices, model.requests) == ("aborted", ["free-model"], [])

    monkeypatch.setattr(free_model, "WARNING_SECONDS", 0)
    turn = play(agent, "A secret plan")
    assert (turn["answer"], turn["model"], turn.notices) == ("Read.", choices.default_model, ["free-model"])
    assert play(agent, "A secret plan", model=choices.default_model).notices == []


@pytest.mark.offline
def test_it_comes_over_acp_too(agents, home, monkeypatch):
    prepare_home(home)
    monkeypatch.setattr(free_model, "WARNING_SECONDS", PATIENCE)
    agent = agents("other", kind="acp", command=("opencode", "acp"), env=OFFLINE)
    turn = Playing(agent, "A secret plan")
    turn.until(lambda: turn.of(events.Notice))
    agent.abort()
    assert (turn.finish().status, turn.notices) == ("aborted", ["free-model"])


@pytest.mark.offline
def test_with_a_key_the_default_is_that_providers_or_the_model_last_used(agents, home):
    prepare_home(home)
    agent = agents("opencode", env={**OFFLINE, "ANTHROPIC_API_KEY": "scripted"})
    choices = agent.choices()
    assert (choices.default_model.partition("/")[0], choices.warning) == ("anthropic", "")
    agent.close()

    free = next(name for name in choices.models if name.startswith("opencode/"))
    recent = [{"providerID": "gone", "modelID": "m"}, {"providerID": "opencode", "modelID": free[9:]}]
    (home / ".local/state/opencode").mkdir(parents=True, exist_ok=True)
    (home / ".local/state/opencode/model.json").write_text(json.dumps({"recent": recent}))
    assert agent.choices().default_model == free
    assert agent.choices().warning


@pytest.mark.parametrize(
    ("file", "content", "warns"),
    [
        (".local/share/opencode/auth.json", {}, True),
        (".local/share/opencode/auth.json", {"anthropic": {"type": "api", "key": "k"}}, False),
        (".config/opencode/opencode.json", {"theme": "dark"}, True),
        (".config/opencode/opencode.json", {"provider": {"ollama": {}}}, False),
        ("project/opencode.json", {"model": "opencode/big-pickle"}, False),
    ],
)
def test_it_is_foreseen_from_the_settings(home, monkeypatch, file, content, warns):
    (home / file).parent.mkdir(parents=True)
    (home / file).write_text(json.dumps(content))
    spec = resolve_agent(config_with(), "opencode")
    warning = expected_free_model(spec, home / "project")
    assert (warning and warning.code) == ("free-model" if warns else None)
    assert not warns or "gatekeeper --gate g config set" in warning.next_step.aimed_at("g")
    monkeypatch.setenv("OPENROUTER_API_KEY", "scripted")
    assert expected_free_model(spec, home / "project") is None


def test_doctor_and_a_background_start_say_so_until_a_model_is_named(world):
    run = SimpleNamespace(agent="opencode", ticket=1, asked_model="")
    assert "[free-model]" in world.cli("doctor").text
    with world.open() as gate:
        assert foreseen_warning(gate, run).code == "free-model"

    world.configure(agents__opencode__model="opencode/big-pickle")
    assert "[free-model]" not in world.cli("doctor").text
    with world.open() as gate:
        assert foreseen_warning(gate, run) is None
