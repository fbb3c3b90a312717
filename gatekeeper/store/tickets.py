"""Tickets."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.names import parse_id, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate

# Every run and job has a ticket. Those of `plan` have this one, which is closed, unlisted and cannot be named.
PLANS = 0
_SELECT = (
    "SELECT tickets.*, agent, model, effort, priority, link, labels,"
    " (SELECT json_group_array(waits_for) FROM ticket_waits WHERE ticket = id) AS waits_for FROM tickets"
    " LEFT JOIN ticket_choices ON ticket_choices.ticket = id LEFT JOIN ticket_origins ON ticket_origins.ticket = id"
)


@dataclass(frozen=True)
class Ticket:
    id: int
    title: str
    body: str
    branch: str
    state: str
    author: str
    paths: tuple[str, ...]
    started_from: str | None
    created_at: str
    updated_at: str
    waits_for: tuple[int, ...]
    agent: str = ""  # these three are for runs that name nothing else
    model: str = ""
    effort: str = ""
    priority: int = 0
    link: str = ""  # to the issue that it was imported from
    labels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return ticket_name(self.id)


def get_ticket(gate: Gate, name: str | int) -> Ticket:
    """By number, or as people type it: `T-1`, `t-1` or `1`."""
    number = name if isinstance(name, int) else parse_id(name, "T")
    if number is None:
        reason = f"'{one_line(str(name))[:80]}' does not name a ticket. Tickets are named like T-1."
        raise GateError("no-ticket", reason, Command("ticket list"))
    if number == PLANS and isinstance(name, str):
        raise GateError(
            "no-ticket", "T-0 is no ticket: the runs of `plan` are listed under it.", Command("session list")
        )
    for row in gate.db.query(f"{_SELECT} WHERE id = ?", [number]):
        return _ticket(row)
    raise GateError("no-ticket", f"There is no ticket {ticket_name(number)}.", Command("ticket list --all"))


def list_tickets(
    gate: Gate, state: str | None = None, *, search: str = "", limit: int = -1, offset: int = 0
) -> list[Ticket]:
    """Most recently active first. `search` is the ticket's name, or words that are all in its text."""
    conditions, values = [f"id != {PLANS}"], dict[str, object](limit=limit, offset=offset)
    if state:
        conditions.append("state = :state")
        values["state"] = state
    if search:
        words = _folded(storable(search)).split()
        gate.db.conn.create_function("found", 1, lambda text: all(map(_folded(text).__contains__, words)))
        conditions.append("(found(title || ' ' || body) OR id = :number)")
        values["number"] = parse_id(search, "T")
    query = f"{_SELECT} WHERE {' AND '.join(conditions)} ORDER BY updated_at DESC, id DESC"
    return [_ticket(row) for row in gate.db.query(f"{query} LIMIT :limit OFFSET :offset", values)]


def count_tickets(gate: Gate) -> dict[str, int]:
    counted = dict(
        gate.db.execute(
            "SELECT state, count(*) FROM tickets WHERE id != ? GROUP BY state", [PLANS]
        ).fetchall()
    )
    return {state: counted.get(state, 0) for state in ("open", "merged", "closed")}


def insert_ticket(gate: Gate, *, title: str, body: str, branch: str, paths: Sequence[str]) -> int:
    row = {"title": title, "body": body, "branch": branch, "paths": json.dumps(list(paths))}
    stamps = dict.fromkeys(("created_at", "updated_at"), now())
    issued = gate.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'tickets'").fetchone()
    number: int = issued[0] + 1 if issued else 1
    while os.path.lexists(gate.layout.clone(number)):  # of a ticket that a restored backup does not know
        number += 1
    gate.db.table("tickets").insert({**row, **stamps, "id": number, "state": "open", "author": gate.actor})
    return number


def plans_ticket(gate: Gate) -> Ticket:
    row = {
        "id": PLANS,
        "title": "Plans",
        "body": "",
        "state": "closed",
        "author": "gatekeeper",
        "paths": "[]",
    }
    stamps = dict.fromkeys(("created_at", "updated_at"), now())
    gate.db.table("tickets").insert({**row, **stamps, "branch": gate.config.protected[0]}, ignore=True)
    return get_ticket(gate, PLANS)


def set_columns(gate: Gate, ticket: int, **columns: object) -> None:
    """With no columns, only marks the ticket as active now."""
    gate.db.table("tickets").update(ticket, {**columns, "updated_at": now()})


def set_choices(gate: Gate, ticket: int, **choices: str | int) -> None:
    """Its agent, model, effort or priority."""
    with gate.transaction():
        gate.db.execute("INSERT OR IGNORE INTO ticket_choices (ticket) VALUES (?)", [ticket])
        gate.db.table("ticket_choices").update(ticket, choices)
        set_columns(gate, ticket)  # which makes the dispatcher plan again


def set_origin(gate: Gate, ticket: int, link: str, labels: Sequence[str]) -> None:
    gate.db.execute(
        "INSERT OR REPLACE INTO ticket_origins VALUES (?, ?, ?)", [ticket, link, json.dumps(labels)]
    )


def linked_tickets(gate: Gate) -> dict[str, int]:
    """The newest ticket that was imported from each link."""
    return dict(
        gate.db.execute("SELECT link, ticket FROM ticket_origins WHERE link != '' ORDER BY ticket").fetchall()
    )


def set_waits(gate: Gate, ticket: int, waits_for: Sequence[int]) -> None:
    with gate.transaction():
        gate.db.execute("DELETE FROM ticket_waits WHERE ticket = ?", [ticket])
        for other in set(waits_for):
            gate.db.execute("INSERT INTO ticket_waits VALUES (?, ?)", [ticket, other])


def set_started_from(gate: Gate, ticket: Ticket | int, commit: str) -> None:
    """Kept as it is once there is a revision, so that undone work stays visible in every later one."""
    with gate.transaction():
        gate.db.execute(
            "UPDATE tickets SET started_from = ?1 WHERE id = ?2"
            " AND NOT EXISTS (SELECT 1 FROM revisions WHERE ticket = ?2)",
            [commit, ticket if isinstance(ticket, int) else ticket.id],
        )


def _folded(text: str) -> str:
    """Without case, width or accents. SQLite's own `lower` knows only ASCII."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).replace("\N{LATIN SMALL LETTER DOTLESS I}", "i")


def _ticket(row: dict[str, Any]) -> Ticket:
    lists = {column: tuple(json.loads(row[column] or "[]")) for column in ("paths", "waits_for", "labels")}
    known = {column: value for column, value in row.items() if value is not None or column == "started_from"}
    return Ticket(**{**known, **lists})
