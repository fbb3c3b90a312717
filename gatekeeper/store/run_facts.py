"""What reviewing and landing need to know about a ticket's runs."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.core.liveness import is_alive
from gatekeeper.store.gate import Gate

_DID_WORK = "role = 'work' AND started_at IS NOT NULL"  # a prompt that was stopped while queued did nothing
# Refused before its prompt was sent, as for a mistyped model.
_NEVER_BEGAN = "steps = 0 AND coalesce(json_extract(error, '$.code'), '') LIKE 'unknown-%'"


@dataclass(frozen=True)
class Failure:
    run: int
    outcome: str
    snapshot: str | None
    answered: bool  # a run that was asked for after it has succeeded; one that was already queued knew nothing of it


def last_failure(gate: Gate, ticket: int, succeeding: int | None) -> Failure | None:
    """The ticket's last run that did not succeed. `succeeding` is a run that is just about to."""
    rows = gate.db.execute(
        "SELECT id, outcome, process, snapshot, last_run FROM runs LEFT JOIN run_ends ON run = id"
        f" WHERE ticket = ? AND {_DID_WORK} AND NOT ({_NEVER_BEGAN}) ORDER BY id DESC",
        [ticket],
    )
    newest_success = 0
    for run, outcome, process, snapshot, last_run in rows.fetchall():
        if outcome == "succeeded" or run == succeeding:
            newest_success = max(newest_success, run)
        elif outcome or not is_alive(process):
            return Failure(run, outcome or "interrupted", snapshot, newest_success > (last_run or run))
    return None


@dataclass(frozen=True)
class SavedRun:
    id: int
    agent: str
    model: str | None
    snapshot: str
    from_revision: int | None
    revision: int | None


def saved_runs(gate: Gate, ticket: int) -> list[SavedRun]:
    """The runs that left a snapshot of the ticket's clone, oldest first."""
    query = (
        "SELECT id, agent, model, snapshot, from_revision, revision FROM runs"
        f" WHERE ticket = ? AND {_DID_WORK} AND snapshot IS NOT NULL ORDER BY id"
    )
    return [SavedRun(*row) for row in gate.db.execute(query, [ticket])]


def names_used(gate: Gate, ticket: int) -> list[str]:
    """Every agent and model that a landing's trailers could name."""
    query = f"SELECT agent, model, asked_model FROM runs WHERE ticket = ? AND {_DID_WORK}"
    return sorted({name for row in gate.db.execute(query, [ticket]) for name in row if name})
