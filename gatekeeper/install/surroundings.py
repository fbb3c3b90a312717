"""What runs need from this machine. Without it the gate still holds, so all of this is only warnings."""

from __future__ import annotations

from pathlib import Path

from gatekeeper.core.config import Config
from gatekeeper.core.errors import GateError
from gatekeeper.install.problem import Problem
from gatekeeper.install.topic import Topic
from gatekeeper.runner.agents.opencode.config import config_problems
from gatekeeper.runner.agents.resolve import resolve_agent
from gatekeeper.sandbox.probe import probe


def surroundings(config: Config, checkout: str | None) -> list[Topic]:
    return [_sandbox(config), _agent(config, checkout)]


def _sandbox(config: Config) -> Topic:
    try:
        protection = probe(config.sandbox)
    except GateError as error:
        return Topic("sandbox", warnings=[Problem.from_error(error)])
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
    if uses_opencode:
        errors += config_problems(Path(checkout) if checkout else None)
    topic.warnings = [Problem.from_error(error) for error in errors]
    return topic
