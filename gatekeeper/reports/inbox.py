"""The inbox: every open ticket, sorted by who has to act next. The terminal and the board both show it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from gatekeeper.clones.sizes import full_disk
from gatekeeper.core.database import get_meta
from gatekeeper.install.health import moved_problems, quick_problems
from gatekeeper.landing.audit import branches_moved_unseen
from gatekeeper.policy.evidence import Evidence
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.repo.source import GATE_PATH
from gatekeeper.reports.digest import RISKY, Digest
from gatekeeper.reports.job_news import job_news
from gatekeeper.reports.triage import IN_REVIEW, NEEDS_YOU, READY, REVIEWABLE, URGENCY, InboxPlace, place_of
from gatekeeper.review.branch_news import note_clashes, red_branches
from gatekeeper.review.follow_ups import waiting_views
from gatekeeper.review.readiness import ReadCache, Readiness, assess
from gatekeeper.review.report import answer_of, report_on
from gatekeeper.review.views import TicketSummary
from gatekeeper.runs.activity import Activity, ticket_activity
from gatekeeper.store.board import last_results, open_ticket_ids, recent_landings, troubled_ticket_ids
from gatekeeper.store.checks import running_attempts, settle_attempts
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import PROBE, unfinished_jobs
from gatekeeper.store.reviews import was_shown
from gatekeeper.store.revisions import Revision, list_flags
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.store.warming import warming_failures

SECTIONS = ("needs_you", "running", "waiting", "in_review", "ready", "not_started", "landed")
MOST_STARTED, MOST_UNSTARTED, MOST_LANDED = 300, 10, 5


def inbox(gate: Gate, *, everything: bool = False, landed: int = MOST_LANDED) -> dict[str, Any]:
    """`health`, `warnings`, a list for each of SECTIONS, `proposed`, and `hidden`: how many only `everything` lists.

    What needs a person is always listed.
    """
    gate.settle()
    settle_attempts(gate)
    started, idle = open_ticket_ids(gate, started=True), open_ticket_ids(gate, started=False)
    listed = {*started, *idle} if everything else {*started[:MOST_STARTED], *idle[:MOST_UNSTARTED]}
    looked_at = sorted({*listed, *started, *troubled_ticket_ids(gate).intersection(idle)})
    landings = recent_landings(gate, landed)
    activities = _activities(gate, [*looked_at, *(landing["ticket"] for landing in landings)])
    sections: dict[str, list[InboxEntry]] = {name: [] for name in SECTIONS}
    cache, running = ReadCache(gate), running_attempts(gate)
    for number in looked_at:
        checking = [attempt.name for attempt in running if attempt.ticket == number]
        section, entry = _assessed(gate, get_ticket(gate, number), activities[number], checking, cache)
        if number in listed or section == NEEDS_YOU:
            sections[section].append(entry)
    cache.save(gate)
    note_clashes(gate, [entry for entries in sections.values() for entry in entries])
    hidden = len(started) + len(idle) - sum(map(len, sections.values()))
    sections[NEEDS_YOU].sort(key=lambda entry: URGENCY.get(entry.code, 1))
    sections[NEEDS_YOU] = _parents_first(sections[NEEDS_YOU])
    _mark_riskiest(review_queue(sections))
    for landing in landings:
        ticket = get_ticket(gate, landing.pop("ticket"))
        place = InboxPlace("landed", Problem("landed", f"on {ticket.branch} as {landing['commit'][:12]}"))
        sections["landed"].append(entry := InboxEntry(ticket, place, activities[ticket.id]))
        entry.landing = landing
    problems = quick_problems(gate.layout)
    alarms = {
        "health": problems,
        "warnings": [] if problems else [*red_branches(gate, cache), *_warnings(gate), *_holds(activities)],
    }
    return {**alarms, **sections, "proposed": waiting_views(gate), "hidden": hidden}


def ticket_standing(gate: Gate, ticket: Ticket) -> tuple[str, InboxEntry]:
    """An open ticket's section and entry in the inbox, so that its own page says the same."""
    checking = [attempt.name for attempt in running_attempts(gate) if attempt.ticket == ticket.id]
    return _assessed(gate, ticket, _activities(gate, [ticket.id])[ticket.id], checking, ReadCache(gate))


def review_queue(view: dict[str, Any]) -> list[InboxEntry]:
    """Those in an inbox that wait for this person's review, parents first."""
    return [entry for entry in view[NEEDS_YOU] if entry.reviewable]


def next_to_read(queue: list[InboxEntry]) -> InboxEntry | None:
    return next((entry for entry in queue if not entry.shown), None)


def _parents_first(entries: list[InboxEntry]) -> list[InboxEntry]:
    """Otherwise in the same order. Only what waits for a review moves, to just before its first child."""
    unplaced, placed = {entry.id: entry for entry in entries}, []
    for first in entries:
        path = [unplaced.pop(first.id)] if first.id in unplaced else []
        while path:
            parents = [unplaced[name] for name in path[-1].after if name in unplaced]
            if path[-1].reviewable and (parent := next((each for each in parents if each.reviewable), None)):
                path.append(unplaced.pop(parent.id))
            else:
                placed.append(path.pop())
    return placed


