"""Whether a listed network works on this machine, and which logins it cannot keep out of the sandbox."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from gatekeeper.agents.base import AgentSpec
from gatekeeper.agents.resolve import resolve_agent, sandbox_needs
from gatekeeper.core.config import Config, SandboxConfig
from gatekeeper.core.layout import Layout
from gatekeeper.core.redact import is_secret_name
from gatekeeper.core.text import from_git, one_line
from gatekeeper.install.topic import Topic
from gatekeeper.policy.problem import Advice, Command, GateError, Problem
from gatekeeper.sandbox.confinement import Confinement, shell_command
from gatekeeper.sandbox.spec import SandboxSpec

_PROBE_SECONDS = 60


def listed_network_obstacle(config: SandboxConfig) -> Problem | None:
    """None if a listed network works here, found by starting one. `config.network` does not matter."""
    try:
        with _scratch_sandbox(replace(config, network="listed")) as confinement:
            done = confinement.run(shell_command(":"), timeout=_PROBE_SECONDS)
    except GateError as error:
        return error
    except subprocess.TimeoutExpired:
        cause = f"it took over {_PROBE_SECONDS} seconds"
    else:
        if not done.returncode:
            return None
        cause = one_line(from_git(done.stderr)) or f"it exited with {done.returncode}"
    step = Advice("Name what it misses in sandbox.read, or else:", Command("config set sandbox.network open"))
    return Problem("no-sandbox", f"A sandbox with a listed network does not start here ({cause}).", step)


def network_topic(config: Config, checkout: str | None) -> Topic:
    if config.sandbox.network != "listed":
        return Topic(
            "network", 'It is open: agents can reach any host, and read their keys. "listed" stops both.'
        )
    if obstacle := listed_network_obstacle(config.sandbox):
        return Topic("network", warnings=[obstacle])
    topic = Topic("network", "Only listed hosts can be reached, and no API key or login is in the sandbox.")
    for name in filter(None, dict.fromkeys((config.runner.agent, config.review.reviewer))):
        try:
            spec = replace(resolve_agent(config, name), checkout=Path(checkout) if checkout else None)
            inside = _left_inside(config.sandbox, spec)
        except GateError as error:
            topic.summary = (
                f"Only listed hosts can be reached. {name}'s keys cannot be examined ({error.code})."
            )
            continue
        if inside:
            message = f"In its sandbox, {name} can still read {'; '.join(inside)}."
            step = "Only API keys stay outside: export one in place of the login, or accept this."
            topic.warnings.append(Problem("login-inside", message, step))
    with _scratch_sandbox(config.sandbox) as confinement:
        passed = [f"${name}" for name in confinement.variables({}) if is_secret_name(name)]
    if passed:
        message = f"sandbox.pass_env gives set-up and checks {', '.join(passed)}."
        step = "Take out what they do not need. Agents get their providers' keys without it."
        topic.warnings.append(Problem("login-inside", message, step))
    return topic


def _left_inside(config: SandboxConfig, spec: AgentSpec) -> list[str]:
    from gatekeeper.agents.keys.custody import Custody

    with _scratch_sandbox(config, pass_env=sandbox_needs(spec).pass_env) as confinement:
        return Custody(spec, confinement.variables(spec.env)).left_inside()


@contextmanager
def _scratch_sandbox(config: SandboxConfig, **spec: Any) -> Iterator[Confinement]:
    with tempfile.TemporaryDirectory(prefix="gatekeeper-") as scratch:
        (work := Path(scratch, "work")).mkdir()
        space = SandboxSpec(work=work, home=Path(scratch, "home"), **spec)
        yield Confinement(space, config, Layout(Path(scratch, "gate.git")))
