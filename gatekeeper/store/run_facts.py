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
        "SELECT id, outcome, process, snapshot, created_at, ended_at FROM runs"
        f" WHERE ticket = ? AND {_DID_WORK} AND NOT ({_NEVER_BEGAN}) ORDER BY id DESC",
        [ticket],
    )
    asked_at = ""
    for run, outcome, process, snapshot, created_at, ended_at in rows.fetchall():
        if outcome == "succeeded" or run == succeeding:
            asked_at = max(asked_at, created_at)
        elif outcome or not is_alive(process):
            return Failure(run, outcome or "interrupted", snapshot, asked_at >= (ended_at or created_at))
    return None


def agents_and_models(gate: Gate, ticket: int) -> tuple[list[str], list[str]]:
    """Those that worked on the ticket, in order of first use."""
    query = f"SELECT agent, model FROM runs WHERE ticket = ? AND {_DID_WORK} ORDER BY id"
    rows = gate.db.execute(query, [ticket]).fetchall()
    return list(dict.fromkeys(row[0] for row in rows)), list(dict.fromkeys(row[1] for row in rows if row[1]))
