"""One run, from its start to the end of the agent's turn."""

from __future__ import annotations

import threading
from concurrent.futures import wait
from dataclasses import replace
from pathlib import Path

from gatekeeper.agents.base import TICK_SECONDS, Agent
from gatekeeper.agents.resolve import create_agent, resolve_agent, sandbox_needs
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.workspace import create_clone, prepare_clone, reset_clone, ticket_confinement
from gatekeeper.core.clock import now
from gatekeeper.core.liveness import process_token
from gatekeeper.repo.candidates import checked_on
from gatekeeper.repo.source import source_checkout
from gatekeeper.review.tickets import require_open
from gatekeeper.runs.briefing import prepare_turn, ticket_text
from gatekeeper.runs.recorder import Ending, explained, record_start, run_progress
from gatekeeper.runs.supervisor import Supervisor, failed, in_background
from gatekeeper.runs.tool_access import PYTHON, ToolAccess, local_caller
from gatekeeper.runs.tools import toolbox
from gatekeeper.sandbox.probe import demand
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job, LeaseLost, update_job
from gatekeeper.store.revisions import get_revision, newest_revision
from gatekeeper.store.runs import Run, get_run, update_run
from gatekeeper.store.tickets import Ticket, get_ticket

_PROGRESS_SECONDS = 0.5  # set-up reports every line that it prints; a few are enough


def execute(gate: Gate, job: Job, warm_agent: WarmAgent, terminated: threading.Event) -> Ending:
    """Whatever goes wrong becomes the ending, which the caller stores once the work is saved."""
    assert job.run
    with gate.transaction():
        update_job(gate, job)
        update_run(gate, job.run, started_at=now(), process=process_token(), waiting=None)
        if job.arguments.get("ticket_text"):  # it may have been edited while the run waited
            update_run(gate, job.run, prompt=ticket_text(get_ticket(gate, job.ticket)))
    run = get_run(gate, job.run)
    try:
        return _play(gate, job, run, warm_agent, terminated)
    except LeaseLost:
        raise
    except Exception as error:
        return failed(run, explained(gate, run, error))


def _play(gate: Gate, job: Job, run: Run, warm_agent: WarmAgent, terminated: threading.Event) -> Ending:
    supervisor = Supervisor(gate, job, run, terminated)
    ticket = require_open(gate, get_ticket(gate, run.ticket))
    if gate.config.workers.takes("run"):
        from gatekeeper.runs.remote import play_on_worker

        if run.role == "work":
            _prepare(gate, ticket, run, supervisor, set_up=False)
        progress = run_progress(gate, run, every=_PROGRESS_SECONDS)
        return supervisor.cut_short() or play_on_worker(gate, job, ticket, run, supervisor, progress)
    protection = demand(gate.config.sandbox)
    record_start(gate, run, protection.confined, protection.reason)
    if run.role == "work":
        create_clone(gate, ticket, run_progress(gate, run, every=_PROGRESS_SECONDS))
    agent = warm_agent.agent_for(gate, ticket, run)
    if run.role == "work":
        if not gate.config.runner.setup:  # set-up may be what installs the agent, or tools that it looks for
            agent.start()
        _prepare(gate, ticket, run, supervisor)
    if ending := supervisor.cut_short():
        return ending
    turn = prepare_turn(gate, ticket, run)
    update_job(gate, job, sent=True)
    if warm_agent.tools is None:
        return supervisor.take_turn(agent, turn)
    with warm_agent.tools.offering(turn, local_caller(gate, run)) as turn:
        return supervisor.take_turn(agent, turn)


def _prepare(gate: Gate, ticket: Ticket, run: Run, supervisor: Supervisor, *, set_up: bool = True) -> None:
    """Set-up can take minutes, so a stop and the time limit must reach it too."""

    def work(own: Gate) -> None:
        if run.from_revision is not None:
            _rewind(own, ticket, run, run.from_revision)
        prepare_clone(own, ticket, run_progress(own, run, every=_PROGRESS_SECONDS), set_up=set_up)

    prepared = in_background(gate, work)
    while not wait([prepared], TICK_SECONDS).done:
        if supervisor.cut_short():
            Registry(gate.layout).release(ticket.id, "setup")
    if not supervisor.cut_short():
        prepared.result()


def _rewind(gate: Gate, ticket: Ticket, run: Run, number: int) -> None:
    commit, place = gate.tip(ticket.branch), ticket.branch
    if number:
        commit, place = get_revision(gate, ticket.id, number).sha, f"revision {number}"
    elif (newest := newest_revision(gate, ticket.id)) and checked_on(gate, newest, commit) != commit:
        commit, place = newest.base, "the work that it comes after"
    saved = reset_clone(gate, ticket, commit)
    kept = f" What it held is saved at {', '.join(saved)}." if saved else ""
    run_progress(gate, run).say(f"The clone was put back on {place}.{kept}")


class WarmAgent:
    """The agent that a worker holds, from one run to the next."""

    def __init__(self) -> None:
        self.taken = threading.Event()
        self.tools: ToolAccess | None = None
        self._agent: Agent | None = None
        self._settings: object = None

    def agent_for(self, gate: Gate, ticket: Ticket, run: Run) -> Agent:
        """The agent of the last run if its settings still hold, else a new one. It is not started here."""
        spec = replace(resolve_agent(gate.config, run.agent), checkout=source_checkout(gate))
        offered = toolbox(gate, run)
        settings = (spec, gate.config.sandbox, run.workdir, offered)
        if self._agent and settings == self._settings:
            return self._agent
        self.vacate()
        purpose = "agent" if run.role == "work" else "review"
        # Another worker's warm agent would share this one's data, and perhaps its port.
        Registry(gate.layout).release(ticket.id, purpose)
        # A sandbox shows only folders that exist when it starts, and the agent may start before this is filled.
        stand_in = TicketClone(gate, ticket).stand_in
        stand_in.mkdir(parents=True, exist_ok=True)
        needs = sandbox_needs(spec)
        confinement = ticket_confinement(
            gate,
            ticket,
            purpose=purpose,
            command=(*spec.command, PYTHON) if offered else spec.command,
            read=needs.read,
            write=needs.write,
            pass_env=needs.pass_env,
            work=Path(run.workdir) if run.workdir else None,
            read_only_work=run.role != "work",
        )
        if offered:
            self.tools = ToolAccess(offered, spec, confinement, stand_in, gate.log)
            spec = self.tools.spec
        self._agent = create_agent(spec, confinement, confinement.spec.work, gate.log)
        self._settings = settings
        self.taken.set()
        return self._agent

    def vacate(self) -> None:
        self.taken.clear()
        agent, self._agent = self._agent, None
        if agent:
            agent.close()
        tools, self.tools = self.tools, None
        if tools:
            tools.close()
