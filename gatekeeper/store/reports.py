"""Reports: what an agent said of its work when it finished. It is a claim, and the hooks never read it."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.store.gate import Gate

UNSTATED = "unstated"  # the status of an agent that only ended its turn with some words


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
