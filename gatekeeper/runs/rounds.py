"""From a finished run to "ready for you": checks, the agent review, and rounds that fix what they find."""

from __future__ import annotations

from dataclasses import replace

from gatekeeper.checks.blame import branch_failure
from gatekeeper.core.progress import Progress
from gatekeeper.flags.current import markers_left
from gatekeeper.landing.update import CONFLICT, rebase_ticket
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.chains import is_in_conflict
from gatekeeper.review.checking import check_revision
from gatekeeper.review.clashes import compare_ahead
from gatekeeper.review.readiness import Readiness, assess
from gatekeeper.review.views import fixable_checks
from gatekeeper.runs import recorder
from gatekeeper.runs.preparation import prepare_revision
from gatekeeper.runs.prompts import conflict_prompt, fix_prompt
from gatekeeper.runs.start import start_run
from gatekeeper.store.agent_reviews import agent_review_by_run, agent_review_of, set_handover
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.held_rounds import hold_round, release_round
from gatekeeper.store.jobs import FIX, jobs_caused_by
from gatekeeper.store.reports import unanswered_report
from gatekeeper.store.revisions import Revision, get_revision, newest_revision
from gatekeeper.store.runs import Run, list_runs
from gatekeeper.store.sent_comments import Feedback
from gatekeeper.store.tickets import Ticket, get_ticket


def after_run(gate: Gate, run: Run) -> None:
    """Takes the next step after a run that succeeded. A run that it starts comes back here when it ends."""
    progress, ticket = recorder.run_progress(gate, run), get_ticket(gate, run.ticket)
    revision = newest_revision(gate, ticket.id)
    if ticket.state != "open" or revision is None or jobs_caused_by(gate, run.id):
        return
    if run.role == "review":
        review = agent_review_by_run(gate, ticket.id, run.id)
        if review and review.blocking and review.revision == revision.number:
            _fix(gate, ticket, revision, run, progress)
    elif revision.run == run.id:
        compare_ahead(gate, revision, ticket.branch)
        _check_then_fix(gate, ticket, revision, run, progress)
    elif run.kind == FIX and not unanswered_report(gate, ticket.id):
        reason = f"The agent changed nothing in {run.name}, so the fix rounds have stopped."
        _hand_over(gate, revision, GateError("no-progress", reason, _read_answer(ticket)), progress)


def resume_rounds(gate: Gate, ticket: Ticket, reason: str, progress: Progress) -> None:
    """The branch has changed under a ticket that was at rest. `reason` is "conflict" or "check"."""
    readiness = assess(gate, ticket)
    revision, conflicts = readiness.revision, is_in_conflict(gate, ticket, readiness.codes)
    if revision is None or revision.run is None or (reason == "conflict" and not conflicts):
        return
    last = max(
        (each for each in list_runs(gate, ticket=ticket.id) if each.role == "work"), key=lambda each: each.id
    )
    if last.outcome != "succeeded":  # a person stopped it, or has been told that it failed
        return
    if conflicts and not gate.config.review.max_rounds:
        why = "Its agent was not asked to resolve that, because review.max_rounds is 0."
        step = Command("config set review.max_rounds 2")
        return _hand_over(gate, revision, GateError("rounds-used", why, step), progress)
    if not conflicts and (failed := [check.name for check in fixable_checks(gate, ticket, readiness)]):
        check_revision(gate, ticket, progress, failed)
    # Whoever watched that run has long gone, and must not take the next one with them.
    _check_then_fix(gate, ticket, revision, replace(last, owner=None), progress)


def _check_then_fix(gate: Gate, ticket: Ticket, revision: Revision, run: Run, progress: Progress) -> None:
    if (
        prepare_revision(gate, ticket, progress, run) is None
    ):  # else a review has started, and its end comes next
        _fix(gate, ticket, revision, run, progress)


