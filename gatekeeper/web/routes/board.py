"""The board, and lists of tickets."""

from __future__ import annotations

import re
from typing import Any

from starlette.responses import Response

from gatekeeper.policy.problem import Advice, GateError, Problem
from gatekeeper.reports.inbox import InboxEntry, inbox, next_to_read, review_queue
from gatekeeper.reports.triage import InboxPlace
from gatekeeper.review.approving import approve_shown
from gatekeeper.runs.activity import Activity, ticket_activity
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, count_tickets, get_ticket, list_tickets
from gatekeeper.web.routing import Routes, UserRequest, done

routes = Routes()
PAGE = 50
_CHOICE = re.compile(r"(T-[0-9]{1,15}):([1-9][0-9]{0,8})")
_STATES = ("open", "merged", "closed")


@routes.get("/", "read")
def board(visit: UserRequest) -> Response:
    gate, search, page = visit.gate, visit.text("q").strip()[:200], visit.number("page") or 1
    state = visit.text("state") if visit.text("state") in _STATES else ""
    shared = {
        "search": search,
        "state": state,
        "counts": count_tickets(gate),
        "merges_here": not gate.config.rules().follows_upstream,
        "branches": gate.config.protected,
    }
    if not (search or state):
        return visit.page("board.html", inbox=_inbox_for(visit), **shared)
    found = list_tickets(gate, state, search=search, limit=PAGE + 1, offset=(page - 1) * PAGE)
    activities = ticket_activity(gate, [ticket.id for ticket in found])
    rows = [_row(gate, ticket, activities.get(ticket.id) or Activity()) for ticket in found[:PAGE]]
    return visit.page("board.html", inbox=None, rows=rows, page=page, more=len(found) > PAGE, **shared)


@routes.post("/review/next", "review")
def read_next(visit: UserRequest) -> Response:
    queue = review_queue(inbox(visit.gate, landed=0))
    if entry := next_to_read(queue):
        return done(go=f"/tickets/{entry.id}/review")
    return done(
        "You have read all that waits for you." if queue else "Nothing waits for your review.", go="/"
    )


@routes.post("/review/approve", "review")
def approve_several(visit: UserRequest) -> Response:
    """Each `ticket` field is like T-1:2, with the revision that was on the board."""
    gate, fields = visit.gate, dict.fromkeys(visit.fields.getlist("ticket"))
    chosen = [match for field in fields if (match := _CHOICE.fullmatch(field))]
    if not chosen or len(chosen) != len(fields):
        raise GateError("bad-request", "No ticket is ticked.", "Tick those that you approve.")
    results = approve_shown(gate, [(get_ticket(gate, match[1]), int(match[2])) for match in chosen])
    approved = [result.ticket for result in results if result.revision]
    said = (
        f"Approved {', '.join(ticket.name for ticket in approved)}." if approved else "Nothing was approved."
    )
    if refusals := [result.refusal for result in results if result.refusal]:
        unmerged = ["Nothing was merged."] * bool(approved and visit.text("merge"))
        reason = Advice(*(refusal.message for refusal in refusals), said, *unmerged)
        raise GateError(refusals[0].code, reason, refusals[0].next_step)
    for ticket in approved if visit.text("merge") else []:
        jobs.add_job_once(gate, ticket.id, jobs.MERGE, {})
    return done(said)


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
