"""`merge --when-ready` and `merge.auto`: queueing the landings of tickets that have become ready."""

from __future__ import annotations

from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.policy.problem import GateError
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.landing_line import open_tickets_needed, wishes
from gatekeeper.store.tickets import Ticket, get_ticket

# In `meta`: how far the ledger and the queue had got at the last look. While it is set, a plain push wakes the queue.
_LOOKED = "landings_looked"
_FIRST = (jobs.MERGE, jobs.CHECK, jobs.UPDATE, jobs.SUBMIT, jobs.CLOSE)  # the end of each brings another look


def queue_ready_landings(gate: Gate) -> None:
    """Every command and job ends with this, so it asks git only about approved tickets, and only after news."""
    try:
        wanted = _wanted(gate)
    except GateError as error:  # broken settings must not keep the command that mends them from running
        gate.log.warning("merge.not-considered", code=error.code, message=error.message)
        return
    (decisions,) = gate.db.execute("SELECT max(id) FROM ledger").fetchone()
    news = f"{decisions} {get_meta(gate.db.conn, 'queue_changes')}" if wanted else None
    if news == get_meta(gate.db.conn, _LOOKED):
        return
    blocked = open_tickets_needed(gate, wanted)
    for number, actor in wanted.items():
        if number in blocked or any(job.kind in _FIRST for job in jobs.unfinished_jobs(gate, number)):
            continue
        try:
            _queue_if_ready(gate, get_ticket(gate, number), actor)
        except GateError as error:  # `status` meets the same error, and shows it
            gate.log.failure("merge.not-considered", error, ticket=f"T-{number}")
    with gate.transaction():
        set_meta(gate.db.conn, _LOOKED, news)


def _wanted(gate: Gate) -> dict[int, str | None]:
    """The tickets that may be ready, most urgent first, each with who asked for its landing."""
    submitted = gate.db.execute(
        "SELECT id, EXISTS (SELECT 1 FROM reviews WHERE ticket = tickets.id AND kind = 'approve')"
        " FROM tickets LEFT JOIN ticket_choices ON ticket = id"
        " WHERE state = 'open' AND EXISTS (SELECT 1 FROM revisions WHERE ticket = tickets.id)"
        " ORDER BY coalesce(priority, 0) DESC, id"
    ).fetchall()
    if not submitted:
        return {}
    config, asked = gate.config, wishes(gate)
    if not (asked or config.merge.auto) or config.rules().follows_upstream:
        return {}
    may_need_none = any(rule.approvals == 0 for rule in config.rules_.values())
    return {
        number: asked.get(number)
        for number, approved in submitted
        if (config.merge.auto or number in asked) and (approved or may_need_none)
    }


def _queue_if_ready(gate: Gate, ticket: Ticket, actor: str | None) -> None:
    """What has failed is not tried again until its cause has gone, or a flaky check would pass in the end."""
    from gatekeeper.landing.requests import is_unread
    from gatekeeper.reports.job_news import job_news
    from gatekeeper.review.readiness import assess
    from gatekeeper.store.board import last_results

    readiness = assess(gate, ticket)
    revision, evidence = readiness.revision, readiness.evidence
    if revision is None or evidence is None or not readiness.codes <= {"check-missing"}:
        return
    if any(job.kind == jobs.MERGE and job.error for job in job_news(gate, [ticket.id])):
        return
    withdrawn = (
        "SELECT 1 FROM jobs WHERE ticket = ? AND kind = 'merge' AND state = 'cancelled' AND revision = ?"
    )
    if actor is None and gate.db.execute(withdrawn, [ticket.id, revision.number]).fetchone():
        return
    if is_unread(gate, readiness):
        return
    open_checks = {*evidence.required_checks(gate.config.rules())} - {
        *evidence.check_results,
        *evidence.waived,
    }
    earlier = last_results(gate, revision)
    if readiness.blockers and any(earlier[name].status != "passed" for name in open_checks & earlier.keys()):
        return
    lander = actor or ("gatekeeper", *readiness.approvers)[-1]
    with gate.transaction():
        if any(job.kind == jobs.MERGE for job in jobs.unfinished_jobs(gate, ticket.id)):
            return
        job = jobs.add_job(gate, ticket.id, jobs.MERGE, {"when_ready": True}, actor=lander)
    gate.log.info("merge.queued", asked_by=actor or "merge.auto", **job.labels)
