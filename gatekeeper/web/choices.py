"""The models and efforts that each agent offers. Asking starts the agent, so its answer is kept a while."""

from __future__ import annotations

import threading
import time
from collections import defaultdict

from gatekeeper.agents.base import AgentSpec, Choices
from gatekeeper.agents.resolve import resolve_agent
from gatekeeper.runs.start import agent_choices
from gatekeeper.store.gate import Gate

_KEPT_SECONDS = 600


class KnownChoices:
    def __init__(self) -> None:
        self._known: dict[str, tuple[AgentSpec, float, Choices]] = {}
        self._asking: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, gate: Gate, agent: str) -> Choices:
        spec = resolve_agent(gate.config, agent)
        with self._asking[spec.name]:
            known = self._known.get(spec.name)
            if known is None or known[0] != spec or known[1] < time.monotonic():
                known = spec, time.monotonic() + _KEPT_SECONDS, agent_choices(gate, spec.name)
                self._known[spec.name] = known
            return known[2]
