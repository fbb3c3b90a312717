"""What a ticket's jobs have to tell: those under way, what they found, and failures that are still true."""

from __future__ import annotations

from gatekeeper.install.health import quick_problems
from gatekeeper.review.readiness import blockers
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import FAILED, Job, latest_jobs
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import get_ticket


def job_news(gate: Gate, tickets: list[int]) -> list[Job]:
    return [job for job in latest_jobs(gate, tickets) if job.state != FAILED or _still_true(gate, job)]


def circumstances(gate: Gate, ticket: int, code: str) -> dict[str, object]:
    """To store with a job's failure, so that it can be seen to have passed."""
    return {"revision": _revision_number(gate, ticket), "observable": code in _present_codes(gate, ticket)}


def _still_true(gate: Gate, job: Job) -> bool:
    if job.error is None or get_ticket(gate, job.ticket).state == "merged":
        return False
    if job.observable:
        return job.error.code in _present_codes(gate, job.ticket)
    return job.revision in (None, _revision_number(gate, job.ticket))


def _revision_number(gate: Gate, ticket: int) -> int:
    revision = newest_revision(gate, ticket)
    return revision.number if revision else 0


def _present_codes(gate: Gate, ticket: int) -> set[str]:
    """All that is wrong with the gate, or else with the ticket, that can be seen without trying."""
    found = quick_problems(gate.layout)
    return {each.code for each in found} or {each.code for each in blockers(gate, get_ticket(gate, ticket))}
