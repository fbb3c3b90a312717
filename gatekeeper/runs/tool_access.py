"""How an agent reaches its tools: a port that the worker serves, and the variables and words that name it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from gatekeeper.agents.base import AgentSpec, Turn
from gatekeeper.agents.mcp import Caller, Json, Toolbox, ToolServer
from gatekeeper.clones.stand_in import place_command
from gatekeeper.core.log import Log
from gatekeeper.policy.names import shell_word
from gatekeeper.runs.tools import call
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.ports import LOOPBACK
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run

PYTHON = os.path.realpath(sys.executable)  # runs the sandbox's `gatekeeper`, so the sandbox must show it


class ToolAccess:
    """Lives as long as its agent, which connects when it starts."""

    def __init__(
        self, toolbox: Toolbox, spec: AgentSpec, confinement: Confinement, stand_in: Path, log: Log
    ) -> None:
        self._server = ToolServer(toolbox, log)
        self._confined, self._speaks_mcp = confinement.confined, spec.kind != "command"
        place_command(stand_in)  # a reviewer's ticket may never have had a clone
        self._program = stand_in / "bin" / "gatekeeper"
        self._port = confinement.serve(self._server.attend)
        url = f"http://{LOOPBACK}:{self._port.number}{self._server.path}"
        env = {
            "GATEKEEPER_TOOLS": str(self._program),
            "GATEKEEPER_TOOLS_URL": url,
            "GATEKEEPER_TOOLS_PYTHON": PYTHON,
            **({} if confinement.network else _past_the_proxy(spec)),
        }
        self.spec = replace(spec, tools_url=url, env={**spec.env, **env})

    @contextmanager
    def offering(self, turn: Turn, caller: Caller) -> Iterator[Turn]:
        """An agent that speaks no MCP never sees the server's instructions, so they join the turn's."""
        if not self._speaks_mcp and turn.system:
            name = "gatekeeper" if self._confined else shell_word(str(self._program))
            how = f"They are shell commands. For their arguments, run: {name} --help"
            turn = replace(turn, system=f"{turn.system}\n{self._server.toolbox.instructions}\n{how}\n")
        with self._server.offering(caller):
            yield turn

    def close(self) -> None:
        self._port.close()


def local_caller(gate: Gate, run: Run) -> Caller:
    def caller(name: str, arguments: Json, cancelled: Callable[[], bool]) -> str:
        with Gate(gate.layout.repo, gate.actor) as own:  # each call has a thread of its own
            return call(own, run, name, arguments, cancelled)

    return caller


def _past_the_proxy(spec: AgentSpec) -> dict[str, str]:
    """The user's proxy could not reach the port, and must not learn its address."""
    env = {name.upper(): value for name, value in {**os.environ, **spec.env}.items()}
    exempt = env.get("NO_PROXY", "")
    if not any(env.get(f"{scheme}_PROXY") for scheme in ("HTTP", "HTTPS", "ALL")):
        return {}
    if {LOOPBACK, "*"} & {name.strip() for name in exempt.split(",")}:
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), f"{exempt},{LOOPBACK}".lstrip(","))
