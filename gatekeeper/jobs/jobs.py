"""Slow work, each piece in a process of its own: it outlives the server, and its failure is stored."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from gatekeeper.clones.workspace import create_clone
from gatekeeper.core.detached import start_detached
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.progress import Progress
from gatekeeper.flags.scanner import announcing_waits
from gatekeeper.landing.merge_queue import merge_tickets
from gatekeeper.landing.update import CLONE_UPDATED, CONFLICT, CURRENT, UPDATED, rebase_ticket
from gatekeeper.review.checking import check_ticket
from gatekeeper.review.submit import submit_clone
from gatekeeper.runs.closing import close_ticket
from gatekeeper.runs.preparation import prepare_revision
from gatekeeper.runs.prompts import conflict_prompt
from gatekeeper.runs.start import start_run
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.ledger import latest_entries
from gatekeeper.store.tickets import Ticket, get_ticket

_MOST_PUSHED = 200
_UPDATES = {
    CURRENT: "It was already up to date with {}.",
    UPDATED: "Updated onto {}.",
    CLONE_UPDATED: "Its clone was updated onto {}. Submit the clone's work to make a revision of it.",
    CONFLICT: "It conflicts with {}, so the agent was asked to resolve that.",
}


def start_job(gate: Gate, ticket: Ticket, kind: str, **arguments: Any) -> None:
    """Asking again while the same work is under way, as a double click does, starts nothing."""
    with gate.transaction():
        running = [(job.kind, job.arguments) for job in jobs.list_jobs(gate, ticket.id) if job.running]
        if (kind, arguments) in running:
            return
        job = jobs.insert_job(gate, ticket.id, kind, arguments)
        repo = gate.layout.repo
        jobs.hand_over(gate, job, start_detached(__name__, repo, gate.actor, str(job), cwd=repo))


def prepare_pushed(repo: str, actor: str, since: str) -> None:
    """Checks what was just pushed. A hook cannot: its clean environment has no proxy settings or model keys."""
    with Gate(repo, actor) as gate:
        for entry in latest_entries(gate, ["revision"], limit=_MOST_PUSHED):
            pushed = entry.at >= since and entry.actor == actor
            if pushed and entry.ticket and (gate.config.checks or gate.config.review.reviewer):
                start_job(gate, get_ticket(gate, entry.ticket), "prepare", revision=entry.detail["number"])


def run_job(gate: Gate, number: int) -> None:
    with gate.transaction():  # waits until the server has stored it
        job = jobs.get_job(gate, number)

    progress = Progress(lambda kind, message: jobs.note_progress(gate, job.id, message))
    ticket = get_ticket(gate, job.ticket)
    try:
        remark = _WORK[job.kind](gate, ticket, progress, **job.arguments)
    except Exception as error:
        gate.log.failure("job-failed", error, ticket=ticket.name, job=job.kind, actor=gate.actor)
        jobs.finish_job(gate, job.id, explain_failure(error, gate.log.path, gate.layout.database))
    else:
        jobs.finish_job(gate, job.id, remark=remark or "")


def _merge(gate: Gate, ticket: Ticket, progress: Progress) -> str:
    (result,) = merge_tickets(gate, [ticket], progress)
    if not result.ok:
        first = result.blockers[0]
        raise first.error(message=" ".join(blocker.message for blocker in result.blockers))
    return " ".join(result.warnings)


def _check(gate: Gate, ticket: Ticket, progress: Progress, name: str | None, base: bool) -> None:
    check_ticket(gate, ticket, name, fresh=bool(name) and not base, base=base)


def _update(gate: Gate, ticket: Ticket, progress: Progress) -> str:
    update = rebase_ticket(gate, ticket)
    if update.conflict:
        start_run(gate, ticket, conflict_prompt(gate, ticket, update.conflict))
    else:
        prepare_revision(gate, ticket, progress)
    return " ".join([_UPDATES[update.outcome].format(update.onto), *update.notes])


def _submit(gate: Gate, ticket: Ticket, progress: Progress) -> str:
    warnings: list[str] = []
    with announcing_waits(progress.doing):
        submission = submit_clone(gate, ticket, progress=Progress.into(warnings))
    prepare_revision(gate, ticket, progress)
    return " ".join([submission.headline, *submission.notes, *warnings])


def _prepare(gate: Gate, ticket: Ticket, progress: Progress, revision: int) -> None:
    prepare_revision(gate, ticket, progress)


def _clone(gate: Gate, ticket: Ticket, progress: Progress) -> None:
    create_clone(gate, ticket, progress)


def _close(gate: Gate, ticket: Ticket, progress: Progress) -> None:
    close_ticket(gate, ticket)


# What one of these returns is left on the ticket's page.
_WORK: dict[str, Callable[..., str | None]] = {
    "merge": _merge,
    "check": _check,
    "update": _update,
    "submit": _submit,
    "prepare": _prepare,
    "clone": _clone,
    "close": _close,
}

if __name__ == "__main__":
    with Gate(*sys.argv[1:3]) as opened:
        run_job(opened, int(sys.argv[3]))
