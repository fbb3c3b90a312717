"""Reviews, waivers, and which revision each person has seen."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gatekeeper.core.clock import now
from gatekeeper.core.evidence import waivers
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
    side: str  # of the diff: "old" if `line` is one that the change removes, else "new"
    since: int | None  # for such a line, the revision that the diff began at


def list_reviews(gate: Gate, ticket: int) -> list[Review]:
    """Oldest first."""
    reviews = []
    for row in gate.db.query(
        "SELECT reviews.*, number, iif(review IS NULL, 'new', 'old') AS side, since FROM reviews"
        " JOIN revisions ON revisions.id = revision LEFT JOIN removed_line_reviews ON review = reviews.id"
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
    at: tuple[str, int | None, str, int | None] | None = None,
    accepted: Sequence[str] = (),
) -> None:
    path, line, side, since = at or (None, None, "new", None)
    who = {"actor": gate.actor, "subject": subject or gate.actor}
    what = {"kind": kind, "message": message, "path": path, "line": line, "accepted": " ".join(accepted)}
    where = {"ticket": revision.ticket, "revision": revision.id}
    review = gate.db.table("reviews").insert({**who, **what, **where, "created_at": now()}).last_pk
    gate.db.conn.executemany(
        "INSERT OR IGNORE INTO accepted_flags SELECT ?, fingerprint FROM flags WHERE revision = ? AND code = ?",
        [(review, revision.id, code) for code in accepted],
    )
    if gate.authenticated:
        gate.db.execute("INSERT INTO authenticated_reviews VALUES (?)", [review])
    if side == "old":
        gate.db.table("removed_line_reviews").insert({"review": review, "since": since})


def insert_waiver(gate: Gate, ticket: int, tree: str, name: str, definition: str, reason: str) -> None:
    row = {"ticket": ticket, "tree": tree, "name": name, "definition": definition, "reason": reason}
    waiver = gate.db.table("waivers").insert({**row, "actor": gate.actor, "created_at": now()}).last_pk
    if gate.authenticated:
        gate.db.execute("INSERT INTO authenticated_waivers VALUES (?)", [waiver])


def list_waivers(gate: Gate, ticket: int) -> list[dict[str, Any]]:
    """`lapsed` says why one no longer counts on its tree. Nothing lapses once the ticket has landed."""
    rows = list(
        gate.db.query(
            "SELECT waivers.id, state, name, tree, actor, reason, waivers.created_at"
            " FROM waivers JOIN tickets ON tickets.id = ticket WHERE ticket = ? ORDER BY waivers.id",
            [ticket],
        )
    )
    for row in rows:
        number, name, row["lapsed"] = row.pop("id"), row["name"], None
        if row.pop("state") != "merged" and name in (config := gate.config).checks:
            today = waivers(
                gate.db.conn, config.rules(), ticket, row["tree"], {name: config.check_definition(name)}
            )
            row["lapsed"] = today[number].lapse or None
    return rows


def void_decisions(gate: Gate, is_theirs: Callable[[str], bool]) -> list[int]:
    """Ends a person's approvals, dismissals and waivers on unlanded work. Returns the open tickets affected."""
    unlanded = "JOIN tickets ON tickets.id = ticket WHERE state != 'merged'"
    queries = {
        "INSERT INTO void_reviews VALUES (?)": f"SELECT reviews.id, actor, ticket, state FROM reviews {unlanded}"
        " AND (kind = 'approve' OR kind = 'dismiss' AND actor != subject) AND reviews.id NOT IN void_reviews",
        "UPDATE waivers SET void = 1 WHERE id = ?": f"SELECT waivers.id, actor, ticket, state FROM waivers {unlanded}"
        " AND NOT void",
    }
    affected = set()
    for void, query in queries.items():
        for row, actor, ticket, state in gate.db.execute(query).fetchall():
            if is_theirs(actor):
                gate.db.execute(void, [row])
                if state == "open":
                    affected.add(ticket)
    return sorted(affected)


def mark_seen(gate: Gate, revision: Revision, *, whole: bool = True) -> None:
    """`whole`: with all of its lines that this person has not reviewed before."""
    if last_seen(gate, revision.ticket) == revision.number and (not whole or was_shown(gate, revision)):
        return
    with gate.transaction():
        if whole:
            gate.db.execute("INSERT OR IGNORE INTO shown_revisions VALUES (?, ?)", [revision.id, gate.actor])
        gate.db.execute(
            "INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", [revision.ticket, gate.actor, revision.number]
        )


def was_shown(gate: Gate, revision: Revision) -> bool:
    query = "SELECT 1 FROM shown_revisions WHERE revision = ? AND actor = ?"
    return gate.db.execute(query, [revision.id, gate.actor]).fetchone() is not None


def last_seen(gate: Gate, ticket: int) -> int | None:
    row = gate.db.execute(
        "SELECT number FROM seen WHERE ticket = ? AND actor = ?", [ticket, gate.actor]
    ).fetchone()
    return row[0] if row else None
