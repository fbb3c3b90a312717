"""Which ticket was opened to take back which."""

from __future__ import annotations

from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket


def open_revert_of(gate: Gate, ticket: int) -> Ticket | None:
    query = "SELECT ticket FROM reverts JOIN tickets ON id = ticket WHERE undoes = ? AND state = 'open'"
    row = gate.db.execute(query, [ticket]).fetchone()
    return get_ticket(gate, row[0]) if row else None


def insert_revert(gate: Gate, ticket: int, undoes: int) -> None:
    gate.db.execute("INSERT INTO reverts VALUES (?, ?)", [ticket, undoes])
