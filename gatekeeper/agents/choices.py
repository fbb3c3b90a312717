"""Which agents a gate can run, and which models and efforts each really offers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from gatekeeper.agents.base import Choices
from gatekeeper.agents.resolve import agent_names, create_agent, resolve_agent, sandbox_needs
from gatekeeper.core.database import get_meta
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact
from gatekeeper.policy.problem import GateError, reword
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run


def list_agents(gate: Gate) -> list[dict[str, Any]]:
    """The default one first. Starts nothing; `error` says why an agent cannot be used."""
    config, agents = gate.config, []
    for name in dict.fromkeys([config.runner.agent, *agent_names(config)]):
        agent: dict[str, Any] = {"name": name, "default": name == config.runner.agent}
        try:
            spec = resolve_agent(config, name)
            agent.update(kind=spec.kind, model=spec.model or None, effort=spec.effort or None, error=None)
        except GateError as error:
            agent.update(kind=None, model=None, effort=None, error=error)
        agents.append(agent)
    return agents


def describe_agents(gate: Gate, name: str | None, progress: Progress) -> list[dict[str, Any]]:
    """Every agent with its choices, or only the named one. Only that one's failure is raised."""
    if name:
        resolve_agent(gate.config, name)
    agents: list[dict[str, Any]] = [
        {**agent, "models": {}, "modes": [], "warning": None}
        for agent in list_agents(gate)
        if name in (None, agent["name"])
    ]
    for agent in (agent for agent in agents if not agent["error"]):
        progress.doing(f"Asking {agent['name']}")
        try:
            choices = agent_choices(gate, agent["name"])
        except GateError as error:
            if name:
                raise
            gate.log.failure("agent.choices-failed", error, agent=agent["name"])
            agent["error"] = error.but(
                message=redact(error.message), next_step=reword(error.next_step, redact)
            )
        else:
            agent.update(model=choices.default_model or None, effort=choices.default_effort or None)
            agent.update(models=choices.models, modes=choices.modes, warning=choices.warning or None)
    return agents


def foreseen_warning(gate: Gate, run: Run) -> GateError | None:
    """For a command that leaves before the run's own notices come. Starts nothing."""
    from gatekeeper.agents.opencode.free_model import expected_free_model

    if run.asked_model:
        return None
    clone, checkout = Path(gate.layout.clone(run.ticket)), get_meta(gate.db.conn, "checkout")
    project = Path(checkout) if checkout and not clone.is_dir() else clone
    return expected_free_model(resolve_agent(gate.config, run.agent), project)


def agent_choices(gate: Gate, name: str = "") -> Choices:
    """Asks the program itself, confined as in a run but in an empty folder. That takes a few seconds."""
    from gatekeeper.sandbox.confinement import Confinement
    from gatekeeper.sandbox.spec import SandboxSpec
    from gatekeeper.sandbox.untrusted import scratch_folder

    spec = resolve_agent(gate.config, name)
    needs = sandbox_needs(spec)
    with scratch_folder() as scratch:
        work = scratch / "work"
        work.mkdir()
        space = SandboxSpec(
            work=work,
            home=work.with_name("home"),
            purpose="choices",
            command=spec.command,
            read=needs.read,
            write=needs.write,
            pass_env=needs.pass_env,
        )
        agent = create_agent(spec, Confinement(space, gate.config.sandbox, gate.layout), work, gate.log)
        try:
            return agent.choices()
        finally:
            agent.close()
