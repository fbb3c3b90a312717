"""Reviews by a second agent, and the reasons why fix rounds stopped."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass

from gatekeeper.core.clock import now
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision

RUNNING, CLEAR, BLOCKING, FAILED = "running", "clear", "blocking", "failed"


@dataclass(frozen=True)
class Finding:
    severity: str  # blocking or note
    path: str | None
    line: int | None
    message: str


@dataclass(frozen=True)
class AgentReview:
    id: int
    revision: int  # the revision's number
    agent: str
    run: int | None
    status: str
    summary: str
    findings: tuple[Finding, ...]
    created_at: str

    @property
    def blocking(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == BLOCKING]


def insert_agent_review(gate: Gate, revision: Revision, agent: str, run: int | None) -> int:
    with gate.transaction():
        cursor = gate.db.execute(
            "INSERT INTO agent_reviews (ticket, revision, agent, run, status, summary, findings, created_at)"
            " VALUES (?, ?, ?, ?, 'running', '', '[]', ?)",
            [revision.ticket, revision.id, agent, run, now()],
        )
    return cursor.lastrowid or 0


def finish_agent_review(
    gate: Gate, review: int, status: str, summary: str, findings: Sequence[Finding] = ()
) -> None:
    listed = json.dumps([dataclasses.asdict(finding) for finding in findings])
    with gate.transaction():
        gate.db.execute(
            "UPDATE agent_reviews SET status = ?, summary = ?, findings = ? WHERE id = ?",
            [status, storable(summary), listed, review],
        )


def carry_agent_review(gate: Gate, source: Revision, revision: Revision) -> None:
    """For a revision that makes the same change, so that it need not be paid for twice."""
    with gate.transaction():
        gate.db.execute(
            "INSERT INTO agent_reviews (ticket, revision, agent, run, status, summary, findings, created_at)"
            " SELECT ticket, ?, agent, run, status, summary, findings, created_at FROM agent_reviews"
            " WHERE id = (SELECT max(id) FROM agent_reviews WHERE revision = ?) AND status != 'running'",
            [revision.id, source.id],
        )


def agent_review_of(gate: Gate, revision: Revision) -> AgentReview | None:
    """The latest one of this revision."""
    return _latest(gate, "agent_reviews.revision = ?", revision.id)


def agent_review_by_run(gate: Gate, ticket: int, run: int) -> AgentReview | None:
    return _latest(gate, "revisions.ticket = ? AND agent_reviews.run = ?", ticket, run)


def set_handover(gate: Gate, revision: Revision, reason: GateError | None) -> None:
    with gate.transaction():
        gate.db.execute("DELETE FROM handovers WHERE revision = ?", [revision.id])
        if reason:
            row = [revision.id, reason.code, storable(reason.message), storable(reason.next_step)]
            gate.db.execute("INSERT INTO handovers VALUES (?, ?, ?, ?)", row)


def handover_of(gate: Gate, revision: Revision) -> Problem | None:
    query = "SELECT code, message, next_step AS next FROM handovers WHERE revision = ?"
    return next(map(Problem.from_json, gate.db.query(query, [revision.id])), None)


def _latest(gate: Gate, condition: str, *values: int) -> AgentReview | None:
    for row in gate.db.query(
        "SELECT agent_reviews.id, number AS revision, agent_reviews.agent, agent_reviews.run, status, summary,"
        " findings, agent_reviews.created_at, rested FROM agent_reviews"
        " JOIN revisions ON revisions.id = agent_reviews.revision LEFT JOIN runs ON runs.id = agent_reviews.run"
        f" WHERE {condition} ORDER BY agent_reviews.id DESC LIMIT 1",
        values,
    ):
        if row.pop("rested") != 0 and row["status"] == RUNNING:
            row.update(status=FAILED, summary="The review was interrupted.")
        row["findings"] = tuple(Finding(**finding) for finding in json.loads(row["findings"]))
        return AgentReview(**row)
    return None
