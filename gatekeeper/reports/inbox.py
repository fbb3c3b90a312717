"""The inbox: every open ticket, sorted by who has to act next. The terminal and the board both show it."""

from __future__ import annotations

from typing import Any

from gatekeeper.core.database import get_meta
from gatekeeper.install.health import moved_problems, quick_problems
from gatekeeper.jobs.recovery import recover_runs
from gatekeeper.landing.audit import branches_moved_unseen
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.repo.source import GATE_PATH
from gatekeeper.reports.triage import NEEDS_YOU, URGENCY, InboxPlace, place_of, unstarted
from gatekeeper.review.readiness import ReadCache, Readiness, assess
from gatekeeper.review.views import TicketSummary
from gatekeeper.runs.views import Activity, ticket_activity
from gatekeeper.store.board import open_ticket_ids, recent_landings
from gatekeeper.store.checks import running_attempts, settle_attempts
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import list_flags, save_replays
from gatekeeper.store.tickets import Ticket, get_ticket

SECTIONS = ("needs_you", "running", "in_review", "ready", "not_started", "landed")
MOST_STARTED, MOST_UNSTARTED, MOST_LANDED = 300, 10, 5


def inbox(gate: Gate, *, everything: bool = False, landed: int = MOST_LANDED) -> dict[str, Any]:
    """`health`, `warnings`, a list for each of SECTIONS, and `hidden`: how many only `everything` lists."""
    gate.settle()
    recover_runs(gate)
    settle_attempts(gate)
    started, waiting = open_ticket_ids(gate, started=True), open_ticket_ids(gate, started=False)
    hidden = len(started) + len(waiting)
    if not everything:
        started, waiting = started[:MOST_STARTED], waiting[:MOST_UNSTARTED]
    landings = recent_landings(gate, landed)
    activities = ticket_activity(gate, [*started, *(landing["ticket"] for landing in landings)])
    sections: dict[str, list[InboxEntry]] = {name: [] for name in SECTIONS}
    cache, running = ReadCache(gate), running_attempts(gate)
    for number in sorted(started):
        checking = [attempt.name for attempt in running if attempt.ticket == number]
        section, entry = _started(gate, get_ticket(gate, number), activities.get(number), checking, cache)
        sections[section].append(entry)
    save_replays(gate, cache.history)
    for ticket in (get_ticket(gate, number) for number in sorted(waiting)):
        place = unstarted(gate, ticket)
        sections[place.section].append(InboxEntry(ticket, place))
    sections[NEEDS_YOU].sort(key=lambda entry: URGENCY.get(entry.code, 1))
    for landing in landings:
        ticket = get_ticket(gate, landing.pop("ticket"))
        place = InboxPlace("landed", Problem("landed", f"on {ticket.branch} as {landing['commit'][:12]}"))
        sections["landed"].append(entry := InboxEntry(ticket, place, activities.get(ticket.id)))
        entry.landing = landing
    problems = quick_problems(gate.layout)
    alarms = {"health": problems, "warnings": [] if problems else _warnings(gate)}
    return {**alarms, **sections, "hidden": hidden - len(started) - len(waiting)}


def _warnings(gate: Gate) -> list[Problem]:
    try:
        unseen = [
            Problem("unexplained-move", f"{branch} moved behind the hooks' back.", Command("audit"))
            for branch in branches_moved_unseen(gate)
        ]
    except GateError as error:
        unseen = [error]
    return unseen + moved_problems(gate.layout, get_meta(gate.db.conn, GATE_PATH))


def _started(
    gate: Gate, ticket: Ticket, activity: Activity | None, checking: list[str], cache: ReadCache
) -> tuple[str, InboxEntry]:
    try:
        readiness = assess(gate, ticket, shared=cache)
        place = place_of(gate, ticket, readiness, activity, checking)
    except GateError as error:  # one broken ticket must not hide the others
        readiness, place = Readiness([]), InboxPlace(NEEDS_YOU, error)
    entry = InboxEntry(ticket, place, activity)
    entry.blockers = list(readiness.blockers)
    if revision := readiness.revision:
        entry.revision = revision.number
        entry.flags = sorted({flag["code"] for flag in list_flags(gate, revision)})
    return place.section, entry


class InboxEntry(TicketSummary):
    landing: dict[str, Any]  # only among those that have landed

    def __init__(self, ticket: Ticket, place: InboxPlace, activity: Activity | None = None) -> None:
        super().__init__(ticket)
        self.code = place.why.code
        self.message = place.why.message
        self.next = place.why.next_step or None
        self.revision: int | None = None
        self.flags: list[str] = []
        self.blockers: list[Problem] = []
        self.run = activity.active.name if activity and activity.active else None
        self.cost_usd = activity.cost_usd if activity else None
        self.active_at = max(ticket.updated_at, (activity and activity.active_at) or "")
