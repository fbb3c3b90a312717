"""Starting runs, and waiting for them."""

from __future__ import annotations

import os
import secrets
import time
from pathlib import Path

from gatekeeper.agents.choices import agent_choices, list_agents
from gatekeeper.agents.resolve import resolve_agent
from gatekeeper.core.detached import module_command, start_detached
from gatekeeper.core.liveness import process_token
from gatekeeper.core.text import one_line
from gatekeeper.install.health import require_healthy
from gatekeeper.jobs.nap import CAN_NAP
from gatekeeper.jobs.queue import RunQueue, record_hold
from gatekeeper.jobs.recovery import recover_runs, worker_output
from gatekeeper.jobs.watch import nap_file
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.tickets import clean_text, require_open, require_undecided
from gatekeeper.runs.briefing import ticket_text
from gatekeeper.sandbox.probe import demand
from gatekeeper.store import runs, sessions
from gatekeeper.store.events import append_events, stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.runs import Run
from gatekeeper.store.sent_comments import Feedback, record_feedback
from gatekeeper.store.sessions import Session
from gatekeeper.store.tickets import Ticket, set_columns

__all__ = ["agent_choices", "list_agents", "require_runnable", "start_run", "wait_for_run"]

POLL_SECONDS = 0.05
_LONGEST_NAME = 200


def start_run(
    gate: Gate,
    ticket: Ticket,
    prompt: str | Feedback | None = None,
    *,
    agent: str | None = None,
    model: str | None = None,
    effort: str | None = None,
    new_session: bool = False,
    session: Session | None = None,
    role: str = "work",
    workdir: str | Path | None = None,
    keep_warm: bool = False,
    from_revision: int | None = None,
    cause: Run | None = None,
    attached: bool = False,
) -> Run:
    """Store a run and hand it to a process of its own, which waits for its turn. Returns at once.

    A run with the role "review" reads `workdir`, in a new session, and saves nothing. `from_revision` first
    puts the clone back on that revision (0: on the branch). `cause` is the run that this one follows from.
    An `attached` run, with all that it causes, is interrupted if the calling process ends.
    """
    _require_working_gate(gate)
    recover_runs(gate)
    ticket = require_open(gate, ticket)
    if from_revision:
        get_revision(gate, ticket.id, from_revision)
    if role != "work" and workdir is None:
        raise ValueError("A review needs a checkout to read.")
    asked = {
        "prompt": ticket_text(ticket) if prompt is None else _clean_prompt(prompt),
        "asked_model": one_line(model or "")[:_LONGEST_NAME],
        "asked_effort": one_line(effort or "")[:_LONGEST_NAME],
        "workdir": workdir and os.path.abspath(workdir),
        "from_revision": from_revision,
        "owner": cause.owner if cause else process_token() if attached else None,
    }
    fresh = new_session or role != "work" or from_revision is not None
    default_agent = gate.config.runner.agent
    with gate.transaction():
        require_undecided(gate, ticket)
        if cause and stop_was_asked(gate, cause.id):
            reason = f"{cause.name} was stopped, so no further run follows from it."
            raise GateError("stopped", reason, Command("ticket show", ticket.name))
        if from_revision is not None:  # only the conversation starts again, not the choice of agent
            agent = agent or _pinned_agent(gate, ticket)
        session = None if fresh else _session_to_continue(gate, ticket, session, agent, default_agent)
        name = resolve_agent(gate.config, session.agent if session else agent or "").name
        number = session.id if session else sessions.insert_session(gate, ticket.id, role, name, bool(agent))
        keep_warm = keep_warm and role == "work"
        warm = runs.warm_worker(gate, ticket.id) if keep_warm else None
        worker, process = warm or (secrets.token_hex(8), process_token())  # ours, until it has its own
        about = {"role": role, "actor": gate.actor, "agent": name}
        place = {"ticket": ticket.id, "session": number, "worker": worker, "process": process}
        run = runs.insert_run(gate, root=cause.root if cause else None, **about, **place, **asked)
        if isinstance(prompt, Feedback):
            record_feedback(gate, run.id, prompt)
        append_events(gate, run, [{"type": "queued", "prompt": run.prompt, **about}])
        set_columns(gate, ticket.id)
        if hold := RunQueue(gate).hold_on(run):
            record_hold(gate, run, hold)
        if not warm:  # a new worker waits for this transaction to end before it looks for its run
            process = _spawn(gate, run, napping=CAN_NAP and hold is not None and run.owner is None)
            runs.update_run(gate, run.id, process=process)
            if keep_warm:
                runs.set_warm_worker(gate, ticket.id, worker, process)
    gate.log.info("run.queued", session=sessions.session_name(number), process=process, **about, **run.labels)
    return runs.get_run(gate, run.id)


def wait_for_run(gate: Gate, run: Run, timeout: float | None = None) -> Run:
    """The run once it has an outcome, or as it is when the time is up."""
    began = time.monotonic()
    while not (run := runs.get_run(gate, run.id)).outcome:
        if timeout is not None and time.monotonic() - began > timeout:
            return run
        time.sleep(POLL_SECONDS)
    if run.abandoned:
        recover_runs(gate)
    return runs.get_run(gate, run.id)


def require_runnable(gate: Gate, prompt: str | Feedback | None, agent: str | None) -> None:
    """The refusals of `start_run` that can be known before there is a ticket."""
    _require_working_gate(gate)
    resolve_agent(gate.config, agent or "")
    if prompt is not None:
        _clean_prompt(prompt)


def _require_working_gate(gate: Gate) -> None:
    require_healthy(gate.layout)
    if gate.config.sandbox.mode == "required":
        demand(gate.config.sandbox)


def _clean_prompt(prompt: str | Feedback) -> str:
    text = prompt.text if isinstance(prompt, Feedback) else prompt
    if cleaned := clean_text(text.removeprefix("\ufeff")):
        return cleaned
    raise GateError(
        "empty-prompt", "The prompt is empty.", "Write one, or give none to send the ticket's text."
    )


def _session_to_continue(
    gate: Gate, ticket: Ticket, named: Session | None, agent: str | None, default_agent: str
) -> Session | None:
    """A conversation belongs to one agent, so asking for another starts a new one."""
    open_ones = [session for session in sessions.list_sessions(gate, ticket.id) if session.role == "work"]
    if named:
        if named.id not in {session.id for session in open_ones}:
            reason = f"{named.name} is not an open conversation with {ticket.name}'s working agent."
            raise GateError("session-closed", reason, Command("run-agent", ticket.name, "--new-session"))
        return named if agent in (None, "", named.agent) else None
    for newest in open_ones[:1]:
        wanted = agent or (newest.agent if newest.pinned else default_agent)
        if newest.agent == wanted and not sessions.is_superseded(gate, newest):
            return newest
    return None


def _pinned_agent(gate: Gate, ticket: Ticket) -> str | None:
    """The agent that the ticket's newest conversation was asked to use by name."""
    known = sessions.list_sessions(gate, ticket.id, archived=True)
    newest = next((session for session in known if session.role == "work"), None)
    return newest.agent if newest and newest.pinned else None


def _spawn(gate: Gate, run: Run, napping: bool) -> str:
    call = ["gatekeeper.jobs.worker", gate.layout.repo, run.labels["ticket"], run.worker]
    if napping:
        file = nap_file(gate.layout, run.worker)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        call = ["gatekeeper.jobs.nap", str(file), *module_command(*call)]
    printed = worker_output(gate.layout, run.worker)
    printed.parent.mkdir(parents=True, exist_ok=True)
    with printed.open("wb") as output:
        return process_token(start_detached(*call, cwd=gate.layout.state, output=output))
