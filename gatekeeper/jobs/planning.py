"""Reads the rows that `schedule` decides on, and writes down why jobs wait."""

from __future__ import annotations

import json
import time

from gatekeeper.jobs.chains import chain_waits
from gatekeeper.jobs.schedule import Plan, Rows, TicketFacts, schedule
from gatekeeper.policy.problem import GateError
from gatekeeper.review.chains import chained_tickets
from gatekeeper.store.costs import spending_since
from gatekeeper.store.events import append_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait, list_holds
from gatekeeper.store.jobs import AGENT_KINDS, WAITING, Job, unfinished_jobs, update_job
from gatekeeper.store.landing_line import landings_ahead
from gatekeeper.store.runs import asking_runs, get_run, update_run
from gatekeeper.store.workers import missing_workers


def make_plan(gate: Gate, shortage: Wait | None) -> tuple[list[Job], Plan]:
    """The unfinished jobs, and the plan for them. It only reads."""
    jobs, now = unfinished_jobs(gate), time.time()
    try:
        config = gate.config
    except GateError as error:  # a slip in the editor must not cost a night's queue
        message = f"Waiting for the gate's settings to be corrected. {error.message}"
        wait = Wait("paused", message, error.next_step)
        return jobs, Plan([], {job.id: wait for job in jobs if job.state == WAITING}, wait)
    runner = config.runner
    rows = Rows(
        jobs=jobs,
        tickets=_ticket_facts(gate, {job.ticket for job in jobs}),
        landings_ahead=landings_ahead(gate),
        chain_waits=chain_waits(gate, jobs),
        holds=list_holds(gate),
        shortage=shortage,
        no_worker=missing_workers(gate) if config.workers.temporal else None,
        asking=asking_runs(gate),
        spending=spending_since(gate, now - runner.budget_window) if runner.budget else (),
    )
    return jobs, schedule(rows, config, now)


def note_waits(gate: Gate, shortage: Wait | None) -> Plan:
    """So that the inbox, and whoever follows a run, can say why. Call it in a transaction."""
    jobs, plan = make_plan(gate, shortage)
    for job in jobs:
        if job.state == WAITING and (wait := plan.waits.get(job.id)) != job.waiting:
            update_job(gate, job, waiting=wait)
            if job.run and job.kind in AGENT_KINDS:
                held = wait and {"kind": wait.code, "message": wait.message}
                update_run(gate, job.run, waiting=held)
                append_events(gate, get_run(gate, job.run), [{"type": "held", **held}] if held else [])
    return plan


def _ticket_facts(gate: Gate, tickets: set[int]) -> dict[int, TicketFacts]:
    among, names = "IN (SELECT value FROM json_each(?))", [json.dumps(list(tickets))]
    parents: dict[int, dict[int, str]] = {}
    chained = chained_tickets(gate)
    for ticket, parent, state, same_branch in gate.db.execute(
        "SELECT ticket, id, state, branch = (SELECT branch FROM tickets WHERE id = ticket)"
        f" FROM ticket_waits JOIN tickets ON id = waits_for WHERE state != 'merged' AND ticket {among}",
        names,
    ):
        if not (state == "open" and same_branch and ticket in chained):
            parents.setdefault(ticket, {})[parent] = state
    rows = gate.db.execute(
        f"SELECT id, branch, priority FROM tickets LEFT JOIN ticket_choices ON ticket = id WHERE id {among}",
        names,
    )
    return {number: TicketFacts(branch, rank or 0, parents.get(number, {})) for number, branch, rank in rows}
