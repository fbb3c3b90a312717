"""The user's own MCP servers, commands, rules and skills reach an agent, or are named."""

import json
import sys
from contextlib import closing

import pytest

from gatekeeper.agents.presets import PRESETS
from gatekeeper.agents.settings import copy_settings
from tests.support.agents import Playing, make_agent, play
from tests.support.model import ScriptedModel, says
from tests.support.programs import require
from tests.support.real_agents import NAMES, agent_env

SERVER = """\
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "protocolVersion": (asked.get("params") or {}).get("protocolVersion"),
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
        "tools": [{"name": "find_quince", "description": "Finds", "inputSchema": {"type": "object"}}],
    }
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
RULES = {
    "opencode": ".claude/CLAUDE.md",
    "claude": ".claude/rules/style.md",
    "codex": ".codex/AGENTS.md",
    "gemini": ".gemini/GEMINI.md",
}
COMMANDS = {
    "opencode": (".config/opencode/commands/tidy.md", "Tidy up."),
    "claude": (".claude/commands/tidy.md", "Tidy up."),
    "codex": (".codex/prompts/tidy.md", "Tidy up."),
    "gemini": (".gemini/commands/tidy.toml", 'prompt = "Tidy up."'),
}


def put(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def add_servers(name, home, servers):
    """Each is a command, and the variables that it needs."""
    if name == "codex":
        file = home / ".codex/config.toml"
        tables = (
            f"[mcp_servers.{key}]\ncommand = {json.dumps(program)}\nargs = {json.dumps(words)}\n"
            f"env_vars = {json.dumps(variables)}\nstartup_timeout_sec = 100\n"
            for key, ((program, *words), variables) in servers.items()
        )
        return put(file, (file.read_text() if file.exists() else "") + "".join(tables))
    if name == "opencode":
        table = {
            key: {"type": "local", "command": command, "environment": {v: f"{{env:{v}}}" for v in variables}}
            for key, (command, variables) in servers.items()
        }
        return put(home / ".config/opencode/opencode.jsonc", "// mine\n" + json.dumps({"mcp": table}))
    file = home / (".claude.json" if name == "claude" else ".gemini/settings.json")
    table = {
        key: {"command": program, "args": words, "env": {v: f"${{{v}}}" for v in variables}}
        for key, ((program, *words), variables) in servers.items()
    }
    return put(
        file, json.dumps({**(json.loads(file.read_text()) if file.exists() else {}), "mcpServers": table})
    )


@pytest.mark.offline
@pytest.mark.parametrize("name", NAMES)
def test_the_model_is_told_of_the_users_rules_skills_and_servers(name, home, tmp_path):
    require("bwrap")
    with ScriptedModel() as model:
        env = agent_env(name, model)
        for switch in ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_EXTERNAL_SKILLS"):
            env.pop(switch, None)
        put(home / RULES[name], "Prefer medlars.")
        put(home / COMMANDS[name][0], COMMANDS[name][1])
        skills = home / (".claude/skills" if name == "claude" else ".agents/skills")
        put(skills / "prune/SKILL.md", "---\nname: prune\ndescription: Prunes damsons\n---\nCut.\n")
        shown, hidden = put(skills / "prune/server.py", SERVER), put(home / "my tools/server.py", SERVER)
        commands = {"quince": shown, "far": hidden}
        add_servers(name, home, {key: ([sys.executable, str(file)], []) for key, file in commands.items()})
        model.script("", says("Done."))
        with closing(make_agent(tmp_path, name, "required", env=env)) as agent:
            put(agent.workdir / "GEMINI.md", "This project grows sloes.")
            turn = play(agent, "Hello")
            for _ in range(10):  # servers connect in the background; Codex names them but not their tools
                if "quince" in model.requests[-1].text:
                    break
                play(agent, "Again", session=turn.session)
    assert turn.error is None
    told = model.requests[-1].text
    wanted = ["Prefer medlars.", "Prunes damsons", "quince", *["grows sloes"] * (name == "gemini")]
    assert [words for words in wanted if words not in told] == []
    assert (tmp_path / "agent-home" / COMMANDS[name][0]).read_text() == COMMANDS[name][1]
    (notice,) = (notice for notice in turn.transcript.notices if notice.code == "agent-setting-missing")
    assert f'"{hidden}" to sandbox.read' in notice.message


def named_by_doctor(world):
    warnings = world.json("doctor")["warnings"]
    return [
        f"{each['message']} {each['next']}" for each in warnings if each["code"] == "agent-setting-missing"
    ]


@pytest.mark.parametrize("name", NAMES)
def test_doctor_names_what_a_server_lacks_until_it_is_admitted(world, name, home, monkeypatch):
    require("bwrap")
    require(PRESETS[name].command[0])
    monkeypatch.setenv("NOTES_TOKEN", "secret-value")
    script = put(home / "tools/server.py", SERVER)
    add_servers(name, home, {"notes": (["sh", str(script), "/tmp"], ["NOTES_TOKEN", "NOT_SET_AT_ALL"])})
    world.configure(runner__agent=name)
    found = named_by_doctor(world)
    wanted = [f'"{script}" to sandbox.read', '"NOTES_TOKEN" to sandbox.pass_env'][
        : 1 if name == "opencode" else 2
    ]
    assert len(found) == len(wanted) and all(any(words in line for line in found) for words in wanted)
    world.configure(sandbox__read=["~/tools"], sandbox__pass_env=["NOTES_*"])
    assert named_by_doctor(world) == []


def test_doctor_names_hooks_imports_and_server_logins_that_claude_code_will_lack(world, home):
    require("bwrap")
    require("claude-agent-acp")
    hook, notes = put(home / "hooks/lint.sh", ""), put(home / "notes/style.md", "")
    put(home / ".claude/hooks/copied.sh", "")
    hooks = [{"command": "sh $HOME/hooks/lint.sh"}, {"command": "~/.claude/hooks/copied.sh"}]
    put(home / ".claude/settings.json", "\ufeff" + json.dumps({"hooks": {"Stop": [{"hooks": hooks}]}}))
    put(home / ".claude/CLAUDE.md", "See @~/notes/style.md and ask @nobody")
    put(home / ".claude/.credentials.json", '{"mcpOAuth": {"a|1": {"serverName": "wiki", "expiresAt": 1}}}')
    world.configure(runner__agent="claude")
    first, second, third = named_by_doctor(world)
    assert (str(hook) in first, str(notes) in second, '"wiki"' in third) == (True, True, True)

    put(home / ".claude.json", json.dumps({"projects": {str(world.checkout): {"mcpServers": {"mine": {}}}}}))
    world.configure(sandbox__mode="off")
    (only,) = named_by_doctor(world)
    assert "--scope user mine" in only


def test_claude_code_gets_the_servers_of_this_checkout_and_nothing_of_other_projects(home, tmp_path):
    projects = {
        "/here": {"mcpServers": {"local": {}}, "history": ["x"]},
        "/there": {"mcpServers": {"other": {}}},
    }
    put(home / ".claude.json", json.dumps({"mcpServers": {"user": {}}, "projects": projects}))
    copy_settings(PRESETS["claude"], tmp_path, checkout="/here")
    assert json.loads((tmp_path / ".claude.json").read_text()) == {"mcpServers": {"user": {}, "local": {}}}


def test_a_setting_that_the_user_does_not_have_is_removed_from_the_sandbox(tmp_path):
    planted = [put(tmp_path / name, "old") for name in (".codex/AGENTS.md", ".codex/rules/old.rules")]
    copy_settings(PRESETS["codex"], tmp_path)
    assert [file.exists() for file in planted] == [False, False]


@pytest.mark.parametrize("name", ["opencode", "gemini"])
def test_logins_that_are_saved_in_place_are_shared_both_ways(name, home, tmp_path):
    require("bwrap")
    login = put(home / PRESETS[name].logins[0], "first")
    script = f"cat {login}; echo ' seen'; until grep -q outside {login}; do sleep 0.1; done; printf inside > {login}"
    with closing(
        make_agent(tmp_path, name, "required", kind="command", command=("sh", "-c", script))
    ) as agent:
        turn = Playing(agent, "")
        turn.until(lambda: "first seen" in turn.streamed)
        login.write_text("outside")
        assert turn.finish().error is None
    assert login.read_text() == "inside"
