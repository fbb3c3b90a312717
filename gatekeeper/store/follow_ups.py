"""Follow-ups: tickets that an agent has proposed, and what a person made of each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from gatekeeper.core.clock import now
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate

PROPOSED, TAKEN, DROPPED = "proposed", "taken", "dropped"


@dataclass(frozen=True)
class FollowUp:
    id: int
    ticket: int
    run: int
    agent: str
    title: str
    body: str
    after: bool
    created_at: str
    state: str
    decided_by: str | None
    taken_as: int | None

    @property
    def name(self) -> str:
        return f"F-{self.id}"


def insert_follow_up(gate: Gate, **columns: object) -> FollowUp:
    number = cast(int, gate.db.table("follow_ups").insert({**columns, "created_at": now()}).last_pk)
    return _select(gate, "id = ?", number)[0]


def get_follow_up(gate: Gate, name: str) -> FollowUp:
    if found := _select(gate, "id = ?", parse_id(name, "F")):
        return found[0]
    raise GateError(
        "no-follow-up", f"There is no follow-up {one_line(name)[:40]}.", Command("ticket proposed")
    )


def waiting_follow_ups(gate: Gate) -> list[FollowUp]:
    return _select(gate, "state = ?", PROPOSED)


def follow_ups_of(gate: Gate, ticket: int) -> list[FollowUp]:
    return _select(gate, "ticket = ?", ticket)


def decide(gate: Gate, follow_up: FollowUp, state: str, taken_as: int | None = None) -> None:
    update = "UPDATE follow_ups SET state = ?, decided_by = ?, taken_as = ? WHERE id = ?"
    gate.db.execute(update, [state, gate.actor, taken_as, follow_up.id])


def _select(gate: Gate, condition: str, value: object) -> list[FollowUp]:
    rows = gate.db.query(f"SELECT * FROM follow_ups WHERE {condition} ORDER BY id", [value])
    return [FollowUp(**{**row, "after": bool(row["after"])}) for row in rows]