def _mark_riskiest(queue: list[InboxEntry]) -> None:
    """A quarter of them, and any that tie with those: a mark on most would say nothing."""
    digests = sorted((entry.evidence for entry in queue if entry.evidence), key=lambda each: -each.risk)
    for digest in digests:
        digest.riskiest = digest.risk >= max(RISKY, digests[(len(digests) - 1) // 4].risk)


def _warnings(gate: Gate) -> list[Problem]:
    moved = moved_problems(gate.layout, get_meta(gate.db.conn, GATE_PATH))
    return [
        *filter(None, [full_disk(gate.layout)]),
        *_unseen_moves(gate),
        *moved,
        *warming_failures(gate).values(),
    ]


def _holds(activities: dict[int, Activity]) -> list[Problem]:
    """What holds back many tickets until a person acts, said once."""
    waits = [job.waiting for activity in activities.values() for job in activity.jobs if job.waiting]
    return [wait for wait in dict.fromkeys(waits) if wait.next_step and wait.code != "after"]


def _activities(gate: Gate, tickets: list[int]) -> dict[int, Activity]:
    found = defaultdict(Activity, ticket_activity(gate, tickets))
    for job in [*unfinished_jobs(gate), *(job for job in job_news(gate, tickets) if job.error)]:
        if job.kind != PROBE:  # nobody has to wait for one
            found[job.ticket].jobs.append(job)
        elif job.unfinished:
            found[job.ticket].probing = True
    return found


def _unseen_moves(gate: Gate) -> list[Problem]:
    try:
        unseen = [
            Problem("unexplained-move", f"{branch} moved behind the hooks' back.", Command("audit"))
            for branch in branches_moved_unseen(gate)
        ]
    except GateError as error:
        unseen = [error]
    return unseen


def _assessed(
    gate: Gate, ticket: Ticket, activity: Activity, checking: list[str], cache: ReadCache
) -> tuple[str, InboxEntry]:
    try:
        readiness = assess(gate, ticket, shared=cache)
        place = place_of(gate, ticket, readiness, activity, checking)
    except GateError as error:  # one broken ticket must not hide the others
        readiness, place = Readiness([]), InboxPlace(NEEDS_YOU, error)
    entry = InboxEntry(ticket, place, activity)
    if activity.active_at or readiness.revision:
        entry.blockers = list(readiness.blockers)
    if revision := readiness.revision:
        entry.revision = revision.number
        found = readiness.evidence.flags if readiness.evidence else None
        entry.flags = sorted(
            {flag["code"] for flag in list_flags(gate, revision)} if found is None else found
        )
        if report := report_on(gate, revision):
            entry.report = report.first_line or None
    if not activity.active and (answer := answer_of(gate, activity.last)):
        entry.answer = answer.text
    if revision and (evidence := readiness.evidence):
        entry.after = [ticket_name(other) for other in sorted({*evidence.waits_for, *evidence.holds_work_of})]
        if entry.reviewable or place.section in (READY, IN_REVIEW):
            checks = _last_statuses(gate, revision, evidence, cache)
            entry.evidence = Digest(gate, revision, evidence, checks, activity.probing)
            entry.shown = was_shown(gate, revision)
    return place.section, entry


def _last_statuses(gate: Gate, revision: Revision, evidence: Evidence, cache: ReadCache) -> dict[str, str]:
    """Of the required checks that apply, and of any other that has run."""
    earlier = {name: last.status for name, last in last_results(gate, revision).items()}
    statuses = {
        **dict.fromkeys(evidence.required_checks(cache.rules()), "missing"),
        **earlier,
        **evidence.check_results,
    }
    return {
        name: "waived" if name in evidence.waived and status != "passed" else status
        for name, status in statuses.items()
        if name not in evidence.skipped_checks
    }


class InboxEntry(TicketSummary):
    landing: dict[str, Any]  # only among those that have landed

    def __init__(self, ticket: Ticket, place: InboxPlace, activity: Activity) -> None:
        super().__init__(ticket)
        self.code = place.why.code
        self.message = place.why.message
        self.next = place.why.next_step or None
        self.revision: int | None = None
        self.flags: list[str] = []
        self.after: list[str] = []  # the unlanded tickets that its revision waits for or stands on
        self.evidence: Digest | None = None
        self.report: str | None = None  # its first line
        self.answer: str | None = None
        self.shown = False  # to this person, at this revision
        self.conflicts_with: list[str] = []
        self.blockers: list[Problem] = []
        self.run = activity.active.name if activity.active else None
        self.cost_usd = activity.cost_usd if activity.active_at else None
        self.active_at = max(ticket.updated_at, activity.active_at)

    @property
    def reviewable(self) -> bool:
        return self.code in REVIEWABLE

    @property
    def quotes_agent(self) -> bool:
        return self.code in ("agent-blocked", "agent-needs-input")
