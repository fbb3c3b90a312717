"""Reports: what an agent said of its work when it finished. It is a claim, and the hooks never read it."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.policy.names import AGENT_PREFIX
from gatekeeper.store.gate import Gate

UNSTATED = "unstated"  # the status of an agent that only ended its turn with some words
DONE, BLOCKED, NEEDS_INPUT = STATUSES = ("done", "blocked", "needs-input")
LONGEST_REPORT = 20_000


@dataclass(frozen=True)
class Report:
    run: int
    status: str
    text: str | None  # None once the conversation is deleted


def set_report(gate: Gate, run: int, text: str, status: str = UNSTATED) -> None:
    kept = (
        "SELECT 1 FROM runs JOIN sessions ON sessions.id = session WHERE runs.id = ?1 AND state != 'deleted'"
    )
    with gate.transaction():
        gate.db.execute(
            f"INSERT OR REPLACE INTO reports VALUES (?1, ?2, iif(EXISTS ({kept}), ?3, NULL))",
            [run, status, text],
        )


def report_of(gate: Gate, run: int) -> Report | None:
    row = gate.db.execute("SELECT run, status, text FROM reports WHERE run = ?", [run]).fetchone()
    return Report(*row) if row else None


def reports_behind(gate: Gate, run: int | None) -> list[Report]:
    """For the revision that a run makes, oldest first: a fix round adds to the report of the work that it fixes."""
    if run is None:
        return []
    rows = gate.db.execute(
        "SELECT run, status, text FROM runs JOIN reports ON run = id"
        " WHERE root = (SELECT root FROM runs WHERE id = ?1) AND (id = ?1 OR id < ?1 AND revision NOT NULL)"
        " ORDER BY id",
        [run],
    )
    return [Report(*row) for row in rows]


def unanswered_report(gate: Gate, ticket: int) -> Report | None:
    """That of the ticket's last run, if it asks for help and no person has since prompted, submitted or decided."""
    row = gate.db.execute(
        "SELECT reports.run, status, text FROM reports JOIN run_ends USING (run) JOIN runs ON id = reports.run"
        " WHERE id = (SELECT max(id) FROM runs WHERE ticket = ?1 AND role = 'work'"
        "  AND (started_at NOT NULL OR outcome IS NULL)) AND outcome = 'succeeded' AND status IN (?2, ?3)"
        " AND NOT EXISTS (SELECT 1 FROM revisions WHERE ticket = ?1 AND id > last_revision AND run IS NULL)"
        " AND NOT EXISTS (SELECT 1 FROM reviews WHERE ticket = ?1 AND id > last_review"
        "  AND kind IN ('approve', 'request-changes') AND actor NOT LIKE ?4)",
        [ticket, BLOCKED, NEEDS_INPUT, f"{AGENT_PREFIX}%"],
    ).fetchone()
    return Report(*row) if row else None
