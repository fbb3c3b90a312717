"""Real OpenCode's start-up, death and settings. Each test pays for a server, so each checks several things."""

import json
import socket

import httpx
import psutil
import pytest

from tests.support.agents import Playing, is_running, play
from tests.support.model import Hold, bash, calls, says
from tests.support.opencode import OFFLINE, opencode_config, opencode_env, prepare_home
from tests.support.sandbox import git


@pytest.fixture
def opencode(agents, model, home):
    prepare_home(home)
    return lambda env=None, **settings: agents("opencode", env=env or opencode_env(model), **settings)


def test_a_crash_is_reported_and_a_new_process_continues_the_conversation(opencode, model):
    model.script("First words", says("Half of", Hold()))
    model.script("Second words", says("Whole."))
    agent = opencode()
    first = Playing(agent, "First words")
    first.until(lambda: first.streamed)
    old = agent.running.server
    assert httpx.get(f"{old.url}/global/health", trust_env=False).status_code == 401
    old.program.process.kill()
    assert (first.finish().error["code"], first["answer"]) == ("agent-crashed", "Half of")

    second = play(agent, "Second words", session=first.session)
    assert (second.streamed, second.session, second.notices) == ("Whole.", first.session, [])
    assert "First words" in model.requests_for("Second words")[0].text
    assert agent.running.server.password != old.password

    family = psutil.Process(agent.running.server.program.process.pid).children(recursive=True)
    agent.close()
    assert list(filter(is_running, family)) == []


def test_only_the_agents_own_edits_to_project_settings_show(opencode, model):
    agent = opencode()
    clone = agent.workdir
    prepare_home(clone)
    (clone / ".config/opencode").rename(clone / ".opencode")
    (clone / "AGENTS.md").write_text("Always mention otters.\n")
    (clone / "opencode.json").write_bytes(b'\xef\xbb\xbf{\r\n  "share": "disabled"\r\n}\r\n')
    (clone / ".opencode/opencode.jsonc").write_text('{ // ours\n  "username": "before",\n}\n')
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Add settings")
    model.script("Rename", calls(bash("sed -i s/before/after/ .opencode/opencode.jsonc")), says("Renamed."))

    assert play(agent, "Rename")["answer"] == "Renamed."
    assert git(clone, "status", "--porcelain", "-uall") == "M .opencode/opencode.jsonc"
    assert (clone / ".opencode/opencode.jsonc").read_text() == '{ // ours\n  "username": "after",\n}\n'
    assert "Always mention otters." in model.requests_for("Rename")[0].text


def test_the_users_settings_and_login_just_work(opencode, model, tmp_path, monkeypatch):
    """With no model chosen, the one that OpenCode falls back on is reported."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "elsewhere/.config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("TEAM_MODEL_URL", f"{model.origin}/v1")
    settings = opencode_config(model)
    del settings["model"], settings["provider"]["mock"]["models"]["m1"], settings["small_model"]
    settings["provider"]["mock"]["options"] = {"baseURL": "{env:TEAM_MODEL_URL}"}
    (prepare_home(tmp_path / "elsewhere") / "opencode.json").write_text(json.dumps(settings))
    (tmp_path / "data/opencode").mkdir(parents=True)
    (tmp_path / "data/opencode/auth.json").write_text('{"mock": {"type": "api", "key": "from-the-login"}}')
    model.script("Log in", says("In."))

    turn = play(opencode(env=OFFLINE), "Log in")
    assert (turn["answer"], turn["model"]) == ("In.", "mock/m2")
    assert model.requests_for("Log in")[0].authorization == "Bearer from-the-login"


def test_a_configured_port_that_is_taken_is_refused_and_its_owner_left_alone(opencode):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        error = play(opencode(port=squatter.getsockname()[1]), "Hello").error
        assert error["code"] == "port-taken"
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()


def test_broken_settings_name_their_file_and_no_model_says_how_to_log_in(opencode, model):
    agent = opencode(env=opencode_env(model, enabled_providers=["nobody"]))
    (agent.workdir / "opencode.json").write_text("{ oops")
    error = play(agent, "Hello").error
    assert error["code"] == "bad-agent-config"
    assert str(agent.workdir / "opencode.json") in error["message"]

    (agent.workdir / "opencode.json").unlink()
    error = play(agent, "Hello").error
    assert error["code"] == "no-model"
    assert "opencode auth login" in error["next"]


def test_a_long_broken_file_of_the_users_is_named(opencode, home):
    agent, file = opencode(), home / ".config/opencode/opencode.json"
    file.write_text("{\n" + '"username": "dev"\n' * 45 + "}")
    error = play(agent, "Hello").error
    assert (error["code"], str(file) in error["message"]) == ("bad-agent-config", True)


def test_a_program_that_dies_at_start_up_is_quoted(opencode):
    error = play(opencode(command=("sh", "-c", "echo 'Illegal instruction' >&2; exit 132")), "Hello").error
    assert (error["code"], error["message"]) == (
        "agent-start-failed",
        "OpenCode exited with status 132:\nIllegal instruction",
    )


def test_a_start_up_that_hangs_can_be_aborted(opencode):
    agent = opencode(command=("sh", "-c", "sleep 600"))
    turn = Playing(agent, "Hello").until(lambda: agent.program)
    agent.abort()
    assert turn.finish().status == "aborted"
    assert not agent.running.server.program.alive
