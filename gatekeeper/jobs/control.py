"""The queue as people see and steer it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from gatekeeper.jobs.chains import find_footings
from gatekeeper.jobs.planning import make_plan, note_waits
from gatekeeper.jobs.recovery import end_job, wake_queue
from gatekeeper.jobs.run_control import stop_run
from gatekeeper.jobs.shortage import known_shortage
from gatekeeper.landing.requests import landings_view, withdraw_landing
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store import jobs
from gatekeeper.store.assignments import OFFERED, open_assignments, why_unclaimed
from gatekeeper.store.costs import count_runs_since, spending_since
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import EVERYTHING, Wait, lift_hold, list_holds, set_hold
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import get_run, run_name
from gatekeeper.store.tickets import PLANS, Ticket, get_ticket
from gatekeeper.store.warming import retry_warming
from gatekeeper.store.workers import list_workers


def queued_jobs(gate: Gate) -> tuple[Wait | None, list[tuple[Job, Wait | None]]]:
    """What holds back all agents. Then running jobs, and the others in the order in which they will start."""
    unfinished, plan = make_plan(gate, known_shortage(gate))
    places = {job: place for place, job in enumerate([*(job.id for job in plan.start), *plan.waits])}
    ordered = sorted(unfinished, key=lambda job: places.get(job.id, -1))
    # A job that has started can still wait, for a worker to claim its check or its run.
    offered = [each for each in open_assignments(gate) if each.state == OFFERED]
    waits = {each.job: why_unclaimed(gate, each) for each in offered if each.takes_slot}
    return plan.paused, [(job, plan.waits.get(job.id) or waits.get(job.id)) for job in ordered]


def workers_view(gate: Gate) -> list[dict[str, Any]]:
    held = [each for each in open_assignments(gate) if each.is_held]
    return [
        {
            "name": worker.name,
            "online": worker.is_online,
            "slots": worker.slots if worker.is_online else 0,
            "busy": sum(each.takes_slot for each in held if each.worker == worker.name),
            "jobs": [{"id": each.job, "title": each.title} for each in held if each.worker == worker.name],
            "seen_at": f"{datetime.fromtimestamp(worker.seen, UTC):%Y-%m-%dT%H:%M:%S}.000Z",
        }
        for worker in list_workers(gate)
    ]


def workers_of_jobs(workers: list[dict[str, Any]]) -> dict[int, str]:
    return {job["id"]: worker["name"] for worker in workers for job in worker["jobs"]}


def queue_view(gate: Gate) -> dict[str, Any]:
    (paused, queued), workers = queued_jobs(gate), workers_view(gate)
    places = workers_of_jobs(workers)
    return {
        "paused": paused and paused.as_json(),
        "jobs": [
            _job_view(job, wait, get_ticket(gate, job.ticket), places.get(job.id)) for job, wait in queued
        ],
        "workers": workers,
        "landings": landings_view(gate),
        "spending": spending_view(gate),
    }


def spending_view(gate: Gate) -> dict[str, Any] | None:
    """What counts against the budget now. None while the settings are invalid, which `paused` then says."""
    try:
        runner = gate.config.runner
    except GateError:
        return None
    start = time.time() - runner.budget_window
    runs, unpriced = count_runs_since(gate, start)
    return {
        "spent_usd": round(sum((dollars for _, dollars in spending_since(gate, start)), 0.0), 9),
        "budget_usd": runner.budget,
        "window_seconds": runner.budget_window,
        "runs": runs,
        "unpriced_runs": unpriced,
    }


def failed_jobs(gate: Gate) -> list[Job]:
    """Those that `retry_tickets` would ask for again."""
    query = "SELECT DISTINCT ticket FROM jobs JOIN tickets ON tickets.id = ticket"
    rows = gate.db.execute(f"{query} WHERE jobs.state = 'failed' AND tickets.state = 'open' ORDER BY ticket")
    return [job for (ticket,) in rows.fetchall() if (job := _last_failure(gate, ticket))]


def explain_and_wake(gate: Gate) -> None:
    """After adding runs, for a caller that will say at once whether they wait."""
    find_footings(gate)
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


def retry_tickets(gate: Gate, tickets: Sequence[Ticket], *, caches: bool = False) -> dict[str, Any]:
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
    if caches and (branches := retry_warming(gate)):
        retried[ticket_name(PLANS)] = f"The caches of {', '.join(branches)} will be warmed again."
    gate.log.info("queue.retried", actor=gate.actor, tickets=list(retried))
    explain_and_wake(gate)
    return {"retried": retried, "refused": refused}


def withdraw_tickets(gate: Gate, tickets: Sequence[Ticket]) -> list[Ticket]:
    """Their waiting jobs, and their landings however far those are. Returns those that had any."""
    found = []
    for ticket in tickets:
        landing = withdraw_landing(gate, ticket)
        if [job for job in jobs.unfinished_jobs(gate, ticket.id) if withdraw_job(gate, job)] or landing:
            found.append(ticket)
    if not found:
        raise nothing_waits()
    explain_and_wake(gate)
    return found


def withdraw_job(gate: Gate, job: Job) -> bool:
    """False if it no longer waits. Saving and closing keep work safe, and a landing has its own way."""
    with gate.transaction():
        job = jobs.get_job(gate, job.id)
        if job.state != jobs.WAITING or job.kind in (jobs.SAVE, jobs.CLOSE, jobs.MERGE):
            return False
        if not job.run:
            end_job(gate, job, "cancel")
    if job.run:
        stop_run(gate, get_run(gate, job.run), wait=False)
    gate.log.info("queue.withdrawn", actor=gate.actor, **job.labels)
    return True


def nothing_waits() -> GateError:
    return GateError("not-waiting", "Nothing waits there: it has started, or has ended.", Command("queue"))


def _hurry(gate: Gate, ticket: Ticket) -> str:
    waiting = [job for job in jobs.unfinished_jobs(gate, ticket.id) if job.state == jobs.WAITING]
    holds = list_holds(gate)
    is_paused = EVERYTHING in holds  # then nothing would start, whatever is lifted
    held = [job for job in waiting if not is_paused and (job.due or (job.account and job.account in holds))]
    for job in held:
        jobs.update_job(gate, job, due=0)
        if job.account:
            lift_hold(gate, job.account)
    return "It no longer waits for its provider." if any(job.account for job in held) else ""


def _last_failure(gate: Gate, ticket: int) -> Job | None:
    job = jobs.last_job(gate, ticket)
    if job is None or job.state != jobs.FAILED or jobs.unfinished_jobs(gate, ticket):
        return None
    if job.owner and not job.run:  # the terminal showed that failure to whoever had asked
        return None
    # A killed process fails its job also when the run had just succeeded, or a person had stopped it.
    is_run = job.run and job.kind in jobs.AGENT_KINDS
    return None if is_run and get_run(gate, job.run or 0).outcome in ("succeeded", "stopped") else job


def _ask_again(gate: Gate, ticket: Ticket) -> str:
    from gatekeeper.runs.retries import repeat_run
    from gatekeeper.runs.start import start_run

    if ticket.state != "open" or not (job := _last_failure(gate, ticket.id)):
        return ""
    if job.run and job.kind in jobs.AGENT_KINDS:
        run = get_run(gate, job.run)
        return f"{repeat_run(gate, run).name} carries on from {run.name}."
    if job.kind == jobs.RUN:  # it was refused before there was a run
        return f"{start_run(gate, ticket).name} is queued."
    jobs.add_job(gate, ticket.id, job.kind, job.arguments, run=job.run)
    return f"Its {job.kind} is queued again."


def _job_view(job: Job, wait: Wait | None, ticket: Ticket, worker: str | None) -> dict[str, Any]:
    return {
        "id": job.id,
        "kind": job.kind,
        "ticket": ticket.name,
        "title": f"Caches of {job.arguments['branch']}" if job.kind == jobs.WARM else ticket.title,
        "priority": ticket.priority,
        "state": job.state,
        "worker": worker,
        "waiting": wait and wait.as_json(),
        "run": job.run and run_name(job.run),
        "actor": job.actor,
        "progress": job.progress,
        "created_at": job.created_at,
    }
