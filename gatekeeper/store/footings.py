"""Footings: the commits that tickets were put on before their parents landed. `2-parents.sql` explains them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait


class NextFooting(NamedTuple):
    parents: str
    tip: str
    sha: str | None
    trouble: Wait | None


def footings_of(gate: Gate, ticket: int) -> dict[str, dict[int, str]]:
    """By commit, each with the revision's commit of every parent that it holds."""
    found: dict[str, dict[int, str]] = {}
    query = "SELECT sha, parent, parent_sha FROM footings WHERE ticket = ?"
    for sha, parent, parent_sha in gate.db.execute(query, [ticket]):
        found.setdefault(sha, {})[parent] = parent_sha
    return found


def set_footing(gate: Gate, ticket: int, sha: str, parents: Mapping[int, str]) -> None:
    rows = [(ticket, sha, *parent) for parent in parents.items()]
    with gate.transaction():
        gate.db.execute("DELETE FROM footings WHERE ticket = ? AND sha = ?", [ticket, sha])
        gate.db.conn.executemany("INSERT INTO footings VALUES (?, ?, ?, ?)", rows)


def is_join(gate: Gate, sha: str) -> bool:
    """Whether the gate made this commit as a footing, so that it is nobody's work."""
    query = "SELECT 1 FROM footings WHERE sha = ?1 AND NOT EXISTS (SELECT 1 FROM revisions WHERE sha = ?1)"
    return gate.db.execute(query, [sha]).fetchone() is not None


def next_footing(gate: Gate, ticket: int) -> NextFooting | None:
    query = "SELECT parents, tip, sha, trouble FROM next_footings WHERE ticket = ?"
    row = gate.db.execute(query, [ticket]).fetchone()
    return NextFooting(row[0], row[1], row[2], row[3] and Wait.load(row[3])) if row else None


def set_next_footing(gate: Gate, ticket: int, footing: NextFooting) -> None:
    values = [ticket, *footing[:3], footing.trouble and footing.trouble.dump()]
    with gate.transaction():
        gate.db.execute("INSERT OR REPLACE INTO next_footings VALUES (?, ?, ?, ?, ?)", values)


def starting_footing(gate: Gate, ticket: int) -> str | None:
    """The one last worked out, unless the ticket no longer waits for all of the parents in it."""
    sha = (chosen := next_footing(gate, ticket)) and chosen.sha
    query = (
        "SELECT id FROM ticket_waits JOIN tickets ON id = waits_for WHERE ticket = ? AND state != 'merged'"
    )
    awaited = {parent for (parent,) in gate.db.execute(query, [ticket])}
    return sha if sha and awaited and awaited <= footings_of(gate, ticket)[sha].keys() else None


def ask_to_follow(gate: Gate, ticket: int) -> None:
    with gate.transaction():
        gate.db.execute("INSERT INTO follow VALUES (?)", [ticket])


def children_of(gate: Gate, ticket: int) -> list[int]:
    """The tickets that come directly after it, in any state."""
    query = "SELECT ticket FROM ticket_waits WHERE waits_for = ? ORDER BY ticket"
    return [child for (child,) in gate.db.execute(query, [ticket])]


def landed_as_stood_on(gate: Gate, ticket: int) -> set[int]:
    """The tickets whose landed revision this one already stood on, and so was reviewed against."""
    rows = gate.db.execute(
        "WITH RECURSIVE under (ticket, sha) AS (SELECT parent, parent_sha FROM footings WHERE ticket = ? UNION"
        " SELECT parent, parent_sha FROM under JOIN revisions USING (ticket, sha)"
        " JOIN footings ON footings.ticket = under.ticket AND footings.sha = revisions.base)"
        " SELECT under.ticket FROM under JOIN revisions USING (ticket, sha) JOIN landings"
        " ON landings.ticket = under.ticket AND state = 'landed' AND (landings.revision = revisions.id"
        " OR (landings.revision, revisions.id) IN (SELECT revision, source FROM carries))",
        [ticket],
    )
    return {parent for (parent,) in rows}
