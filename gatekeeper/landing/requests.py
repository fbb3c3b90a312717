"""Asking for landings, now or once a ticket is ready, and taking them back."""

from __future__ import annotations

from typing import Any

from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.readiness import ReadCache, Readiness, assess
from gatekeeper.review.tickets import require_open
from gatekeeper.store import jobs
from gatekeeper.store.agent_reviews import CLEAR, agent_review_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.landing_line import BLOCKED, CHECKING, PASSED, Forecast, landing_lines, set_wish, wishes
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, get_ticket, list_tickets

_UNDECIDED = {"not-approved", "changes-requested", "no-revision"}
_MESSAGES = {
    "waiting": "Waiting for its turn.",
    CHECKING: "Being checked on top of {}.",
    PASSED: "Passed on top of {}.",
    BLOCKED: "Cannot land on top of {}. That is decided in its turn.",
}


def tickets_by_priority(gate: Gate) -> list[Ticket]:
    """The open ones."""
    priorities = dict(gate.db.execute("SELECT ticket, priority FROM ticket_choices"))
    return sorted(list_tickets(gate, "open"), key=lambda ticket: (-priorities.get(ticket.id, 0), ticket.id))


def approved_tickets(gate: Gate) -> list[Ticket]:
    """Also those that cannot land for another reason, so that trying tells of it."""
    cache, approved = ReadCache(gate), []
    for ticket in tickets_by_priority(gate):
        try:
            readiness = assess(gate, ticket, shared=cache)
        except GateError as error:  # its own turn reports this, and the others still get theirs
            gate.log.failure("merge-not-foreseen", error, ticket=ticket.name)
            approved.append(ticket)
            continue
        if readiness.evidence and not readiness.codes & _UNDECIDED:
            approved.append(ticket)
    cache.save(gate)
    return approved


def refuse_if_upstream_decides(gate: Gate, ticket: Ticket) -> None:
    if gate.config.rules().follows_upstream:
        reason = f"{ticket.branch} only follows its upstream here, so tickets land through pull requests."
        raise GateError("follows-upstream", reason, Command("upstream publish", ticket.name))


def land_when_ready(gate: Gate, ticket: Ticket) -> None:
    """The wish lasts until the ticket lands or is closed. Making it again forgives a failed landing."""
    refuse_if_upstream_decides(gate, ticket)
    with gate.transaction():
        set_wish(gate, require_open(gate, ticket).id, True)
        jobs.dismiss_jobs(gate, ticket.id, jobs.MERGE)


def is_unread(gate: Gate, readiness: Readiness) -> bool:
    """Whether no person has approved it, and the reviewing agent, its only reader, has not cleared it."""
    if readiness.approvers or not readiness.revision or not gate.config.review.reviewer:
        return False
    review = agent_review_of(gate, readiness.revision)
    return review is None or review.status != CLEAR


def withdraw_landing(gate: Gate, ticket: Ticket) -> bool:
    """False if none was asked for. `merge.auto` then leaves this revision alone."""
    with gate.lock(f"land-{ticket.branch}"), gate.transaction():  # so that none is in the middle of its push
        wished, revision = ticket.id in wishes(gate), newest_revision(gate, ticket.id)
        set_wish(gate, ticket.id, False)
        asked = [job for job in jobs.unfinished_jobs(gate, ticket.id) if job.kind == jobs.MERGE]
        for job in asked:
            jobs.move_job(gate, job, "cancel", progress="", revision=revision and revision.number)
    if asked or wished:
        gate.log.info("merge-withdrawn", ticket=ticket.name, actor=gate.actor)
    return bool(asked or wished)


def landings_view(gate: Gate) -> list[dict[str, Any]]:
    """Each branch's line in order, and then the tickets that join one when they are ready."""
    rows = []
    for branch, line in landing_lines(gate).items():
        for place, entry in enumerate(line, 1):
            forecast = entry.forecast or Forecast("waiting")
            beneath = ticket_name(forecast.on_top_of) if forecast.on_top_of else None
            message = _MESSAGES[forecast.state].format(beneath or branch)
            about = {"job": entry.job, "place": place, "on_top_of": beneath}
            rows.append({**_row(gate, entry.ticket, forecast.state, message), **about})
    in_line = {row["ticket"] for row in rows}
    return rows + [
        _row(gate, ticket, "when-ready", f"Lands when it is ready, as {actor} asked.")
        for ticket, actor in wishes(gate).items()
        if ticket_name(ticket) not in in_line
    ]


def _row(gate: Gate, number: int, state: str, message: str) -> dict[str, Any]:
    ticket = get_ticket(gate, number)
    about = {"ticket": ticket.name, "title": ticket.title, "branch": ticket.branch}
    return {**about, "job": None, "place": None, "state": state, "on_top_of": None, "message": message}
