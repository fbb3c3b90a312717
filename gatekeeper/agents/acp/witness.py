"""How an ACP turn really ended. Agents answer `end_turn` after failures too, and each leaves its own evidence."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from gatekeeper.agents import endings
from gatekeeper.agents.base import TICK_SECONDS, AgentSpec
from gatekeeper.agents.events import Event
from gatekeeper.policy.problem import Command, GateError

Json = dict[str, Any]
_Found = TypeVar("_Found")

RECORD_SECONDS = 15.0  # how long an agent may take to write down a turn that it has ended
_SIGNS_OF_LOGIN = ("_API_KEY", "API_KEY_INVALID", "invalid_grant")
_LOGIN_REQUIRED = -32000


class Refused(GateError):
    """The agent answered a request with an error. `number` and `data` are the JSON-RPC error's."""

    def __init__(self, spec: AgentSpec, method: str, words: str, number: int, data: Json) -> None:
        self.words, self.number, self.data = words, number, data
        if number == _LOGIN_REQUIRED or any(sign in words for sign in _SIGNS_OF_LOGIN):
            super().__init__("provider-login", words, endings.log_in_step(spec))
        elif method == "session/prompt":
            super().__init__("provider-error", words, endings.OTHER_MODEL)
        else:
            message = f"The agent {spec.name} refused {method}: {words}"
            super().__init__("agent-error", message, Command("doctor"))


class Witness:
    """Lives as long as the agent's process. This one takes the agent at its word."""

    def __init__(self, spec: AgentSpec, home: Path, confined: bool) -> None:
        """`home` is the ticket's folder that a sandbox shows as the user's home."""
        self.spec, self.home, self.confined = spec, home, confined
        self.emit: Callable[[Event], None] = lambda event: None

    def environment(self) -> dict[str, str]:
        """Variables that make the agent leave evidence, or suit it to the gate's tools."""
        return {}

    def is_gate_tool(self, call: Json) -> bool:
        """Whether a request for permission is for one of the gate's tools, which need none."""
        return False

    def begin(self, session: str) -> None:
        """A prompt is about to be sent."""

    def hear(self, update: Json) -> None:
        """Called with every update of the turn."""

    def explain(self, refusal: Refused) -> GateError:
        """Why the prompt was answered with an error."""
        return refusal

    def shortfall(self) -> GateError | None:
        """Why a turn that ended with `end_turn` has failed, if it has."""
        return None

    def close(self) -> None:
        """The process has ended."""


class OpenCodeWitness(Witness):
    def shortfall(self) -> None:
        self.emit(endings.ending_unknown("Over ACP, OpenCode does not say when a reply was cut off."))


def wait_for_record(read: Callable[[], _Found | None]) -> _Found | None:
    deadline = time.monotonic() + RECORD_SECONDS
    while (found := read()) is None and time.monotonic() < deadline:
        time.sleep(TICK_SECONDS)
    return found
