"""Queries for the inbox and its neighbours. None of them reads through finished tickets."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision

_STARTED = (
    "(EXISTS (SELECT 1 FROM revisions WHERE ticket = tickets.id)"
    " OR EXISTS (SELECT 1 FROM runs WHERE ticket = tickets.id))"
)


def open_ticket_ids(gate: Gate, *, started: bool) -> list[int]:
    """Most recently active first. A ticket is started once it has a run or a revision."""
    condition = _STARTED if started else f"NOT {_STARTED}"
    query = f"SELECT id FROM tickets WHERE state = 'open' AND {condition} ORDER BY updated_at DESC, id DESC"
    return [number for (number,) in gate.db.execute(query)]


def recent_landings(gate: Gate, most: int) -> list[dict[str, Any]]:
    """Newest first. Each has ticket, commit, how, actor and at."""
    # The unary plus keeps SQLite walking back by id, instead of sorting every landing.
    return list(
        gate.db.query(
            'SELECT ticket, new AS "commit", kind AS how, actor, at FROM landings'
            " WHERE +state = 'landed' AND +ticket IS NOT NULL ORDER BY id DESC LIMIT ?",
            [most],
        )
    )


def landed_as(gate: Gate, commits: Iterable[str]) -> list[int]:
    """The tickets whose landings made these commits the tip, in the same order."""
    query = "SELECT ticket FROM landings WHERE new = ? AND +state = 'landed' AND +ticket IS NOT NULL"
    return list(dict.fromkeys(ticket for sha in commits for (ticket,) in gate.db.execute(query, [sha])))


def open_tickets_sharing_paths(gate: Gate, revision: int, branch: str) -> list[int]:
    """Those whose newest revision changes a file that this revision, a row id, changes too."""
    rows = gate.db.execute(
        "SELECT id FROM tickets WHERE state = 'open' AND branch = ? AND EXISTS ("
        " SELECT 1 FROM revision_paths AS theirs JOIN revision_paths AS ours USING (path)"
        " WHERE theirs.revision = (SELECT max(id) FROM revisions WHERE ticket = tickets.id) AND ours.revision = ?"
        ") ORDER BY id",
        [branch, revision],
    )
    return [number for (number,) in rows]


def last_attempt_on_revision(gate: Gate, revision: Revision, check: str) -> tuple[int, str] | None:
    """The check's last finished attempt and its status, on whichever tip the revision was replayed."""
    # An attempt on a commit that was a tip is a comparison with the base, and says nothing of the revision.
    row = gate.db.execute(
        "SELECT id, status FROM check_attempts WHERE ticket = ? AND +name = ? AND definition = ?"
        " AND started_at >= ? AND status != 'running' AND NOT EXISTS (SELECT 1 FROM landings WHERE new = sha)"
        " ORDER BY id DESC LIMIT 1",
        [revision.ticket, check, gate.config.check_definition(check), revision.created_at],
    ).fetchone()
    return (row[0], row[1]) if row else None
