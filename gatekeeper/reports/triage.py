"""Where in the inbox one open ticket belongs, and why."""

from __future__ import annotations

from typing import NamedTuple

from gatekeeper.checks.results import is_flaky
from gatekeeper.flags.current import markers_left
from gatekeeper.policy.evidence import Evidence
from gatekeeper.policy.names import approved_by, count, some, ticket_name
from gatekeeper.policy.problem import Advice, Command, Problem
from gatekeeper.policy.standing import REQUEST_CHANGES, standing
from gatekeeper.review.branch_news import wait_for_green
from gatekeeper.review.readiness import Readiness
from gatekeeper.review.report import call_for_help
from gatekeeper.review.views import UNMET, has_unanswered_request, landing_command, published_on
from gatekeeper.runs.activity import Activity
from gatekeeper.store import jobs
from gatekeeper.store.agent_reviews import FAILED, agent_review_of, handover_of
from gatekeeper.store.board import is_overtaken, last_results
from gatekeeper.store.checks import attempts_on
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import Job
from gatekeeper.store.revisions import Revision
from gatekeeper.store.runs import run_name
from gatekeeper.store.tickets import Ticket, get_ticket

NEEDS_YOU, RUNNING, WAITING = "needs_you", "running", "waiting"
IN_REVIEW, READY, NOT_STARTED = "in_review", "ready", "not_started"
REVIEWABLE = ("ready-for-review", "blocking-findings", "review-failed")
URGENCY = {
    "waiting-for-answer": 0,
    "agent-needs-input": 0,
    "ready-for-review": 2,
}  # everything else comes between
_JOB_WORDS = {  # while it runs, and when it has failed
    jobs.RUN: ("Starting.", "The agent did not start."),
    jobs.CHECK: ("Checking.", "The checks did not run."),
    jobs.MERGE: ("Landing.", "The merge failed."),
    jobs.UPDATE: ("Updating.", "The update failed."),
    jobs.SUBMIT: ("Submitting.", "Nothing was submitted."),
    jobs.CLONE: ("Making the clone.", "The clone was not made."),
    jobs.CLOSE: ("Closing.", "Closing did not finish."),
}
_FAULTS = ("no-branch", "conflict", "empty", "check-failed")


class InboxPlace(NamedTuple):
    section: str
    why: Problem


def place_of(
    gate: Gate, ticket: Ticket, readiness: Readiness, activity: Activity, checking: list[str]
) -> InboxPlace:
    """`checking` names the checks that are running for the ticket."""
    revision, evidence = readiness.revision, readiness.evidence
    place = _at_work(ticket, activity, checking) or _failed_job(activity)
    if place := place or _last_run(gate, ticket, readiness, activity):
        return place
    if revision is None or evidence is None:
        return (
            InboxPlace(NEEDS_YOU, readiness.blockers[0])
            if "no-branch" in readiness.codes
            else unstarted(gate, ticket)
        )
    if checking:
        return _checking(checking)
    if "check-failed" in readiness.codes and (wait := wait_for_green(gate, ticket)):
        return InboxPlace(WAITING, wait)
    remarks = [
        f"Check {name} is flaky." for name in evidence.check_results if _is_flaky(gate, evidence, name)
    ]
    place = _fault(gate, readiness, revision) or _earlier_failure(gate, ticket, evidence, revision)
    place = place or _unresolved(gate, ticket, readiness, evidence, revision)
    place = place or _review(gate, ticket, readiness, evidence, revision, remarks)
    return place or _landing(gate, ticket, readiness, remarks)


def unstarted(gate: Gate, ticket: Ticket) -> InboxPlace:
    states = {ticket_name(other): get_ticket(gate, other).state for other in ticket.waits_for}
    if closed := [name for name, state in states.items() if state == "closed"]:
        message = f"Waits for {closed[0]}, which is closed. Reopen that, or change"
        message = Advice(message, "this ticket's --after.", browser=f"{message} what this ticket waits for.")
        return InboxPlace(NEEDS_YOU, Problem("depends-on", message, Command("ticket show", closed[0])))
    waits = [name for name, state in states.items() if state != "merged"]
    message = f"Waits for {', '.join(waits)}." if waits else ""
    return InboxPlace(NOT_STARTED, Problem("not-started", message, Command("run-agent", ticket.name)))


