"""What becomes of the clone's work when a run ends: always a snapshot, and on success a revision."""

from __future__ import annotations

import os
from dataclasses import replace

from gatekeeper.agents.trimming import clip
from gatekeeper.clones.handover import take_back
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.workspace import snapshot
from gatekeeper.core.redact import redact
from gatekeeper.flags.masking import mask_secrets
from gatekeeper.flags.scanner import announcing_waits
from gatekeeper.flags.unfinished import unfinished
from gatekeeper.policy.names import AGENT_PREFIX
from gatekeeper.policy.problem import GateError
from gatekeeper.review.submit import submit_commit
from gatekeeper.runs.recorder import Ending, explained, report_failure, run_progress
from gatekeeper.runs.views import RunView
from gatekeeper.store.gate import Gate
from gatekeeper.store.reports import DONE, LONGEST_REPORT, UNSTATED, Report, report_of, set_report
from gatekeeper.store.revisions import Revision, list_revisions, newest_revision
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import Ticket, get_ticket


def save_work(gate: Gate, run: Run, ending: Ending) -> Ending:
    """A run whose work cannot be submitted has failed, whatever its agent says."""
    if run.role != "work":
        return ending
    ticket, progress = get_ticket(gate, run.ticket), run_progress(gate, run)
    try:
        take_back(TicketClone(gate, ticket, progress), run.id)
    except GateError as error:  # the run's ref keeps the work
        report_failure(gate, run, "snapshot-failed", error)
        ending = Ending("failed", error) if ending.outcome == "succeeded" else ending
        return replace(ending, snapshot=gate.git.read_ref(run.ref))
    if ending.outcome == "succeeded":
        try:
            commit = snapshot(gate, ticket, run.ref, ticket.title, commit=True, progress=progress)
            ending = replace(ending, snapshot=commit)
            _store_report(gate, run)  # first, because signals are read from it
            revision = _submit(gate, ticket, run, commit)
            _mask_report(gate, run)
            return replace(ending, revision=revision)
        except Exception as error:
            ending = replace(ending, outcome="failed", error=explained(gate, run, error))
    if ending.snapshot or not os.path.isdir(gate.layout.clone(ticket.id)):
        return ending
    try:
        message = f"Unfinished work of {run.name}: {ticket.title}"
        return replace(ending, snapshot=snapshot(gate, ticket, run.ref, message, progress=progress))
    except Exception as error:
        if not (isinstance(error, GateError) and ending.error and ending.error.code == error.code):
            report_failure(gate, run, "snapshot-failed", error)
        return ending


def _store_report(gate: Gate, run: Run) -> None:
    """A report given by tool stands in for the closing words, unless only those admit that work is left."""
    answer, stated = redact(RunView(gate, run).answer.strip()), report_of(gate, run.id)
    if stated is None or stated.status == UNSTATED:
        if answer:
            set_report(gate, run.id, clip(answer, LONGEST_REPORT))
    elif not any(unfinished([stated])) and any(unfinished([Report(run.id, UNSTATED, answer)])):
        set_report(gate, run.id, f"{stated.text}\n\n{clip(answer, LONGEST_REPORT)}", DONE)


def _mask_report(gate: Gate, run: Run) -> None:
    """An agent that put a secret in a file often quotes it too."""
    report, revision = report_of(gate, run.id), newest_revision(gate, run.ticket)
    if report and report.text and revision:
        masked = mask_secrets(gate, revision, report.text)
        if masked != report.text:
            set_report(gate, run.id, masked, report.status)


def _submit(gate: Gate, ticket: Ticket, run: Run, commit: str) -> Revision | None:
    earlier, say = list_revisions(gate, ticket.id), run_progress(gate, run).say
    if any(revision.number == run.from_revision and revision.sha == commit for revision in earlier):
        return None
    try:
        with announcing_waits(say):
            submission = submit_commit(gate, ticket, commit, author=AGENT_PREFIX + run.agent, run=run.id)
    except GateError as error:
        if error.code != "empty":
            raise
        if earlier:
            stands = f"revision {earlier[-1].number} is still the one under review"
            say(f"No file in the clone differs from {ticket.branch} now, but {stands}.")
        return None
    for note in submission.notes:
        say(note)
    return submission.revision if submission.created else None
