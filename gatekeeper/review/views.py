"""A ticket as plain data: what `--json` prints, and what the terminal and the workbench show."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from gatekeeper.checks.results import without_colors
from gatekeeper.checks.view import CheckView, checks_view, log_tail
from gatekeeper.core.redact import redact
from gatekeeper.core.view import View
from gatekeeper.flags.masking import mask_secrets
from gatekeeper.policy.evidence import Evidence
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command
from gatekeeper.policy.standing import REQUEST_CHANGES, standing
from gatekeeper.review.follow_ups import FollowUpView
from gatekeeper.review.readiness import Readiness, assess
from gatekeeper.review.report import ReportView, answer_of, call_for_help, report_on
from gatekeeper.store.agent_reviews import AgentReview, agent_review_of, handover_of
from gatekeeper.store.attachments import list_attachments
from gatekeeper.store.board import LastResult, last_results
from gatekeeper.store.checks import log_path
from gatekeeper.store.follow_ups import follow_ups_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.landing_line import wishes
from gatekeeper.store.landings import landing_of
from gatekeeper.store.reviews import list_reviews, list_waivers
from gatekeeper.store.revisions import Revision, list_flags, list_revisions, list_signals
from gatekeeper.store.runs import get_run, last_finished_runs
from gatekeeper.store.tickets import Ticket, get_ticket
from gatekeeper.store.upstream import list_proposals

UNMET = ("failed", "timed-out", "could-not-run")


class TicketSummary(View):
    def __init__(self, ticket: Ticket) -> None:
        self.id = ticket.name
        self.title = ticket.title
        self.state = ticket.state
        self.branch = ticket.branch
        self.author = ticket.author
        self.created_at = ticket.created_at
        self.updated_at = ticket.updated_at
        self.agent, self.model, self.effort = (
            ticket.agent or None,
            ticket.model or None,
            ticket.effort or None,
        )
        self.priority = ticket.priority
        self.link, self.labels = ticket.link or None, list(ticket.labels)


class TicketView(TicketSummary):
    # `ticket show` and `review` add these, which take longer to find.
    warnings: list[str]
    saved: Sequence[str]
    revision: int
    commits: list[dict[str, str]]

    def __init__(self, gate: Gate, ticket: Ticket) -> None:
        ticket = get_ticket(gate, ticket.id)
        readiness = assess(gate, ticket) if ticket.state == "open" else Readiness([])
        landing, clone = landing_of(gate, ticket.id), gate.layout.clone(ticket.id)
        candidate = readiness.evidence.candidate if readiness.evidence else None
        revisions = list_revisions(gate, ticket.id)
        opinion = agent_review_of(gate, revisions[-1]) if revisions else None
        at_fault = readiness.codes & {"conflict", "check-failed"} or (
            readiness.blockers and opinion and opinion.blocking
        )
        super().__init__(ticket)
        self.body = ticket.body
        self.clone = clone if os.path.isdir(clone) else None
        self.after = [ticket_name(other) for other in ticket.waits_for]
        self.paths = list(ticket.paths)
        self.attachments = [one.as_json() for one in list_attachments(gate, ticket.id)]
        self.revisions = [RevisionView(gate, revision) for revision in revisions]
        self.answer = answer_of(gate, next(iter(last_finished_runs(gate, [ticket.id])), None))
        self.reviews = [
            {**dataclasses.asdict(review), "ticket": ticket.name} for review in list_reviews(gate, ticket.id)
        ]
        self.checks = check_results(gate, ticket, readiness)
        self.agent_review = agent_review_view(opinion) if opinion else None
        self.handover = handover_of(gate, revisions[-1]) if at_fault else None
        self.published_on = published_on(gate, readiness)
        self.waivers = list_waivers(gate, ticket.id)
        self.approvers = list(landing.approvers if landing else readiness.approvers)
        self.rules = list(landing.rules if landing else readiness.approving_rules)
        self.candidate_tree = candidate.tree if candidate and candidate.clean else None
        self.blockers = list(readiness.blockers)
        self.ready = ticket.state == "open" and not readiness.blockers
        self.lands_when_ready = ticket.state == "open" and (
            ticket.id in wishes(gate) or gate.config.merge.auto
        )
        self.follow_ups = [FollowUpView(each) for each in follow_ups_of(gate, ticket.id)]
        self.agent_needs = call_for_help(gate, ticket) if ticket.state == "open" else None
        self.next = next_command(gate, ticket, readiness) if ticket.state == "open" else None
        if self.agent_needs:
            self.next = self.agent_needs.next_step
        self.landing = (
            {"commit": landing.new, "how": landing.kind, "actor": landing.actor, "at": landing.at}
            if landing
            else None
        )

    def earlier_reports(self, number: int) -> list[tuple[int, ReportView]]:
        """By revision, oldest first: those that the numbered revision's own report does not repeat."""
        found, covered = [], set[str]()
        for revision in reversed(self.revisions[:number]):
            if revision.report and not covered.issuperset(revision.report.runs):
                covered.update(revision.report.runs)
                found += [(revision.number, revision.report)] * (revision.number != number)
        return found[::-1]