def _is_flaky(gate: Gate, evidence: Evidence, check: str) -> bool:
    return is_flaky(attempts_on(gate, evidence.candidate.tree, check, gate.config.check_definition(check)))


def _checking(checks: list[str], follow: str = "") -> InboxPlace:
    message = f"Running check {', '.join(checks)}." if checks else "Checking the new work."
    return InboxPlace(RUNNING, Problem("checking", message, follow))


def _at_work(ticket: Ticket, activity: Activity, checking: list[str]) -> InboxPlace | None:
    follow = Command("session follow", ticket.name)
    run = activity.active or next(iter(activity.queued), None)
    # What is being done says more than what waits.
    job = min((job for job in activity.jobs if job.unfinished), key=lambda job: job.state, default=None)
    if run is None and job is None:
        return None
    if job and job.waiting and not activity.active:
        return _waiting(job, job.waiting, follow if job.run else Command("queue"))
    if run is None:
        assert job
        if job.kind == jobs.CHECK or job.run:
            return _checking(checking, follow if job.run else "")
        return InboxPlace(
            RUNNING, Problem(job.kind, job.progress or _JOB_WORDS[job.kind][0], Command("queue"))
        )
    if run.role == "review":
        follow = Command("session follow", f"S-{run.session}")
    if run.waiting and run.waiting["kind"] == "ask":
        message = f"{run.name} is waiting for an answer: {run.waiting['message']}"
        return InboxPlace(
            NEEDS_YOU, Problem("waiting-for-answer", message, Command("session answer", f"S-{run.session}"))
        )
    if run.waiting and run.started_at:
        return InboxPlace(RUNNING, Problem("waiting", f"{run.name}: {run.waiting['message']}", follow))
    doing = "reviewing" if run.role == "review" else "working" if run.root == run.id else "fixing"
    doing = "queued" if run.state == "queued" else doing
    return InboxPlace(RUNNING, Problem(doing, f"{run.agent} is {doing} ({run.name}).", follow))


def _waiting(job: Job, wait: Wait, follow: str) -> InboxPlace:
    """A wait with no end of its own needs a person. For one that holds the whole queue, the inbox says so once."""
    message = f"{run_name(job.run)}: {wait.message}" if job.run else f"Its {job.kind} waits. {wait.message}"
    if wait.code == "after" and wait.next_step:
        return InboxPlace(NEEDS_YOU, Problem("depends-on", message, wait.next_step))
    return InboxPlace(WAITING, Problem("waiting", message, wait.next_step or follow))


def _failed_job(activity: Activity) -> InboxPlace | None:
    """One whose cause the ticket's blockers do not show anyway."""
    for job in activity.jobs:
        if job.error and not (job.observable and job.kind == jobs.MERGE):
            message = f"{_JOB_WORDS[job.kind][1]} {job.error.message}"
            return InboxPlace(NEEDS_YOU, job.error.but(message=message))
    return None


def _last_run(gate: Gate, ticket: Ticket, readiness: Readiness, activity: Activity) -> InboxPlace | None:
    """A run that went wrong, unless a revision or a review has come since."""
    run, show = activity.last, Command("session show", ticket.name)
    if run is None:
        return None
    if run.outcome == "succeeded":
        if need := call_for_help(gate, ticket):
            return InboxPlace(NEEDS_YOU, need)
        message = f"{run.name} ended without changing anything."
        return None if readiness.revision else InboxPlace(NEEDS_YOU, Problem("no-changes", message, show))
    if is_overtaken(gate, run.id):
        return None
    cause = f": {run.error.message}" if run.error else "."
    faults = [blocker.message for blocker in readiness.blockers if blocker.code in _FAULTS]
    message = " ".join([*faults[:1], f"{run.name} ended as '{run.outcome}'{cause}"])
    return InboxPlace(NEEDS_YOU, Problem(f"run-{run.outcome}", message, show))


def _fault(gate: Gate, readiness: Readiness, revision: Revision) -> InboxPlace | None:
    for blocker in readiness.blockers:
        if blocker.code in _FAULTS:
            handover = handover_of(gate, revision)
            message = f"{blocker.message} {handover.message}" if handover else blocker.message
            return InboxPlace(NEEDS_YOU, blocker.but(message=message))
    return None


