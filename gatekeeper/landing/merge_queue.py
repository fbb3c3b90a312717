"""Landing tickets one at a time, each checked on the tip that it lands on.

The queue keeps no state of its own: what has landed is read from the gate, so it can be killed at any point.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gatekeeper.core.failures import explain_failure
from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.install.health import require_healthy
from gatekeeper.landing.commits import build_landing, landing_strategy, push_to_gate
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.review.checking import check_revision, checks_to_run
from gatekeeper.review.leftovers import leftover_warnings
from gatekeeper.review.readiness import assess
from gatekeeper.review.tickets import require_open
from gatekeeper.store.board import open_tickets_sharing_paths
from gatekeeper.store.gate import Gate
from gatekeeper.store.landings import landing_of
from gatekeeper.store.tickets import Ticket, get_ticket

LANDED, ALREADY_LANDED, REFUSED = "landed", "already-landed", "refused"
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


def merge_tickets(
    gate: Gate, tickets: Sequence[Ticket], progress: Progress = SILENT
) -> Iterator[MergeResult]:
    """One result for each ticket, as soon as it is known. A ticket that depends on a later one goes after it."""
    require_healthy(gate.layout)
    waiting = list({ticket.id: ticket for ticket in tickets}.values())
    while waiting:
        ticket = next((one for one in waiting if not _needs_one_of(gate, one, waiting)), waiting[0])
        waiting.remove(ticket)
        yield merge_ticket(gate, ticket, progress)


def merge_ticket(gate: Gate, ticket: Ticket, progress: Progress = SILENT) -> MergeResult:
    """Whatever keeps the ticket from landing is in the result, not raised."""
    try:
        progress.doing(f"{ticket.name}: waiting for its turn on {ticket.branch}")
        with gate.lock(f"land-{ticket.branch}"):
            result = _land(gate, ticket, progress)
    except Exception as error:
        gate.log.failure("merge-failed", error, ticket=ticket.name)
        cause = explain_failure(error, gate.log.path, gate.layout.database)
        return MergeResult(ticket, REFUSED, blockers=[cause.but(ticket=ticket.id)])
    if not result.ok:
        codes = [blocker.code for blocker in result.blockers]
        gate.log.warning("merge-refused", ticket=ticket.name, codes=codes, message=result.blockers[0].message)
        return result
    return replace(result, warnings=leftover_warnings(gate, ticket))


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


def _needs_one_of(gate: Gate, ticket: Ticket, others: Sequence[Ticket]) -> bool:
    if len(others) == 1 or ticket.state != "open":
        return False
    try:
        evidence = assess(gate, ticket).evidence
    except GateError:  # its own turn reports this, and the others still get theirs
        return False
    needed = {*evidence.waits_for, *evidence.holds_work_of} if evidence else set()
    return any(other.id in needed for other in others)


def _land(gate: Gate, ticket: Ticket, progress: Progress) -> MergeResult:
    """A plain push can land the ticket at any moment. What then seems wrong with it is only that it has landed."""
    try:
        result = _check_and_push(gate, ticket, progress)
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


def _check_and_push(gate: Gate, ticket: Ticket, progress: Progress) -> MergeResult:
    """Plain pushes and new revisions take no lock, so each step reads everything afresh."""
    checked: set[str] = set()
    for _ in range(MOST_ATTEMPTS):
        if landed := _already_landed(gate, ticket):
            return landed
        ticket = require_open(gate, ticket)
        _refuse_if_upstream_decides(gate, ticket)
        tip, how = gate.tip(ticket.branch), landing_strategy(gate, ticket)
        readiness = assess(gate, ticket, how)
        if gate.tip(ticket.branch) != tip:
            continue
        evidence, names = readiness.evidence, checks_to_run(gate, readiness)
        if evidence and names and evidence.candidate.tree not in checked:
            checked.add(evidence.candidate.tree)
            check_revision(gate, ticket, progress, names)
            continue
        if readiness.blockers or readiness.revision is None:
            return MergeResult(ticket, REFUSED, blockers=readiness.blockers)
        require_healthy(gate.layout)  # again: with its hooks off, the gate would take the push unjudged
        progress.doing(f"{ticket.name}: landing")
        commit = build_landing(gate, ticket, readiness.revision, tip, how, readiness.approvers)
        try:
            push_to_gate(gate, commit, ticket.branch)
        except GateError as error:
            if gate.tip(ticket.branch) == tip:
                raise
            gate.log.info("merge-retried", ticket=ticket.name, code=error.code, message=error.message)
            progress.say(f"{ticket.branch} moved meanwhile, so {ticket.name} is tried again on its new tip.")
        else:
            return MergeResult(ticket, LANDED, commit)
    reason = f"{ticket.branch} or {ticket.name} kept changing while {ticket.name} was being landed."
    raise GateError("branch-busy", reason, Command("merge", ticket.name))


def _refuse_if_upstream_decides(gate: Gate, ticket: Ticket) -> None:
    if gate.config.rules().follows_upstream:
        reason = f"{ticket.branch} only follows its upstream here, so tickets land through pull requests."
        raise GateError("follows-upstream", reason, Command("upstream publish", ticket.name))
