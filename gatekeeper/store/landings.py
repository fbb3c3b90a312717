"""What has landed, and what a push is landing right now."""

from __future__ import annotations

from dataclasses import dataclass

from gatekeeper.store.gate import Gate


@dataclass(frozen=True)
class Landing:
    id: int
    branch: str
    kind: str
    old: str
    new: str
    ticket: int | None
    revision: int | None  # the revision's row id
    approvers: tuple[str, ...]
    actor: str
    at: str


def landing_of(gate: Gate, ticket: int) -> Landing | None:
    return next(iter(_select(gate, "ticket = ?", ticket)), None)


def landings_on(gate: Gate, branch: str) -> list[Landing]:
    """In the order in which they were claimed."""
    return _select(gate, "branch = ? ORDER BY id", branch)


def is_claimed(gate: Gate, ticket: int) -> bool:
    query = "SELECT 1 FROM landings WHERE state = 'claimed' AND ticket = ?"
    return gate.db.execute(query, [ticket]).fetchone() is not None


def _select(gate: Gate, condition: str, value: object) -> list[Landing]:
    columns = "id, branch, kind, old, new, ticket, revision, approvers, actor, at"
    rows = gate.db.query(f"SELECT {columns} FROM landings WHERE state = 'landed' AND {condition}", [value])
    return [Landing(**{**row, "approvers": tuple(row["approvers"].splitlines())}) for row in rows]


def last_landed_commit(gate: Gate, branch: str) -> str | None:
    query = "SELECT new FROM landings WHERE +state = 'landed' AND kind != 'upstream' AND branch = ?"
    row = gate.db.execute(f"{query} ORDER BY id DESC LIMIT 1", [branch]).fetchone()
    return row[0] if row else None


def allowed_moves(gate: Gate, branch: str) -> list[tuple[str, str]]:
    """Every (old, new) that the hooks ever let through, whether or not git then made the move."""
    return gate.db.execute("SELECT old, new FROM landings WHERE branch = ?", [branch]).fetchall()
