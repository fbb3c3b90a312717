"""From an agent's name to something that runs."""

from __future__ import annotations

import importlib.util
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gatekeeper.agents.base import Agent, AgentSpec, Needs, unknown_choice
from gatekeeper.agents.presets import PRESETS
from gatekeeper.agents.settings import needs_of
from gatekeeper.core.config import AgentConfig, Config
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import Advice, Command, GateError, Shell

if TYPE_CHECKING:
    from gatekeeper.sandbox.confinement import Confinement


def agent_names(config: Config) -> list[str]:
    return list(dict.fromkeys([*config.agents, *PRESETS]))


def require_known(config: Config, name: str) -> None:
    if name not in agent_names(config):
        next_step = Advice(
            "Pass one of them to --agent, or add yours:",
            Command("config edit"),
            browser="Choose one of them in the Agent menu.",
        )
        raise unknown_choice("agent", name, agent_names(config), "This gate", next_step)


def resolve_agent(config: Config, name: str = "") -> AgentSpec:
    """The named agent, else the gate's default. Refuses one that is unknown or not installed."""
    name = name or config.runner.agent
    require_known(config, name)
    spec = _describe(name, config.agents.get(name, AgentConfig()))
    if config.workers.takes("run") and not shutil.which(spec.command[0], path=spec.env.get("PATH")):
        return spec  # only the workers need it
    arguments = (os.path.expanduser(word) if word.startswith("~/") else word for word in spec.command[1:])
    spec = replace(spec, command=(_find_program(spec), *arguments))
    if spec.kind == "acp" and importlib.util.find_spec("acp") is None:
        reason = f"The agent {name} speaks ACP, and gatekeeper was installed without its acp extra."
        step = Advice(
            "Install agent-client-protocol into gatekeeper's Python environment, as in:",
            Shell("pipx inject git-gatekeeper agent-client-protocol"),
        )
        raise GateError("agent-not-installed", reason, step)
    return spec


def sandbox_needs(spec: AgentSpec) -> Needs:
    return needs_of(PRESETS[spec.preset]) if spec.preset else Needs()


def create_agent(spec: AgentSpec, confinement: Confinement, workdir: Path, log: Log) -> Agent:
    """`workdir` is the folder that the confinement starts programs in. Nothing is started yet."""
    if spec.kind == "opencode":
        from gatekeeper.agents.opencode.agent import OpenCodeAgent

        return OpenCodeAgent(spec, confinement, workdir, log)
    if spec.kind == "acp":
        from gatekeeper.agents.acp.agent import AcpAgent

        return AcpAgent(spec, confinement, workdir, log)
    from gatekeeper.agents.command import CommandAgent

    return CommandAgent(spec, confinement, workdir, log)


def _describe(name: str, settings: AgentConfig) -> AgentSpec:
    preset_name = _preset_for(name, settings)
    preset = PRESETS.get(preset_name)
    kind = settings.kind or (PRESETS[name].kind if name in PRESETS else "command")
    command = settings.command
    if not command and preset and kind == preset.kind:
        command = preset.command
    if not command:
        step = Command("config set", f"agents.{name}.command", '["program", "argument"]')
        raise GateError("agent-no-command", f"The agent {name} has no command to run.", step)
    return AgentSpec(
        name=name,
        kind=kind,
        command=command,
        preset=preset_name,
        model=settings.model,
        effort=settings.effort,
        mode=settings.mode,
        env={**preset.env, **settings.env} if preset else settings.env,
        port=settings.port,
    )


def _preset_for(name: str, settings: AgentConfig) -> str:
    """An agent under another name still needs the login of the program that it runs."""
    if name in PRESETS:
        return name
    if settings.kind == "opencode":
        return "opencode"
    program = Path(settings.command[0]).stem if settings.command else ""
    return next((key for key, preset in PRESETS.items() if program in (key, preset.command[0])), "")


def _find_program(spec: AgentSpec) -> str:
    program = os.path.expanduser(spec.command[0])
    if os.path.dirname(program) and not os.path.isabs(program):
        return program  # a script of the project, found in the clone
    if found := shutil.which(program, path=spec.env.get("PATH")):
        return os.path.abspath(found)
    preset = PRESETS.get(spec.preset)
    if preset and program == preset.command[0]:
        message = f"{preset.title} is not installed: there is no {program} on your PATH."
        raise GateError("agent-not-installed", message, Shell(f"npm install --global {preset.package}"))
    reason = f"The agent {spec.name} runs {program}, which was not found or is not executable."
    step = Advice(f"Install it, or correct agents.{spec.name}.command:", Command("config edit"))
    raise GateError("agent-not-installed", reason, step)
