"""The agent that a worker holds, from one run to the next."""

from __future__ import annotations

import threading
from dataclasses import replace
from pathlib import Path

from gatekeeper.agents.base import Agent
from gatekeeper.agents.resolve import create_agent, resolve_agent, sandbox_needs
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.workspace import ticket_confinement
from gatekeeper.repo.source import source_checkout
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import Ticket


class WarmAgent:
    def __init__(self) -> None:
        self.taken = threading.Event()
        self._agent: Agent | None = None
        self._settings: object = None

    def agent_for(self, gate: Gate, ticket: Ticket, run: Run) -> Agent:
        """The agent of the last run if its settings still hold, else a new one. It is not started here."""
        spec = replace(resolve_agent(gate.config, run.agent), checkout=source_checkout(gate))
        settings = (spec, gate.config.sandbox, run.workdir)
        if self._agent and settings == self._settings:
            return self._agent
        self.vacate()
        purpose = "agent" if run.role == "work" else "review"
        # Another worker's warm agent would share this one's data, and perhaps its port.
        Registry(gate.layout).release(ticket.id, purpose)
        # A sandbox shows only folders that exist when it starts, and the agent may start before this is filled.
        TicketClone(gate, ticket).stand_in.mkdir(parents=True, exist_ok=True)
        needs = sandbox_needs(spec)
        confinement = ticket_confinement(
            gate,
            ticket,
            purpose=purpose,
            command=spec.command,
            read=needs.read,
            write=needs.write,
            pass_env=needs.pass_env,
            work=Path(run.workdir) if run.workdir else None,
            read_only_work=run.role != "work",
        )
        self._agent = create_agent(spec, confinement, confinement.spec.work, gate.log)
        self._settings = settings
        self.taken.set()
        return self._agent

    def vacate(self) -> None:
        self.taken.clear()
        agent, self._agent = self._agent, None
        if agent:
            agent.close()
