"""The four agents that work by name, each against the scripted model.

@pytest.mark.offline
@pytest.mark.parametrize("name", NAMES)
def test_it(world, name):
    with ScriptedModel() as model:
        model.script("", calls(shell(name, "echo hi > hello.txt")), says("Done."))
        use_agent(world, name, model)
        ...  # gatekeeper run-agent T-1
"""

from pathlib import Path

from tests.support.claude import claude_env
from tests.support.codex import codex_env
from tests.support.gemini import gemini_env
from tests.support.model import Call, bash
from tests.support.opencode import opencode_env, prepare_home

_ENVS = {"opencode": opencode_env, "claude": claude_env, "codex": codex_env, "gemini": gemini_env}
NAMES = list(_ENVS)


def agent_env(name, model):
    """Prepares the user's home, and returns the variables that point the agent at `model`."""
    if name == "opencode":
        prepare_home(Path.home())
    return _ENVS[name](model)


def use_agent(world, name, model):
    """Makes it the gate's default agent."""
    variables = {f"agents__{name}__env__{key}": value for key, value in agent_env(name, model).items()}
    world.configure(runner__agent=name, **variables)


def shell(name, command):
    """The call by which that agent runs a command."""
    return {
        "opencode": bash(command),
        "claude": Call("Bash", {"command": command}),
        "codex": Call("exec_command", {"cmd": command, "login": False}),
        "gemini": Call("run_shell_command", {"command": command}),
    }[name]


def gate_tool(agent, tool, /, **arguments):
    """The call by which that agent uses one of the gate's tools."""
    prefixes = {
        "opencode": "gatekeeper_",
        "claude": "mcp__gatekeeper__",
        "codex": "mcp__gatekeeper.",
        "gemini": "mcp_gatekeeper_",
    }
    return Call(prefixes[agent] + tool, arguments)