def _fix(gate: Gate, ticket: Ticket, revision: Revision, run: Run, progress: Progress) -> None:
    chain = list_runs(gate, root=run.root)
    work = [each for each in chain if each.role == "work"]
    # With no work in the chain, a person asked only for a review: their revision is theirs to change.
    if not work or not gate.config.review.max_rounds:
        return
    if (readiness := _still_ours(gate, ticket, revision, run)) is None:
        return
    release_round(gate, revision.id)
    try:
        if not is_in_conflict(gate, ticket, readiness.codes) and fixable_checks(gate, ticket, readiness):
            if _waits_for_branch(gate, ticket, revision, run, progress):
                return
            if (readiness := _still_ours(gate, ticket, revision, run)) is None:
                return
            if not fixable_checks(gate, ticket, readiness) and prepare_revision(gate, ticket, progress, run):
                return  # the failure was nobody's, so the agent review has started
        if not _has_faults(gate, ticket, readiness, revision):
            return
        rounds = sum(each.kind == FIX and not each.repeats for each in work)
        _require_budget(gate, ticket, rounds, sum(each.cost_usd or 0 for each in chain))
        if prompt := _next_prompt(gate, ticket, readiness):
            progress.say(f"{ticket.name}: fix round {rounds + 1} of {gate.config.review.max_rounds}")
            last = max(work, key=lambda each: each.id)
            model, effort = last.asked_model, last.asked_effort
            start_run(gate, ticket, prompt, agent=last.agent, model=model, effort=effort, cause=run)
        elif (updated := get_revision(gate, ticket.id)) != revision:
            _check_then_fix(gate, ticket, updated, run, progress)
    except GateError as error:
        _hand_over(gate, revision, error, progress)


def _still_ours(gate: Gate, ticket: Ticket, revision: Revision, run: Run) -> Readiness | None:
    """None if a person, a landing or another run has taken over, or the agent has asked for a person."""
    gate.settle()
    if stop_was_asked(gate, run.id) or get_ticket(gate, ticket.id).state != "open":
        return None
    if unanswered_report(gate, ticket.id):
        return None
    readiness = assess(gate, ticket)
    return None if readiness.revision != revision or "run-active" in readiness.codes else readiness


def _waits_for_branch(gate: Gate, ticket: Ticket, revision: Revision, run: Run, progress: Progress) -> bool:
    """Holds the rounds if the branch fails one of the same checks: no round could make the ticket pass."""
    for check in fixable_checks(gate, ticket):
        try:
            found = branch_failure(gate, ticket, check.name, progress, lambda: stop_was_asked(gate, run.id))
        except GateError as error:
            if error.code != "conflict":
                raise
            return False  # something has just landed, and that conflict comes first
        if found:
            tip, attempt = found
            hold_round(gate, revision, tip, attempt.id)
            gate.log.warning("rounds-held", ticket=ticket.name, check=check.name, attempt=attempt.id)
            progress.say(
                f"Check {check.name} fails without {ticket.name} too, so its fix rounds wait for that."
            )
            return True
    return False


def _has_faults(gate: Gate, ticket: Ticket, readiness: Readiness, revision: Revision) -> bool:
    if is_in_conflict(gate, ticket, readiness.codes) or fixable_checks(gate, ticket, readiness):
        return True
    review = agent_review_of(gate, revision)
    has_faults = (review and review.blocking) or markers_left(gate, revision)
    return bool(has_faults and not readiness.approvers)  # a person's approval overrules


def _require_budget(gate: Gate, ticket: Ticket, rounds: int, spent: float) -> None:
    limit = gate.config.runner.max_cost
    if rounds >= gate.config.review.max_rounds:
        reason = f"It is still not right after {count(rounds, 'fix round')}, which is review.max_rounds."
        raise GateError("rounds-used", reason, _read_answer(ticket))
    if limit is not None and spent >= limit:
        reason = f"The work and its rounds have cost ${spent:.2f}, and runner.max_cost is ${limit:.2f}."
        raise GateError("cost-limit", reason, _read_answer(ticket))


def _next_prompt(gate: Gate, ticket: Ticket, readiness: Readiness) -> Feedback | None:
    """None when bringing the ticket up to date was all that it took."""
    if not is_in_conflict(gate, ticket, readiness.codes):
        return fix_prompt(gate, ticket)
    update = rebase_ticket(gate, ticket)
    return (
        conflict_prompt(gate, ticket, update.conflict)
        if update.outcome == CONFLICT and update.conflict
        else None
    )


def _hand_over(gate: Gate, revision: Revision, reason: GateError, progress: Progress) -> None:
    set_handover(gate, revision, reason)
    gate.log.warning("rounds-stopped", ticket=f"T-{revision.ticket}", **reason.as_json())
    progress.say(f"T-{revision.ticket} needs you. {reason.message}")


def _read_answer(ticket: Ticket) -> str:
    return Command("session show", ticket.name)
