import importlib.util

import pytest

from gatekeeper.agents.presets import PRESETS
from gatekeeper.agents.resolve import resolve_agent, sandbox_needs
from gatekeeper.agents.settings import copy_settings
from gatekeeper.core.config import AgentConfig
from gatekeeper.policy.problem import GateError
from tests.support.agents import config_with


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Only the named programs are on PATH. Nothing here runs them."""
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda *names: [(tmp_path / name).touch(0o755) for name in names]


def refusal(name, **agents):
    with pytest.raises(GateError) as caught:
        resolve_agent(config_with(**agents), name)
    return caught.value


def test_presets_work_by_name_and_take_settings(installed, tmp_path):
    installed("opencode", "gemini")
    config = config_with(gemini=AgentConfig(model="flash"), fast=AgentConfig(kind="opencode", effort="low"))
    assert resolve_agent(config).kind == "opencode"
    gemini, fast = resolve_agent(config, "gemini"), resolve_agent(config, "fast")
    assert (gemini.kind, gemini.command, gemini.model) == (
        "acp",
        (str(tmp_path / "gemini"), "--acp"),
        "flash",
    )
    assert (fast.command, fast.preset, fast.effort) == ((str(tmp_path / "opencode"),), "opencode", "low")


def test_an_unknown_name_is_refused_with_the_likeliest_first():
    error = refusal("cluade", mine=AgentConfig(command=("sh",)))
    assert error.code == "unknown-agent"
    assert error.message.endswith("claude, codex, gemini, mine, opencode.")


def test_what_is_missing_is_named_with_the_way_to_get_it(installed, monkeypatch):
    assert refusal("opencode").next_step == "npm install --global opencode-ai"
    assert "no-such-tool" in refusal("mine", mine=AgentConfig(command=("no-such-tool",))).message
    assert refusal("mine", mine=AgentConfig(model="x")).code == "agent-no-command"
    installed("codex-acp")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "agent-client-protocol" in refusal("codex").next_step


def test_only_a_known_program_gets_its_own_login_and_keys(installed, home):
    installed("claude", "script")
    for login in (".claude/.credentials.json", ".codex/auth.json"):
        (home / login).parent.mkdir()
        (home / login).touch()
    config = config_with(plain=AgentConfig(command=("claude", "-p")), mine=AgentConfig(command=("script",)))
    plain, mine = (sandbox_needs(resolve_agent(config, name)) for name in ("plain", "mine"))
    assert (plain.read, plain.write) == ((home / ".claude/gatekeeper/lent",), ())
    assert "OPENAI_API_KEY" not in plain.pass_env
    assert (mine.read, mine.write, mine.pass_env) == ((), (), ())


def test_settings_are_copied_afresh_and_never_through_a_planted_link(home, tmp_path):
    own, copy, outside = home / ".config/opencode", tmp_path / "home/.config/opencode", tmp_path / "outside"
    for folder in (own, copy.parent, outside):
        folder.mkdir(parents=True)
    (outside / "dotfile").write_text("{}")
    (own / "opencode.json").symlink_to(outside / "dotfile")
    (own / "loop").symlink_to(own)
    copy.symlink_to(outside)

    copy_settings(PRESETS["opencode"], tmp_path / "home")
    (copy / "planted.json").touch()
    copy_settings(PRESETS["opencode"], tmp_path / "home")
    assert [(file.name, file.is_symlink(), file.read_text()) for file in copy.iterdir()] == [
        ("opencode.json", False, "{}")
    ]
    assert [file.name for file in outside.iterdir()] == ["dotfile"]
