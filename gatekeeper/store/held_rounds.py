"""Fix rounds that wait for a branch to pass a check again."""

from __future__ import annotations

from typing import NamedTuple

from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision


class HeldRound(NamedTuple):
    ticket: int
    branch: str
    revision: int  # the row id
    tip: str
    attempt: int  # the failure on that tip


def hold_round(gate: Gate, revision: Revision, tip: str, attempt: int) -> None:
    with gate.transaction():
        gate.db.execute("INSERT OR REPLACE INTO held_rounds VALUES (?, ?, ?)", [revision.id, tip, attempt])


def release_round(gate: Gate, revision: int) -> bool:
    """False if it was not held, or another process has just released it."""
    with gate.transaction():
        return bool(gate.db.execute("DELETE FROM held_rounds WHERE revision = ?", [revision]).rowcount)


def held_rounds(gate: Gate) -> list[HeldRound]:
    """Those of open tickets' newest revisions."""
    rows = gate.db.execute(
        "SELECT ticket, branch, revision, tip, attempt FROM held_rounds"
        " CROSS JOIN revisions ON revisions.id = revision CROSS JOIN tickets ON tickets.id = ticket"
        " WHERE state = 'open' AND revision = (SELECT max(id) FROM revisions WHERE ticket = tickets.id)"
        " ORDER BY ticket"
    )
    return [HeldRound(*row) for row in rows]
