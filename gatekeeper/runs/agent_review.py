"""A second agent's review of a read-only checkout. It advises: it can neither approve nor block a landing."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path

from gatekeeper.clones.repository import draft_clone
from gatekeeper.clones.workspace import agent_data
from gatekeeper.core.evidence import active_run
from gatekeeper.core.progress import Progress
from gatekeeper.flags.masking import mask_secrets
from gatekeeper.policy.names import count
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.review.submit import require_idle
from gatekeeper.review.tickets import require_open
from gatekeeper.runs.findings import read_findings
from gatekeeper.runs.prompts import reviewer_prompt
from gatekeeper.runs.start import start_run
from gatekeeper.runs.views import RunView
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store import agent_reviews as store
from gatekeeper.store.agent_reviews import AgentReview
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import Ticket


def start_review(gate: Gate, ticket: Ticket, cause: Run | None = None) -> Run:
    """Of the newest revision. `finish_review` stores the result when the run has ended."""
    reviewer = gate.config.review.reviewer
    if not reviewer:
        step = Command("config set review.reviewer", gate.config.runner.agent)
        raise GateError("no-reviewer", "No agent is set to review in this gate.", step)
    with _lock(gate, ticket):
        ticket = require_open(gate, ticket)
        require_idle(gate, ticket)
        revision, checkout = get_revision(gate, ticket.id), _checkout(gate, ticket)
        draft_clone(gate.layout.repo, checkout, ticket.branch, ticket.name, revision.sha)
        prompt = reviewer_prompt(gate, ticket, revision)
        with gate.transaction():
            run = start_run(
                gate, ticket, prompt, agent=reviewer, role="review", workdir=checkout, cause=cause
            )
            store.insert_agent_review(gate, revision, reviewer, run.id)
    return run


def start_review_or_record(gate: Gate, ticket: Ticket, progress: Progress, cause: Run | None) -> Run | None:
    """A review that cannot start is stored as failed, so that its absence does not go unnoticed."""
    try:
        return start_review(gate, ticket, cause)
    except GateError as error:
        gate.log.failure("agent-review-failed", error, ticket=ticket.name)
        review = store.insert_agent_review(
            gate, get_revision(gate, ticket.id), gate.config.review.reviewer, None
        )
        store.finish_agent_review(gate, review, store.FAILED, f"{error.message} Next: {error.next_step}")
        progress.say(f"{ticket.name}: the agent review could not start. {error.message}")
        return None


def finish_review(gate: Gate, ticket: Ticket, run: Run, progress: Progress) -> AgentReview | None:
    with _lock(gate, ticket):
        review = store.agent_review_by_run(gate, ticket.id, run.id)
        if review is None or review.status != store.RUNNING:
            return review
        try:
            revision = get_revision(gate, ticket.id, review.revision)
            summary, findings = read_findings(mask_secrets(gate, revision, _answer(gate, run)))
        except GateError as error:
            gate.log.warning("agent-review-failed", ticket=ticket.name, run=run.name, message=error.message)
            store.finish_agent_review(gate, review.id, store.FAILED, error.message)
            progress.say(f"{ticket.name}: the agent review failed. {error.message}")
        else:
            blocking = sum(finding.severity == store.BLOCKING for finding in findings)
            status = store.BLOCKING if blocking else store.CLEAR
            store.finish_agent_review(gate, review.id, status, summary, findings)
            gate.log.info("agent-reviewed", ticket=ticket.name, run=run.name, status=status)
            found = f"{count(blocking, 'blocking finding')} and {count(len(findings) - blocking, 'note')}"
            progress.say(f"{ticket.name}: {run.agent} reviewed revision {review.revision}, with {found}")
        if active_run(gate.db.conn, ticket.id) is None:  # else the next review may be reading it
            remove_tree(_checkout(gate, ticket))
        return store.agent_review_by_run(gate, ticket.id, run.id)


def _answer(gate: Gate, run: Run) -> str:
    if run.outcome != "succeeded":
        cause = f": {run.error.message}" if run.error else "."
        reason = f"The reviewer's run {run.name} ended as '{run.outcome}'{cause}"
        raise GateError("review-failed", reason, Command("session show", f"S-{run.session}"))
    return str(RunView(gate, run).answer or "")


def _checkout(gate: Gate, ticket: Ticket) -> Path:
    return agent_data(gate, ticket) / "under-review"


def _lock(gate: Gate, ticket: Ticket) -> AbstractContextManager[None]:
    return gate.lock(f"agent-review-{ticket.name}")
