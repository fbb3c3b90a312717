"""What reviewing and landing need to know about a ticket's runs."""

from __future__ import annotations

from gatekeeper.core.liveness import is_alive
from gatekeeper.store.gate import Gate

_DID_WORK = "role = 'work' AND started_at IS NOT NULL"  # a prompt that was stopped while queued did nothing


def unsuccessful_last_run(gate: Gate, ticket: int) -> tuple[int, str] | None:
    """The ticket's last finished run and its outcome, unless that run succeeded."""
    rows = gate.db.execute(
        f"SELECT id, outcome, process FROM runs WHERE ticket = ? AND {_DID_WORK} ORDER BY id DESC", [ticket]
    )
    for run, outcome, process in rows.fetchall():
        if outcome or not is_alive(process):
            return None if outcome == "succeeded" else (run, outcome or "interrupted")
    return None


def agents_and_models(gate: Gate, ticket: int) -> tuple[list[str], list[str]]:
    """Those that worked on the ticket, in order of first use."""
    query = f"SELECT agent, model FROM runs WHERE ticket = ? AND {_DID_WORK} ORDER BY id"
    rows = gate.db.execute(query, [ticket]).fetchall()
    return list(dict.fromkeys(row[0] for row in rows)), list(dict.fromkeys(row[1] for row in rows if row[1]))
