"""What follows every new revision, wherever it came from: its checks, then the agent review."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from gatekeeper.checks.view import checks_view
from gatekeeper.core.evidence import active_run
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.review.checking import check_revision
from gatekeeper.review.probes import queue_probes
from gatekeeper.review.readiness import Readiness, assess
from gatekeeper.review.views import checked_trees, fixable_checks
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import CHECK, add_job_once, in_foreground
from gatekeeper.store.reports import unanswered_report
from gatekeeper.store.tickets import Ticket, get_ticket

if TYPE_CHECKING:
    from gatekeeper.store.runs import Run


_NOTHING_TO_CHECK = {"conflict", "empty", "no-branch"}


def queue_checks(gate: Gate, ticket: Ticket, **columns: Any) -> bool:
    """Has `prepare_revision` done in the background. False if this gate has nothing to prepare."""
    if wanted := bool(gate.config.checks or gate.config.review.reviewer):
        add_job_once(gate, ticket.id, CHECK, **columns)
    return wanted


def prepare_now(gate: Gate, ticket: Ticket, progress: Progress) -> None:
    """The same in the foreground."""
    if gate.config.checks or gate.config.review.reviewer:
        with in_foreground(gate, [ticket.id], CHECK):
            prepare_revision(gate, ticket, progress)


def prepare_revision(
    gate: Gate, ticket: Ticket, progress: Progress = SILENT, cause: Run | None = None
) -> Run | None:
    """Runs the checks that have no result yet. Returns the agent review's run, if one was started."""
    if not (gate.config.checks or gate.config.review.reviewer):
        return None

    def stopped() -> bool:
        return cause is not None and stop_was_asked(gate, cause.id)

    readiness = assess(gate, ticket)
    if not _can_be_checked(readiness):
        return None
    checks = checks_view(gate, ticket, checked_trees(readiness))
    if names := [check.name for check in checks if check.status in ("missing", "running", "could-not-run")]:
        check_revision(gate, ticket, progress, names, stopped)
    if stopped():
        return None
    queue_probes(gate, ticket)
    if not gate.config.review.reviewer or not _awaits_agent_review(gate, ticket):
        return None
    if active_run(gate.db.conn, ticket.id) is not None:  # which may leave this revision the newest
        add_job_once(gate, ticket.id, CHECK, {"after_runs": True})
        return None
    from gatekeeper.runs.agent_review import start_review_or_record

    return start_review_or_record(gate, ticket, progress, cause)


def _can_be_checked(readiness: Readiness) -> bool:
    return readiness.evidence is not None and not readiness.codes & _NOTHING_TO_CHECK


def _awaits_agent_review(gate: Gate, ticket: Ticket) -> bool:
    gate.settle()
    if get_ticket(gate, ticket.id).state != "open" or unanswered_report(gate, ticket.id):
        return False
    readiness = assess(gate, ticket)
    if readiness.revision is None or readiness.codes & {*_NOTHING_TO_CHECK, "check-failed"}:
        return False
    if fixable_checks(gate, ticket, readiness):
        return False
    return not readiness.approvers and agent_review_of(gate, readiness.revision) is None
