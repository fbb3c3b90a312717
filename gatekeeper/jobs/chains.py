"""When a ticket of a chain may start, and its following of its parents."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gatekeeper.core.failures import explain_failure
from gatekeeper.policy.names import some
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review import chains
from gatekeeper.store import footings, jobs
from gatekeeper.store.footings import NextFooting
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import Job
from gatekeeper.store.reports import unanswered_report
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, get_ticket

_MAY_REVISE = (*jobs.AGENT_KINDS, jobs.SAVE, jobs.CHECK, jobs.UPDATE, jobs.SUBMIT)


def is_follow(job: Job) -> bool:
    return bool(job.arguments.get("follow"))


def find_footings(gate: Gate) -> None:
    """Before a plan, and outside its transaction, since it asks git. What goes wrong holds only that ticket."""
    unfinished = jobs.unfinished_jobs(gate)
    busy = {job.ticket for job in unfinished if job.kind in _MAY_REVISE}
    try:
        wanting = {ticket.id: (ticket, parents) for _, ticket, parents in _wanting_footing(gate, unfinished)}
    except GateError:  # gate.toml is invalid, which the plan says
        return
    for ticket, parents in wanting.values():
        commits = chains.newest_commits(gate, parents)
        if not all(commits.values()) or any(one.state != "open" or one.id in busy for one in parents):
            continue
        tip = ""
        try:
            tip, known = gate.tip(ticket.branch), footings.next_footing(gate, ticket.id)
            if known and known[:2] == (_key(commits), tip) and (known.trouble or _exists(gate, known)):
                continue
            if not all(_has_passed(gate, parent) for parent in parents):
                continue
            sha, trouble = chains.make_footing(gate, ticket, commits, tip), None
        except Exception as error:
            gate.log.failure("no-footing", error, ticket=ticket.name)
            cause = explain_failure(error, gate.log.path, gate.layout.database)
            sha, trouble = None, Wait("after", cause.message, cause.next_step)
            tip = tip if cause.code == "depends-on" else ""  # anything else may pass, so it is tried again
        footings.set_next_footing(gate, ticket.id, NextFooting(_key(commits), tip, sha, trouble))


def chain_waits(gate: Gate, unfinished: Sequence[Job]) -> dict[int, Wait]:
    """By job. It only reads what `find_footings` has stored."""
    waits = {}
    in_the_way = {
        job.ticket: job for job in unfinished if job.run or (job.state == jobs.RUNNING and not is_follow(job))
    }
    for job in filter(is_follow, unfinished):
        if other := in_the_way.get(job.ticket):
            waits[job.id] = Wait(
                "queue", f"Queued behind {f'R-{other.run}' if other.run else f'its {other.kind}'}."
            )
    for job, ticket, parents in _wanting_footing(gate, unfinished):
        known = footings.next_footing(gate, ticket.id)
        if closed := [parent.name for parent in parents if parent.state == "closed"]:
            message = f"Waiting for {closed[0]}, which was closed."
            waits[job.id] = Wait("after", message, Command("ticket reopen", closed[0]))
        elif known is None or known.parents != _key(chains.newest_commits(gate, parents)):
            names = some([parent.name for parent in parents])
            waits[job.id] = Wait(
                "after", f"Waiting for a finished revision of {names} that passes the checks."
            )
        elif known.trouble:
            waits[job.id] = known.trouble
    return waits


def follow_parents(gate: Gate, ticket: Ticket) -> str:
    """A conflict fails the job, and leaves the clone alone: a person may be at work in it."""
    from gatekeeper.landing.update import rebase_ticket
    from gatekeeper.runs.preparation import queue_checks

    if ticket.state != "open" or (revision := newest_revision(gate, ticket.id)) is None:
        return ""
    try:
        update = (
            rebase_ticket(gate, ticket, lay_out_conflict=False) if chains.is_behind(gate, ticket) else None
        )
    except GateError as error:
        gate.settle()
        if error.code == "already-landing" or get_ticket(gate, ticket.id).state != "open":
            return ""
        if error.code in ("run-active", "stale-revision"):
            footings.ask_to_follow(gate, ticket.id)  # which waits for that run
            return ""
        if error.code == "conflict" and revision.run and gate.config.runner.resolve_conflicts:
            jobs.add_job_once(gate, ticket.id, jobs.CHECK, {"rounds": "conflict", "after_runs": True})
        raise
    queue_checks(gate, ticket)  # with no update too: this job may have been killed just here
    return " ".join([f"Updated onto {update.onto}.", *update.notes]) if update else ""


def _wanting_footing(gate: Gate, unfinished: Sequence[Job]) -> Iterator[tuple[Job, Ticket, list[Ticket]]]:
    """Waiting jobs that put a ticket on its parents: its first run, and an update that follows them."""
    chained = chains.chained_tickets(gate)
    for job in (job for job in unfinished if job.ticket in chained):
        if job.state == jobs.WAITING and (is_follow(job) or (job.kind == jobs.RUN and not job.repeats)):
            ticket = get_ticket(gate, job.ticket)
            if not (parents := chains.parents_to_stand_on(gate, ticket)):
                continue
            if chains.is_behind(gate, ticket) if is_follow(job) else not newest_revision(gate, ticket.id):
                yield job, ticket, parents


def _has_passed(gate: Gate, parent: Ticket) -> bool:
    """On today's tip or an earlier one. Checks that nobody has asked for are asked for here."""
    from gatekeeper.review.readiness import assess
    from gatekeeper.store.board import last_results

    if unanswered_report(gate, parent.id):
        return False
    readiness = assess(gate, parent)
    revision, evidence = readiness.revision, readiness.evidence
    if not revision or not evidence or "check-failed" in readiness.codes or chains.is_behind(gate, parent):
        return False
    if "check-missing" not in readiness.codes and evidence.candidate.clean:
        return True
    statuses = {name: last.status for name, last in last_results(gate, revision).items()}
    statuses |= evidence.check_results
    required = gate.config.rules().required_checks.keys() - evidence.waived
    if all(statuses.get(name) == "passed" for name in required):
        return True
    last = jobs.last_job(gate, parent.id)
    # After a check job that failed, asking again would never end.
    could_not_check = last and last.kind == jobs.CHECK and last.state == jobs.FAILED
    has_failed = any(statuses.get(name, "passed") != "passed" for name in required)
    if evidence.candidate.clean and not (could_not_check or has_failed):
        jobs.add_job_once(gate, parent.id, jobs.CHECK)
    return False


def _exists(gate: Gate, known: NextFooting) -> bool:
    """No ref keeps a footing until a revision stands on it."""
    return bool(known.sha and gate.git.commit_of(known.sha))


def _key(commits: dict[int, str]) -> str:
    return " ".join(f"{parent}:{sha}" for parent, sha in commits.items())
