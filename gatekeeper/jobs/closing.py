"""Closing a ticket: nothing of it keeps running, and none of its work is lost."""

from __future__ import annotations

import os

from gatekeeper.clones.sizes import full_disk
from gatekeeper.clones.workspace import has_unsubmitted_work, snapshot
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.jobs.recovery import end_job
from gatekeeper.jobs.run_control import stop_runs
from gatekeeper.policy.names import saved_prefix, some
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.review.chains import descendants
from gatekeeper.review.tickets import mark_closed
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.reserve import LOW_BYTES, free_bytes
from gatekeeper.store.runs import dismiss_warm_worker, list_runs
from gatekeeper.store.tickets import Ticket


def close_ticket(gate: Gate, ticket: Ticket, progress: Progress = SILENT) -> Ticket:
    """The clone stays, for a reopening. Work in it that no revision holds is also saved in the gate."""
    ticket = mark_closed(gate, ticket)  # first, so that no queued prompt or fix round starts meanwhile
    if waiting := [other.name for other in descendants(gate, ticket) if other.state == "open"]:
        stuck = f"{some(waiting, 20)} cannot go on without {ticket.name}. To undo this:"
        progress.warn(Advice(stuck, Command("ticket reopen", ticket.name)))
    with gate.transaction():
        for job in jobs.unfinished_jobs(gate, ticket.id):
            if job.state == jobs.WAITING and not job.run:
                end_job(gate, job, "cancel")
    stop_runs(gate, list_runs(gate, ticket=ticket.id))
    dismiss_warm_worker(gate, ticket.id)
    Registry(gate.layout).release(ticket.id)
    try:
        if has_unsubmitted_work(gate, ticket):
            ref = f"{saved_prefix(ticket.id)}closed-{os.urandom(4).hex()}"
            snapshot(gate, ticket, ref, f"Work in {ticket.name}'s clone when the ticket was closed")
    except GateError as error:
        reason = f"{ticket.name} is closed, but some of its work is only in its clone. {error.message}"
        if error.code != "disk-full" and free_bytes(gate.layout) >= LOW_BYTES:
            raise error.error(message=reason) from error
        gate.log.failure("close-not-saved", error, ticket=ticket.name)
        progress.warn(reason)  # no failure: closing is how a person stops the ticket that fills the disk
    if problem := full_disk(gate.layout):
        progress.warn(problem.message)
    return ticket
