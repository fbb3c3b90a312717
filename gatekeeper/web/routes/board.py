"""The board, and lists of tickets."""

from __future__ import annotations

from typing import Any

from starlette.responses import Response

from gatekeeper.policy.problem import Problem
from gatekeeper.reports.inbox import InboxEntry, inbox
from gatekeeper.reports.triage import InboxPlace
from gatekeeper.runs.views import Activity, ticket_activity
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, count_tickets, list_tickets
from gatekeeper.web.routing import Routes, UserRequest

routes = Routes()
PAGE = 50
_STATES = ("open", "merged", "closed")


@routes.get("/", "read")
def board(visit: UserRequest) -> Response:
    gate, search, page = visit.gate, visit.text("q").strip()[:200], visit.number("page") or 1
    state = visit.text("state") if visit.text("state") in _STATES else ""
    shared = {
        "search": search,
        "state": state,
        "counts": count_tickets(gate),
        "branches": gate.config.protected,
    }
    if not (search or state):
        return visit.page("board.html", inbox=_inbox_for(visit), **shared)
    found = list_tickets(gate, state, search=search, limit=PAGE + 1, offset=(page - 1) * PAGE)
    activities = ticket_activity(gate, [ticket.id for ticket in found])
    rows = [_row(gate, ticket, activities.get(ticket.id) or Activity()) for ticket in found[:PAGE]]
    return visit.page("board.html", inbox=None, rows=rows, page=page, more=len(found) > PAGE, **shared)


def _inbox_for(visit: UserRequest) -> dict[str, Any]:
    """A review is not asked of someone who may not give one."""
    view = inbox(visit.gate)
    if not visit.user.may("review"):
        waiting = [entry for entry in view["needs_you"] if entry.code == "ready-for-review"]
        view["needs_you"] = [entry for entry in view["needs_you"] if entry not in waiting]
        view["in_review"] += waiting
        for entry in waiting:
            entry.message = "Waiting for a reviewer."
    return view


def _row(gate: Gate, ticket: Ticket, activity: Activity) -> InboxEntry:
    """Without working out what the ticket needs."""
    entry = InboxEntry(ticket, InboxPlace("", Problem(ticket.state, "")), activity)
    entry.revision = revision.number if (revision := newest_revision(gate, ticket.id)) else None
    return entry
