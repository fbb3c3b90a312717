"""The queue as people see and steer it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gatekeeper.jobs.planning import make_plan, note_waits
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.jobs.shortage import known_shortage
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import EVERYTHING, Wait, lift_hold, list_holds, set_hold
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import get_run, run_name
from gatekeeper.store.tickets import Ticket


def queue_view(gate: Gate) -> dict[str, Any]:
    """Running jobs first, then the others in the order in which they will start."""
    unfinished, plan = make_plan(gate, known_shortage(gate))
    places = {job: place for place, job in enumerate([*(job.id for job in plan.start), *plan.waits])}
    return {
        "paused": plan.paused and plan.paused.as_json(),
        "jobs": [
            _job_view(job, plan.waits.get(job.id))
            for job in sorted(unfinished, key=lambda job: places.get(job.id, -1))
        ],
    }


def explain_and_wake(gate: Gate) -> None:
    """After adding runs, for a caller that will say at once whether they wait."""
    with gate.transaction():
        note_waits(gate, known_shortage(gate))
    wake_queue(gate)


def pause_queue(gate: Gate) -> None:
    """What is running goes on to its end."""
    set_hold(
        gate, EVERYTHING, Wait("paused", f"The queue was paused by {gate.actor}.", Command("queue resume"))
    )
    gate.log.info("queue.paused", actor=gate.actor)
    explain_and_wake(gate)


def resume_queue(gate: Gate) -> None:
    """Lifts every hold that has no end of its own: a pause, and those for a bad login."""
    with gate.transaction():
        for account, hold in list_holds(gate).items():
            if hold.until is None:
                lift_hold(gate, account)
    gate.log.info("queue.resumed", actor=gate.actor)
    explain_and_wake(gate)


def retry_tickets(gate: Gate, tickets: Sequence[Ticket]) -> dict[str, Any]:
    """What waits for a time is tried now, and what has failed is asked for again.

    Returns `retried`, which maps each ticket to what was done for it, and `refused`, to the error.
    """
    retried, refused = {}, {}
    for ticket in tickets:
        try:
            with gate.transaction():
                if done := _hurry(gate, ticket) or _ask_again(gate, ticket):
                    retried[ticket.name] = done
        except GateError as error:
            gate.log.failure("queue.retry-refused", error, ticket=ticket.name)
            refused[ticket.name] = error.as_json()
    gate.log.info("queue.retried", actor=gate.actor, tickets=list(retried))
    explain_and_wake(gate)
    return {"retried": retried, "refused": refused}


def _hurry(gate: Gate, ticket: Ticket) -> str:
    waiting = [job for job in jobs.unfinished_jobs(gate, ticket.id) if job.state == jobs.WAITING]
    held = [job for job in waiting if job.waiting and job.waiting.code in ("usage-limit", "retry", "paused")]
    for job in held:
        jobs.update_job(gate, job, due=0)
        if job.account:
            lift_hold(gate, job.account)
    return "It no longer waits for its provider." if any(job.account for job in held) else ""


def _ask_again(gate: Gate, ticket: Ticket) -> str:
    from gatekeeper.runs.retries import repeat_run
    from gatekeeper.runs.start import start_run

    if ticket.state != "open" or jobs.unfinished_jobs(gate, ticket.id):
        return ""
    job = jobs.last_job(gate, ticket.id)
    if job is None or job.state != jobs.FAILED:
        return ""
    if job.run and job.kind in jobs.AGENT_KINDS:
        run = get_run(gate, job.run)
        return f"{repeat_run(gate, run).name} carries on from {run.name}."
    if job.kind == jobs.RUN:  # it was refused before there was a run
        return f"{start_run(gate, ticket).name} is queued."
    jobs.add_job(gate, ticket.id, job.kind, job.arguments)
    return f"Its {job.kind} is queued again."


def _job_view(job: Job, wait: Wait | None) -> dict[str, Any]:
    return {
        "id": job.id,
        "kind": job.kind,
        "ticket": ticket_name(job.ticket),
        "state": job.state,
        "worker": None,
        "waiting": wait and wait.as_json(),
        "run": job.run and run_name(job.run),
        "actor": job.actor,
        "progress": job.progress,
        "created_at": job.created_at,
    }
