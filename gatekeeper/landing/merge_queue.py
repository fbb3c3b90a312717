"""Landing one ticket in its turn, checked on the tip that it lands on.

What has landed is read from the gate, so a landing can be killed at any point and done again.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gatekeeper.core.failures import explain_failure
from gatekeeper.core.formats import duration
from gatekeeper.core.progress import Progress
from gatekeeper.install.health import require_healthy
from gatekeeper.landing.commits import build_landing, landing_strategy, push_to_gate
from gatekeeper.landing.requests import is_unread, refuse_if_upstream_decides
from gatekeeper.landing.speculation import LinePaused, Turn
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.review.checking import check_revision, checks_to_run
from gatekeeper.review.leftovers import leftover_warnings
from gatekeeper.review.readiness import assess
from gatekeeper.review.tickets import require_open
from gatekeeper.store.board import open_tickets_sharing_paths
from gatekeeper.store.checks import get_attempt
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job
from gatekeeper.store.landing_line import adopt_attempts
from gatekeeper.store.landings import landing_of
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.tickets import Ticket, get_ticket

LANDED, ALREADY_LANDED, REFUSED = "landed", "already-landed", "refused"
PUT_OFF = "put-off"  # a landing that queued itself will do so again
MOST_ATTEMPTS = 10


@dataclass(frozen=True)
class MergeResult:
    ticket: Ticket
    outcome: str
    commit: str | None = None
    blockers: Sequence[Problem] = field(default_factory=list)
    warnings: Sequence[str] = ()

    @property
    def ok(self) -> bool:
        return self.outcome != REFUSED

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.ticket.name,
            "title": self.ticket.title,
            "branch": self.ticket.branch,
            "outcome": self.outcome,
            "commit": self.commit,
            "blockers": list(self.blockers),
            "warnings": list(self.warnings),
        }


def merge_ticket(
    gate: Gate, job: Job, progress: Progress, interrupted: Callable[[], bool] = lambda: False
) -> MergeResult:
    """Does a running `merge` job. Whatever keeps the ticket from landing is in the result, not raised."""
    ticket = get_ticket(gate, job.ticket)
    turn = Turn(gate, job, ticket, progress, interrupted)
    try:
        progress.doing(f"{ticket.name}: waiting for its turn on {ticket.branch}")
        result = _land(gate, ticket, turn, progress)
    except LinePaused:
        raise
    except Exception as error:
        result = failed_merge(gate, ticket, error)
    turn.leave()  # before looking into the clone, which may take any time
    if result.outcome == PUT_OFF:
        return result
    if not result.ok:
        codes = [blocker.code for blocker in result.blockers]
        gate.log.warning("merge-refused", ticket=ticket.name, codes=codes, message=result.blockers[0].message)
        return result
    return replace(result, warnings=leftover_warnings(gate, ticket))


def failed_merge(gate: Gate, ticket: Ticket, error: Exception) -> MergeResult:
    gate.log.failure("merge-failed", error, ticket=ticket.name)
    cause = explain_failure(error, gate.log.path, gate.layout.database)
    return MergeResult(ticket, REFUSED, blockers=[cause.but(ticket=ticket.id)])


def merge_summary(gate: Gate, results: Sequence[MergeResult]) -> dict[str, Any]:
    """`conflicts` names the other open tickets that change the same files and no longer apply."""
    neighbours: set[int] = set()
    for result in results:
        if result.outcome == LANDED and (landing := landing_of(gate, result.ticket.id)):
            neighbours.update(open_tickets_sharing_paths(gate, landing.revision or 0, landing.branch))
    neighbours -= {result.ticket.id for result in results}
    return {
        "ok": all(result.ok for result in results),
        "results": [result.as_json() for result in results],
        "conflicts": [
            ticket_name(number)
            for number in sorted(neighbours)
            if "conflict" in assess(gate, get_ticket(gate, number)).codes
        ],
    }


def _land(gate: Gate, ticket: Ticket, turn: Turn, progress: Progress) -> MergeResult:
    """A plain push can land the ticket at any moment. What then seems wrong with it is only that it has landed."""
    try:
        turn.wait()
        result = _check_and_push(gate, ticket, turn, progress)
    except GateError as error:
        if landed := _already_landed(gate, ticket):
            gate.log.info("merge-overtaken", ticket=ticket.name, code=error.code, message=error.message)
            return landed
        raise
    return result if result.ok else _already_landed(gate, ticket) or result


def _already_landed(gate: Gate, ticket: Ticket) -> MergeResult | None:
    gate.settle()
    landing = landing_of(gate, ticket.id)
    return MergeResult(ticket, ALREADY_LANDED, landing.new) if landing else None


def _check_and_push(gate: Gate, ticket: Ticket, turn: Turn, progress: Progress) -> MergeResult:
    """Plain pushes and new revisions take no lock, so each step reads everything afresh."""
    checked: set[str] = set()
    for _ in range(MOST_ATTEMPTS):
        if landed := _already_landed(gate, ticket):
            return landed
        ticket = require_open(gate, ticket)
        turn.confirm()
        refuse_if_upstream_decides(gate, ticket)
        tip, how = gate.tip(ticket.branch), landing_strategy(gate, ticket)
        readiness = assess(gate, ticket, how)
        if gate.tip(ticket.branch) != tip:
            continue
        evidence, names = readiness.evidence, checks_to_run(gate, readiness)
        if evidence and not readiness.codes & {"conflict", "empty", "depends-on"}:
            _adopt_results(gate, ticket, evidence.candidate.tree, progress)
        if evidence and names and evidence.candidate.tree not in checked:
            checked.add(evidence.candidate.tree)
            check_revision(gate, ticket, progress, names, turn.watch)
            continue
        if readiness.blockers or readiness.revision is None:
            return MergeResult(ticket, REFUSED, blockers=readiness.blockers)
        if turn.is_automatic and is_unread(gate, readiness):  # a new revision came while it waited
            return MergeResult(ticket, PUT_OFF)
        require_healthy(gate.layout)  # again: with its hooks off, the gate would take the push unjudged
        progress.doing(f"{ticket.name}: landing")
        commit = build_landing(gate, ticket, readiness.revision, tip, how, readiness.approvers, progress)
        try:
            with gate.lock(f"land-{ticket.branch}"):
                turn.confirm()
                push_to_gate(gate, commit, ticket.branch)
        except GateError as error:
            moved = gate.tip(ticket.branch) != tip
            if not moved and newest_revision(gate, ticket.id) == readiness.revision:
                raise
            gate.log.info("merge-retried", ticket=ticket.name, code=error.code, message=error.message)
            if moved:
                progress.say(
                    f"{ticket.branch} moved meanwhile, so {ticket.name} is tried again on its new tip."
                )
        else:
            return MergeResult(ticket, LANDED, commit)
    reason = f"{ticket.branch} or {ticket.name} kept changing while {ticket.name} was being landed."
    raise GateError("branch-busy", reason, Command("merge", ticket.name))


def _adopt_results(gate: Gate, ticket: Ticket, tree: str, progress: Progress) -> None:
    for number in adopt_attempts(gate, ticket.id, tree):
        attempt = get_attempt(gate, number)
        outcome = f"{attempt.status.replace('-', ' ')} in {duration(attempt.seconds or 0)}"
        progress.say(f"{ticket.name}: check {attempt.name} {outcome}")