def _earlier_failure(gate: Gate, ticket: Ticket, evidence: Evidence, revision: Revision) -> InboxPlace | None:
    for name, last in last_results(gate, revision).items():
        is_open = name not in evidence.check_results and name not in {
            *evidence.waived,
            *evidence.skipped_checks,
        }
        if is_open and last.status in UNMET and gate.config.checks[name].required:
            message = (
                f"Check {name} {last.status.replace('-', ' ')} on {ticket.name} before {ticket.branch} moved."
            )
            return InboxPlace(
                NEEDS_YOU, Problem("check-failed", message, Command("check", ticket.name, name))
            )
    return None


def _unresolved(
    gate: Gate, ticket: Ticket, readiness: Readiness, evidence: Evidence, revision: Revision
) -> InboxPlace | None:
    if (
        "conflict-markers" in evidence.flags
        and not readiness.approvers
        and (paths := markers_left(gate, revision))
    ):
        message = f"Revision {revision.number} leaves conflict markers in {some(paths)}."
        return InboxPlace(
            NEEDS_YOU, Problem("conflict-markers", message, Command("review", ticket.name, "--fix"))
        )
    return None


def _review(
    gate: Gate,
    ticket: Ticket,
    readiness: Readiness,
    evidence: Evidence,
    revision: Revision,
    remarks: list[str],
) -> InboxPlace | None:
    by_code = {blocker.code: blocker for blocker in reversed(readiness.blockers)}
    review = Command("review", ticket.name)
    if "changes-requested" in by_code:
        requests = standing(evidence.decisions, REQUEST_CHANGES)
        if has_unanswered_request(evidence):
            fix = Command("review", ticket.name, "--fix")
            return InboxPlace(IN_REVIEW, by_code["changes-requested"].but(next_step=fix))
        if gate.actor not in {request.subject for request in requests}:
            return InboxPlace(IN_REVIEW, by_code["changes-requested"])
        remarks = ["It follows your request for changes.", *remarks]
    elif not (waiting := by_code.get("not-approved") or by_code.get("flagged")):
        return None
    elif waiting.code == "not-approved" and not _can_add_approval(gate, readiness, evidence):
        return InboxPlace(IN_REVIEW, waiting)
    if evidence.flags:
        remarks = [f"Flagged {', '.join(evidence.flags)}.", *remarks]
    code, opinion = _agent_opinion(gate, revision, evidence)
    return InboxPlace(NEEDS_YOU, Problem(code, " ".join([opinion, *remarks]), review))


def _can_add_approval(gate: Gate, readiness: Readiness, evidence: Evidence) -> bool:
    barred = not gate.config.review.self_approval and gate.actor in evidence.contributors
    return not barred and bool(readiness.requirement and readiness.requirement.is_helped_by(gate.actor))


def _agent_opinion(gate: Gate, revision: Revision, evidence: Evidence) -> tuple[str, str]:
    review, number = agent_review_of(gate, revision), revision.number
    if review and review.blocking:
        handover = handover_of(gate, revision)
        found = f"{review.agent} has {count(len(review.blocking), 'blocking finding')} on revision {number}."
        return "blocking-findings", f"{found} {handover.message}" if handover else found
    if review and review.status == FAILED:
        return "review-failed", f"The agent review of revision {number} failed. {review.summary}"
    if "unfinished" in {*evidence.signals, *evidence.flags}:
        return "ready-for-review", f"The agent says that revision {number} is unfinished."
    return "ready-for-review", f"Revision {number} is ready for you."


def _landing(gate: Gate, ticket: Ticket, readiness: Readiness, remarks: list[str]) -> InboxPlace:
    if command := landing_command(gate, ticket, readiness):
        if gate.config.upstream.mode == "pr" and (head := published_on(gate, readiness)):
            message = f"Published on {head}, and waiting to land upstream."
            return InboxPlace(IN_REVIEW, Problem("published", message, command))
        by = approved_by(readiness.approvers, readiness.approving_rules)
        approved = (
            f"Approved by {by}." if readiness.approvers or readiness.approving_rules else "Needs no approval."
        )
        return InboxPlace(READY, Problem("ready", " ".join([approved, *remarks]), command))
    blocker, evidence = readiness.blockers[0], readiness.evidence
    below = [*evidence.waits_for.values(), *evidence.holds_work_of.values()] if evidence else []
    # Waiting for an open ticket ends by itself. Waiting for a closed or rewritten one does not.
    return InboxPlace(IN_REVIEW if set(below) == {"open"} else NEEDS_YOU, blocker)
