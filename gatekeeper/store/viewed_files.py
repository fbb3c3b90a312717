"""Which files each person has marked as viewed. A mark is a reading aid, and no evidence for a landing."""

from __future__ import annotations

from gatekeeper.store.gate import Gate


def viewed_versions(gate: Gate, ticket: int) -> set[str]:
    query = "SELECT version FROM viewed_files WHERE ticket = ? AND actor = ?"
    return {version for (version,) in gate.db.execute(query, [ticket, gate.actor])}


def mark_viewed(gate: Gate, ticket: int, version: str, viewed: bool) -> None:
    add = "INSERT OR IGNORE INTO viewed_files VALUES (?, ?, ?)"
    remove = "DELETE FROM viewed_files WHERE ticket = ? AND actor = ? AND version = ?"
    with gate.transaction():
        gate.db.execute(add if viewed else remove, [ticket, gate.actor, version])