class RevisionView(View):
    def __init__(self, gate: Gate, revision: Revision) -> None:
        self.number = revision.number
        self.commit = revision.sha
        self.base = revision.base
        self.ref = revision.ref
        self.author = revision.author
        self.run = f"R-{revision.run}" if revision.run else None
        self.model = get_run(gate, revision.run).model if revision.run else None
        self.message = revision.message
        self.created_at = revision.created_at
        self.report = report_on(gate, revision)
        self.flags = _findings(list_flags(gate, revision))
        self.signals = _findings(list_signals(gate, revision))

    @property
    def loose_signals(self) -> list[dict[str, Any]]:
        """Those that do not block. The others are among the flags too, and are shown there."""
        blocking = {flag["code"] for flag in self.flags}
        return [signal for signal in self.signals if signal["code"] not in blocking]


def _findings(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key: row[key] for key in ("code", "path", "line", "reason")} for row in rows]


def agent_review_view(review: AgentReview) -> dict[str, Any]:
    return {**dataclasses.asdict(review), "run": review.run and f"R-{review.run}"}


def check_results(gate: Gate, ticket: Ticket, readiness: Readiness | None = None) -> list[CheckView]:
    """`checks_view`, and for each check its `last` status and, if that is no pass, the end of its `output`.

    `last` differs from `status` when the branch has moved since: a failure must not vanish with the old tip.
    """
    if ticket.state == "merged":
        checks, revision = checks_view(gate, ticket), None
    else:
        readiness = readiness or assess(gate, ticket)
        checks, revision = checks_view(gate, ticket, checked_trees(readiness)), readiness.revision
    earlier = last_results(gate, revision) if revision else {}
    for check in checks:
        own = LastResult(check.attempts[-1].id, check.status) if check.attempts else None
        last = own or earlier.get(check.name)
        tail = log_tail(gate, last.attempt) if last and last.status in UNMET else ""
        check.last = last.status if last else check.status
        check.log = str(log_path(gate, last.attempt)) if last else None
        tail = without_colors(tail)
        check.output = redact(mask_secrets(gate, revision, tail) if revision and tail else tail)
    return checks


def fixable_checks(gate: Gate, ticket: Ticket, readiness: Readiness | None = None) -> list[CheckView]:
    """The failures that are the change's own. A check that could not run is the set-up's, and needs a person."""
    readiness = readiness or assess(gate, ticket)
    skipped = readiness.evidence.skipped_checks if readiness.evidence else set()
    return [
        check
        for check in check_results(gate, ticket, readiness)
        if check.required
        and check.last in ("failed", "timed-out")
        and not check.waiver
        and check.name not in skipped
    ]


def checked_trees(readiness: Readiness) -> tuple[str, str]:
    """The candidate's tree and the tip's. Each is empty where there is none."""
    if (evidence := readiness.evidence) is None:
        return "", ""
    return evidence.candidate.tree if evidence.candidate.clean else "", evidence.tip_tree


def landing_command(gate: Gate, ticket: Ticket, readiness: Readiness) -> str | None:
    """If only checks that the command itself runs are left."""
    if not readiness.codes <= {"check-missing", "follows-upstream"}:
        return None
    if gate.config.upstream.mode != "pr":
        return Command("merge", ticket.name)
    waits = published_on(gate, readiness)
    return Command("upstream pull") if waits else Command("upstream publish", ticket.name)


def published_on(gate: Gate, readiness: Readiness) -> str | None:
    """The upstream branch on which the newest revision waits for its pull request."""
    if readiness.revision is None:
        return None
    proposals = list_proposals(gate, readiness.revision.ticket)
    return proposals[0].head if proposals and proposals[0].revision == readiness.revision.id else None


def next_command(gate: Gate, ticket: Ticket, readiness: Readiness) -> str:
    """A failed check comes before the review: it is not worth reading a change that cannot land."""
    if command := landing_command(gate, ticket, readiness):
        return command
    steps = {blocker.code: blocker.next_step for blocker in reversed(readiness.blockers)}
    if step := steps.get("run-active") or steps.get("conflict"):
        return step
    if readiness.evidence and has_unanswered_request(readiness.evidence):
        return Command("review", ticket.name, "--fix")
    return steps.get("check-failed") or readiness.blockers[0].next_step


def has_unanswered_request(evidence: Evidence) -> bool:
    """Whether a request for changes stands on the newest revision itself."""
    return any(
        request.revision == evidence.revision for request in standing(evidence.decisions, REQUEST_CHANGES)
    )
