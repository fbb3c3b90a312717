"""The queue: what runs and waits, what it costs, and the buttons that steer it."""

from __future__ import annotations

from starlette.responses import Response

from gatekeeper.jobs import control
from gatekeeper.landing.requests import land_when_ready, landings_view, withdraw_landing
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.reports.inbox import ticket_standing
from gatekeeper.reports.triage import NEEDS_YOU
from gatekeeper.review.tickets import set_priority
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import EVERYTHING, list_holds
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import asking_runs
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.upkeep.settings import set_setting
from gatekeeper.web.access import require_role
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
MOST_SHOWN = 200


@routes.get("/queue", "read")
def queue(visit: UserRequest) -> Response:
    gate = visit.gate
    paused, queued = control.queued_jobs(gate)
    others = [(job, wait) for job, wait in queued if job.kind != jobs.MERGE]
    holds = {account: hold for account, hold in list_holds(gate).items() if hold.until is None}
    failed = control.failed_jobs(gate)
    workers = control.workers_view(gate)
    return visit.page(
        "queue.html",
        paused=paused,
        workers=workers,
        places=control.workers_of_jobs(workers),
        holds=holds,
        asking=asking_runs(gate),
        paused_by_hand=EVERYTHING in holds,
        spending=control.spending_view(gate),
        rows=[(job, wait, get_ticket(gate, job.ticket)) for job, wait in others[:MOST_SHOWN]],
        more=len(others[MOST_SHOWN:]),
        failures=_failures(gate, failed[:MOST_SHOWN]),
        more_failed=len(failed[MOST_SHOWN:]),
        landings=landings_view(gate),
        held={job.id for job, wait in queued if wait and wait == paused},
    )


@routes.post("/queue/pause", "review")
def pause(visit: UserRequest) -> Response:
    control.pause_queue(visit.gate)
    return done("Paused. What is running goes on to its end.")


@routes.post("/queue/resume", "review")
def resume(visit: UserRequest) -> Response:
    control.resume_queue(visit.gate)
    return done("Resumed.")


@routes.post("/queue/budget", "admin")
def budget(visit: UserRequest) -> Response:
    set_setting(visit.gate, "runner.budget", visit.text("dollars").strip().removeprefix("$"))
    control.explain_and_wake(visit.gate)
    return done("The budget is set.")


@routes.post("/queue/retry", "push")
def retry(visit: UserRequest) -> Response:
    """Of the tickets that were on screen."""
    gate = visit.gate
    tickets = [get_ticket(gate, name) for name in visit.text("tickets").split()]
    for ticket in tickets:
        if (job := jobs.last_job(gate, ticket.id)) and (job.kind, job.state) == (jobs.MERGE, jobs.FAILED):
            require_role(visit.user, "review")  # as asking for it took
    result = control.retry_tickets(gate, tickets)
    if refused := result["refused"]:
        first = Problem.from_json(next(iter(refused.values())))
        raise first.error(message=f"{', '.join(refused)} could not be tried again. {first.message}")
    if not result["retried"]:
        raise GateError(
            "not-waiting", "Nothing has failed there, or waits for a provider.", "Reload the page."
        )
    told = [f"{name}: {what}" for name, what in result["retried"].items()]
    return done(told[0] if len(told) == 1 else f"Trying {len(told)} tickets again.")


@routes.post("/tickets/{ticket}/withdraw", "push")
def withdraw(visit: UserRequest) -> Response:
    gate, number = visit.gate, visit.required_number("job")
    found = (job for job in jobs.unfinished_jobs(gate, visit.ticket.id) if job.id == number)
    if not any(control.withdraw_job(gate, job) for job in found):
        raise control.nothing_waits()
    return done("Withdrawn.")


@routes.post("/tickets/{ticket}/withdraw-landing", "review")
def withdraw_merge(visit: UserRequest) -> Response:
    if not withdraw_landing(visit.gate, visit.ticket):
        raise control.nothing_waits()
    return done(f"{visit.ticket.name} will not land until someone asks again.")


@routes.post("/tickets/{ticket}/merge-when-ready", "review")
def merge_when_ready(visit: UserRequest) -> Response:
    land_when_ready(visit.gate, visit.ticket)
    return done()


@routes.post("/tickets/{ticket}/priority", "push")
def priority(visit: UserRequest) -> Response:
    ticket = set_priority(visit.gate, visit.ticket, visit.text("priority"))
    return done(f"{ticket.name} has priority {ticket.priority}.")


def _failures(gate: Gate, failed: list[Job]) -> list[tuple[Job, Problem, Ticket]]:
    """In the board's words, and only while the board has them."""
    found = []
    for job in failed:
        ticket = get_ticket(gate, job.ticket)
        section, entry = ticket_standing(gate, ticket)
        if section == NEEDS_YOU and entry.code != "ready-for-review":
            found.append((job, Problem(entry.code, entry.message), ticket))
    return found
