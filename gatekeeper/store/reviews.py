"""Reviews, waivers, and which revision each person has seen."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from gatekeeper.core.clock import now
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision


@dataclass(frozen=True)
class Review:
    id: int
    ticket: int
    revision: int  # the revision's number
    kind: str
    actor: str
    subject: str
    message: str
    path: str | None
    line: int | None
    accepted: tuple[str, ...]
    created_at: str


def list_reviews(gate: Gate, ticket: int) -> list[Review]:
    """Oldest first."""
    reviews = []
    for row in gate.db.query(
        "SELECT reviews.*, number FROM reviews JOIN revisions ON revisions.id = revision"
        " WHERE reviews.ticket = ? ORDER BY reviews.id",
        [ticket],
    ):
        row.update(revision=row.pop("number"), accepted=tuple(row["accepted"].split()))
        reviews.append(Review(**row))
    return reviews


def insert_review(
    gate: Gate,
    revision: Revision,
    kind: str,
    message: str,
    *,
    subject: str | None = None,
    at: tuple[str, int] | None = None,
    accepted: Iterable[str] = (),
) -> None:
    path, line = at or (None, None)
    who = {"actor": gate.actor, "subject": subject or gate.actor}
    what = {"kind": kind, "message": message, "path": path, "line": line, "accepted": " ".join(accepted)}
    where = {"ticket": revision.ticket, "revision": revision.id}
    gate.db.table("reviews").insert({**who, **what, **where, "created_at": now()})


def insert_waiver(gate: Gate, ticket: int, tree: str, name: str, reason: str) -> None:
    row = {"ticket": ticket, "tree": tree, "name": name, "reason": reason}
    gate.db.table("waivers").insert({**row, "actor": gate.actor, "created_at": now()})


def list_waivers(gate: Gate, ticket: int) -> list[dict[str, Any]]:
    columns = "name, tree, actor, reason, created_at"
    return list(gate.db.query(f"SELECT {columns} FROM waivers WHERE ticket = ? ORDER BY id", [ticket]))


def mark_seen(gate: Gate, revision: Revision) -> None:
    with gate.transaction():
        gate.db.execute(
            "INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", [revision.ticket, gate.actor, revision.number]
        )


def last_seen(gate: Gate, ticket: int) -> int | None:
    row = gate.db.execute(
        "SELECT number FROM seen WHERE ticket = ? AND actor = ?", [ticket, gate.actor]
    ).fetchone()
    return row[0] if row else None
