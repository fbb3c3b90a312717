"""Opening, editing and closing tickets, and the heading that both of a ticket's pages share."""

from __future__ import annotations

from typing import Any

from starlette.responses import Response

from gatekeeper.core.lean import sha256
from gatekeeper.policy.problem import GateError
from gatekeeper.reports.inbox import ticket_standing
from gatekeeper.reports.job_news import circumstances, job_news
from gatekeeper.review import follow_ups, tickets
from gatekeeper.review.chains import chain_of
from gatekeeper.review.views import TicketView
from gatekeeper.runs.activity import Activity, ticket_activity
from gatekeeper.runs.start import start_run
from gatekeeper.store import jobs
from gatekeeper.store.tickets import Ticket
from gatekeeper.web.routes.attachments import uploads
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
_CHOICES = ("agent", "model", "effort", "priority")


def heading(visit: UserRequest) -> dict[str, Any]:
    gate, ticket = visit.gate, visit.ticket
    return {
        "ticket": TicketView(gate, ticket),
        "activity": ticket_activity(gate, [ticket.id]).get(ticket.id) or Activity(),
        "standing": ticket_standing(gate, ticket) if ticket.state == "open" else None,
        "version": _version(ticket),
        "chain": chain_of(gate, ticket),
        "jobs": job_news(gate, [ticket.id]),
    }


def keep_failure(visit: UserRequest, ticket: Ticket, error: GateError) -> None:
    """A run that could not start has no bubble, so its error is kept under the ticket's heading."""
    visit.gate.log.failure("run-refused", error, ticket=ticket.name, actor=visit.user.name)
    known = circumstances(visit.gate, ticket.id, error.code)
    with visit.gate.transaction():
        jobs.move_job(visit.gate, jobs.add_job(visit.gate, ticket.id, jobs.RUN), "fail", error=error, **known)


@routes.post("/tickets", "push")
def create(visit: UserRequest) -> Response:
    gate = visit.gate
    with gate.transaction():
        ticket = tickets.create_ticket(
            gate, branch=visit.text("branch") or None, attachments=uploads(visit), **_described(visit)
        )
    if not visit.text("run"):
        jobs.add_job(gate, ticket.id, jobs.CLONE)
    else:
        try:
            start_run(gate, ticket, keep_warm=True)
        except GateError as error:
            keep_failure(visit, ticket, error)
    return done(f"Opened {ticket.name}.", go=f"/tickets/{ticket.name}")


@routes.post("/tickets/{ticket}/edit", "push")
def edit(visit: UserRequest) -> Response:
    if visit.text("seen") not in ("", _version(visit.ticket)):
        reason = "Someone else changed this ticket while you were editing it, so nothing was saved."
        raise GateError("edited-meanwhile", reason, "Copy your text, cancel, and edit again.")
    described = _described(visit)
    if sorted(described["after"]) == sorted(f"T-{other}" for other in visit.ticket.waits_for):
        del described["after"]  # a change to it goes on the ledger
    with visit.gate.transaction():
        described.update(attachments=uploads(visit), unattached=visit.fields.getlist("unattach"))
        tickets.edit_ticket(visit.gate, visit.ticket, **described)
    return done("Saved.")


@routes.post("/tickets/{ticket}/close", "push")
def close(visit: UserRequest) -> Response:
    return start(visit, "close")


@routes.post("/tickets/{ticket}/reopen", "push")
def reopen(visit: UserRequest) -> Response:
    return done(f"Reopened {tickets.reopen_ticket(visit.gate, visit.ticket).name}.")


@routes.post("/tickets/{ticket}/submit", "push")
def submit(visit: UserRequest) -> Response:
    return start(visit, "submit")


@routes.post("/tickets/{ticket}/update", "push")
def update(visit: UserRequest) -> Response:
    return start(visit, "update")


@routes.post("/tickets/{ticket}/check", "push")
def check(visit: UserRequest) -> Response:
    return start(visit, "check", name=visit.text("name") or None, base=bool(visit.text("base")))


@routes.post("/tickets/{ticket}/clear", "push")
def clear(visit: UserRequest) -> Response:
    jobs.dismiss_jobs(visit.gate, visit.ticket.id, visit.text("kind"))
    return done()


@routes.post("/follow-ups/{name}/take", "push")
def take_follow_up(visit: UserRequest) -> Response:
    ticket = follow_ups.take(visit.gate, visit.request.path_params["name"])
    return done(f"Opened {ticket.name}.", go=f"/tickets/{ticket.name}")


@routes.post("/follow-ups/{name}/drop", "push")
def drop_follow_up(visit: UserRequest) -> Response:
    return done(f"Dropped {follow_ups.drop(visit.gate, visit.request.path_params['name']).name}.")


def start(visit: UserRequest, kind: str, **arguments: object) -> Response:
    jobs.add_job_once(visit.gate, tickets.require_open(visit.gate, visit.ticket).id, kind, arguments)
    return done()


def _version(ticket: Ticket) -> str:
    choices = [getattr(ticket, key) for key in _CHOICES]
    return sha256(ascii((ticket.title, ticket.body, ticket.waits_for, ticket.paths, choices)).encode())


def _described(visit: UserRequest) -> dict[str, Any]:
    return {
        "title": visit.text("title"),
        "body": visit.text("body"),
        "after": visit.text("after").replace(",", " ").split(),
        "paths": visit.text("paths").splitlines(),
        "choices": {key: visit.fields.get(key) for key in _CHOICES},
    }
