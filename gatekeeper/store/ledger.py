"""Reading the ledger, which `core.ledger` writes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gatekeeper.core.ledger import entry_hash
from gatekeeper.store.gate import Gate


@dataclass(frozen=True)
class Entry:
    id: int
    at: str
    kind: str
    actor: str
    ticket: int | None
    detail: dict[str, Any]
    hash: str


def entries_of(gate: Gate, *kinds: str) -> list[Entry]:
    """Oldest first."""
    return _select(gate, f"kind IN ({', '.join('?' * len(kinds))}) ORDER BY id", kinds)


def entries_since(gate: Gate, since: str, *kinds: str) -> list[Entry]:
    """Oldest first."""
    return _select(gate, f"at >= ? AND kind IN ({', '.join('?' * len(kinds))}) ORDER BY id", [since, *kinds])


def latest_entries(
    gate: Gate, kinds: Sequence[str] = (), *, before: int | None = None, limit: int = 50
) -> list[Entry]:
    """Newest first. Give the last entry's id as `before` for the next page."""
    of_kind = f"+kind IN ({', '.join('?' * len(kinds))})" if kinds else "1"
    return _select(gate, f"{of_kind} AND id < ? ORDER BY id DESC LIMIT ?", [*kinds, before or 2**62, limit])


def broken_links(gate: Gate) -> Iterator[int]:
    """The entries that were changed or removed."""
    # SQLite never gives an id out twice, so a removal from the end leaves a gap too.
    issued = gate.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'ledger'").fetchall()
    previous, last = "", 0
    for number, *fields, stored in gate.db.execute(
        "SELECT id, at, kind, actor, ticket, detail, hash FROM ledger ORDER BY id"
    ):
        if number != last + 1 or entry_hash(previous, *fields) != stored:
            yield last + 1
        previous, last = stored, number
    if issued and issued[0][0] > last:
        yield last + 1


def stored_decisions(gate: Gate) -> list[tuple[Any, ...]]:
    """(ticket, what, actor, what it is about) for each review and waiver that the hooks would read."""
    rows = gate.db.execute(
        "SELECT reviews.ticket, kind, actor, sha FROM reviews JOIN revisions ON revisions.id = revision"
        " UNION ALL SELECT ticket, 'waiver', actor, tree FROM waivers"
    )
    return rows.fetchall()


def _select(gate: Gate, condition: str, values: Sequence[object]) -> list[Entry]:
    # A damaged entry still has to be listed; `broken_links` is what reports it.
    detail = "CASE WHEN json_valid(detail) THEN detail ELSE '{}' END AS detail"
    rows = gate.db.query(
        f"SELECT id, at, kind, actor, ticket, {detail}, hash FROM ledger WHERE {condition}", values
    )
    return [Entry(**{**row, "detail": json.loads(row["detail"])}) for row in rows]
