"""What runs need from this machine. Without it the gate still holds, so all of this is only warnings."""

from __future__ import annotations

import platform
import tempfile
from dataclasses import replace
from pathlib import Path

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.missing import missing_settings
from gatekeeper.agents.opencode.config import config_problems
from gatekeeper.agents.opencode.free_model import expected_free_model
from gatekeeper.agents.resolve import resolve_agent, sandbox_needs
from gatekeeper.core.config import Config
from gatekeeper.core.formats import size
from gatekeeper.core.layout import Layout
from gatekeeper.install.network import network_topic
from gatekeeper.install.topic import Topic
from gatekeeper.policy.problem import Advice, GateError, Problem, Shell
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.limits import Limits
from gatekeeper.sandbox.probe import probe
from gatekeeper.sandbox.spec import SandboxSpec


def surroundings(config: Config, checkout: str | None) -> list[Topic]:
    return [*_system(), _sandbox(config), network_topic(config, checkout), _agent(config, checkout)]


def _system() -> list[Topic]:
    if platform.system() != "Windows":
        return []
    message = (
        "gatekeeper is untested on native Windows: its hooks, which need the sh of Git for Windows, "
        "running and stopping agents, checks, and the queue. There is no sandbox here either."
    )
    step = Advice("Use WSL 2, with the project in its own file system:", Shell("wsl --install"))
    return [Topic("system", warnings=[Problem("untested-system", message, step)])]


def _sandbox(config: Config) -> Topic:
    try:
        protection = probe(config.sandbox)
    except GateError as error:
        return Topic("sandbox", warnings=[error])
    if protection.confined:
        return Topic("sandbox", protection.reason)
    effect = (
        "Agents and checks will refuse to run."
        if config.sandbox.mode == "required"
        else "Agents run unconfined: the gate stops their mistakes, but not a determined process."
    )
    return Topic(
        "sandbox", warnings=[Problem("no-sandbox", f"{protection.reason} {effect}", protection.next_step)]
    )


def limits_topic(config: Config, layout: Layout) -> Topic:
    """Hard limits are the kernel's. Sampled ones can be passed for a moment."""
    limits, protection = Limits.of(config.sandbox, Path(layout.repo)), probe(config.sandbox)
    sampled = f"{size(limits.memory)} of memory, {limits.processes:,} processes, {size(limits.disk)} written"
    hard = [f"{size(limits.scratch)} in /tmp"] if protection.sizes_scratch else []
    hard += [f"{limits.ceiling:,} processes"] if protection.caps_processes else []
    return Topic("limits", f"Sampled, for each job: {sampled}. Hard: {', '.join(hard) or 'none'}.")


def _agent(config: Config, checkout: str | None) -> Topic:
    topic, errors, uses_opencode = Topic("agent"), [], config.runner.agent == "opencode"
    for name in filter(None, dict.fromkeys((config.runner.agent, config.review.reviewer))):
        try:
            spec = resolve_agent(config, name)
        except GateError as error:
            errors.append(error)
        else:
            topic.summary = f"{topic.summary} {name} runs {spec.command[0]}.".strip()
            uses_opencode |= spec.preset == "opencode"
            spec = replace(spec, checkout=Path(checkout) if checkout else None)
            errors += _missing(config, spec)
            errors += filter(None, [expected_free_model(spec, spec.checkout)])
    if uses_opencode:
        errors += config_problems(Path(checkout) if checkout else None)
    topic.warnings = list({e.message: e for e in errors}.values())
    return topic


def _missing(config: Config, spec: AgentSpec) -> list[GateError]:
    """Asks a sandbox like a ticket's what it would show. Nothing is run in it."""
    with tempfile.TemporaryDirectory(prefix="gatekeeper-") as scratch:
        space = SandboxSpec(
            work=Path(scratch, "work"),
            home=Path(scratch, "home"),
            command=spec.command,
            hide=(spec.checkout,) if spec.checkout else (),
            **vars(sandbox_needs(spec)),
        )
        try:
            return missing_settings(
                spec, Confinement(space, config.sandbox, Layout(Path(scratch, "gate.git")))
            )
        except GateError as error:
            return [] if error.code == "no-sandbox" else [error]  # which has a topic of its own
