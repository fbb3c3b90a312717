"""What each kind of job without an agent does. Each can be done again after a kill."""

from __future__ import annotations

from collections.abc import Callable

from gatekeeper.checks.warming import GaveWay, run_warming
from gatekeeper.clones.workspace import create_clone
from gatekeeper.core.progress import Progress
from gatekeeper.flags.scanner import announcing_waits
from gatekeeper.install.health import require_healthy
from gatekeeper.jobs.agent_work import save_cut_off_run
from gatekeeper.jobs.chains import follow_parents, is_follow
from gatekeeper.jobs.closing import close_ticket
from gatekeeper.jobs.merging import landing_progress
from gatekeeper.jobs.recovery import end_job, put_back
from gatekeeper.jobs.shortage import find_shortage
from gatekeeper.landing.merge_queue import merge_ticket
from gatekeeper.landing.speculation import LinePaused
from gatekeeper.landing.update import CLONE_UPDATED, CONFLICT, CURRENT, UPDATED, rebase_ticket
from gatekeeper.policy.problem import Advice
from gatekeeper.review.checking import check_ticket
from gatekeeper.review.probes import run_probes
from gatekeeper.review.submit import submit_clone
from gatekeeper.runs.notify import notify_of_ending
from gatekeeper.runs.preparation import prepare_revision, queue_checks
from gatekeeper.runs.prompts import conflict_prompt
from gatekeeper.runs.rounds import after_run, resume_rounds
from gatekeeper.runs.start import start_run
from gatekeeper.store import jobs
from gatekeeper.store.checks import could_not_run_last
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import get_run
from gatekeeper.store.tickets import Ticket, get_ticket

_UPDATES = {
    CURRENT: "It was already up to date with {}.",
    UPDATED: "Updated onto {}.",
    CLONE_UPDATED: "Its clone was updated onto {}. Submit the clone's work to make a revision of it.",
    CONFLICT: "It conflicts with {}.",
}


def do_work(gate: Gate, job: Job) -> None:
    progress = Progress(lambda kind, message: jobs.update_job(gate, job, progress=message))
    if job.kind == jobs.SAVE:
        return save_cut_off_run(gate, job)
    try:
        remark = _WORK[job.kind](gate, job, get_ticket(gate, job.ticket), progress)
    except (LinePaused, GaveWay):
        return put_back(gate, job)
    end_job(gate, job, "finish", progress=remark or "")


def _check(gate: Gate, job: Job, ticket: Ticket, progress: Progress) -> None:
    """The checks that someone named; or all that follows a run, or a revision that no run made."""
    if job.run:
        after_run(gate, get_run(gate, job.run))
    elif ticket.state != "open":
        return
    elif "rounds" in job.arguments:
        resume_rounds(gate, ticket, job.arguments["rounds"], progress)
    elif "name" in job.arguments:
        name, base = job.arguments["name"], job.arguments["base"]
        check_ticket(gate, ticket, name, fresh=job.arguments.get("fresh", bool(name) and not base), base=base)
    else:
        prepare_revision(gate, ticket, progress)
    if could_not_run_last(gate, ticket.id) and (shortage := find_shortage(gate)):
        raise shortage.error()  # which puts the job back
    if job.run:
        notify_of_ending(gate, get_run(gate, job.run))


def _merge(gate: Gate, job: Job, ticket: Ticket, progress: Progress) -> str:
    require_healthy(gate.layout)
    result = merge_ticket(gate, job, landing_progress(gate, job))
    jobs.update_job(gate, job)  # one that was withdrawn has not failed
    if not result.ok:
        first = result.blockers[0]
        raise first.error(message=" ".join(blocker.message for blocker in result.blockers))
    return Advice(*result.warnings)


def _update(gate: Gate, job: Job, ticket: Ticket, progress: Progress) -> str:
    if is_follow(job):
        return follow_parents(gate, ticket)
    update = rebase_ticket(gate, ticket)
    notes = [_UPDATES[update.outcome].format(update.onto), *update.notes]
    if not update.conflict:
        queue_checks(gate, ticket)
    elif job.arguments.get("run", True):
        start_run(gate, ticket, conflict_prompt(gate, ticket, update.conflict))
        notes.insert(1, "The agent was asked to resolve that.")
    return Advice(*notes)


def _submit(gate: Gate, job: Job, ticket: Ticket, progress: Progress) -> str:
    warnings: list[str] = []
    with announcing_waits(progress.doing):
        submission = submit_clone(gate, ticket, progress=Progress.into(warnings))
    queue_checks(gate, ticket)
    return Advice(submission.headline, *submission.notes, *warnings)


def _clone(gate: Gate, job: Job, ticket: Ticket, progress: Progress) -> None:
    create_clone(gate, ticket, progress)


def _close(gate: Gate, job: Job, ticket: Ticket, progress: Progress) -> None:
    close_ticket(gate, ticket, progress)


# What one of these returns is left on the ticket's page.
_WORK: dict[str, Callable[[Gate, Job, Ticket, Progress], str | None]] = {
    jobs.CHECK: _check,
    jobs.PROBE: run_probes,
    jobs.WARM: run_warming,
    jobs.MERGE: _merge,
    jobs.UPDATE: _update,
    jobs.SUBMIT: _submit,
    jobs.CLONE: _clone,
    jobs.CLOSE: _close,
}
