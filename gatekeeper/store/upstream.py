"""What the gate records about its upstream: imports, divergences and pull requests."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gatekeeper.core.claims import record_rules
from gatekeeper.core.clock import now
from gatekeeper.core.liveness import process_token
from gatekeeper.core.redact import redact
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision
from gatekeeper.store.tickets import Ticket, get_ticket, set_columns

LANDED_UPSTREAM = "upstream"  # the kind of a landing that lies inside an import, and moved no branch itself


@dataclass(frozen=True)
class Proposal:
    revision: int | None  # the revision's row id
    head: str
    sha: str
    onto: str
    approvers: tuple[str, ...]
    rules: tuple[str, ...] = ()  # those that stood in for people's approvals


@contextmanager
def recorded_import(gate: Gate, branch: str, old: str, new: str, url: str) -> Iterator[None]:
    """While this lasts, the hooks accept that one move."""
    record = [branch, old, new, redact(url, set()), process_token(), now()]
    with gate.transaction():
        gate.db.execute("INSERT OR REPLACE INTO imports VALUES (?, ?, ?, ?, ?, ?)", record)
    try:
        yield
    finally:
        with gate.transaction():
            gate.db.execute("DELETE FROM imports WHERE branch = ?", [branch])


def unlanded_join(gate: Gate, branch: str) -> tuple[Ticket, str] | None:
    """The open or closed ticket that is to end the branch's divergence, and upstream's commit in it."""
    row = gate.db.execute(
        "SELECT ticket, sha FROM upstream_joins JOIN tickets ON id = ticket"
        " WHERE branch = ? AND state != 'merged' ORDER BY id DESC",
        [branch],
    ).fetchone()
    return (get_ticket(gate, row[0]), row[1]) if row else None


def set_join(gate: Gate, ticket: int, commit: str) -> None:
    with gate.transaction():
        gate.db.execute("INSERT OR REPLACE INTO upstream_joins VALUES (?, ?)", [ticket, commit])


def list_proposals(gate: Gate, ticket: int | None) -> list[Proposal]:
    """Newest first. With no ticket, those of whole branches."""
    query = (
        "SELECT revision, head, sha, onto, approvers,"
        " (SELECT coalesce(group_concat(rule, ' '), '') FROM proposal_rules WHERE proposal = id) AS rules"
        " FROM proposals WHERE ticket IS ? ORDER BY id DESC"
    )
    return [
        Proposal(
            **{**row, "approvers": tuple(row["approvers"].splitlines()), "rules": tuple(row["rules"].split())}
        )
        for row in gate.db.query(query, [ticket])
    ]


def insert_proposal(gate: Gate, ticket: int | None, proposal: Proposal) -> None:
    row = {**vars(proposal), "approvers": "\n".join(proposal.approvers), "ticket": ticket, "at": now()}
    del row["rules"]
    with gate.transaction():
        number = gate.db.table("proposals").insert(row).last_pk
        gate.db.conn.executemany(
            "INSERT INTO proposal_rules VALUES (?, ?)", [(number, rule) for rule in proposal.rules]
        )


def tickets_that_could_land(gate: Gate, branch: str) -> list[Ticket]:
    """Open tickets, and closed ones whose pull request somebody may still merge."""
    rows = gate.db.execute(
        "SELECT id FROM tickets WHERE state = 'open' AND branch = ?1 UNION SELECT ticket FROM proposals"
        " JOIN tickets ON tickets.id = ticket WHERE state = 'closed' AND branch = ?1"
        " EXCEPT SELECT ticket FROM upstream_joins ORDER BY 1",
        [branch],
    )
    return [get_ticket(gate, number) for (number,) in rows.fetchall()]


def insert_upstream_landing(
    gate: Gate, ticket: Ticket, revision: Revision, old: str, new: str, proposal: Proposal | None
) -> None:
    approvers, rules = (proposal.approvers, proposal.rules) if proposal else ((), ())
    move = {"branch": ticket.branch, "old": old, "new": new}
    what = {"kind": LANDED_UPSTREAM, "ticket": ticket.id, "revision": revision.id, "state": "landed"}
    who = {"approvers": "\n".join(approvers), "actor": gate.actor, "process": process_token()}
    with gate.transaction():
        landing = gate.db.table("landings").insert({**move, **what, **who, "at": now()}).last_pk
        record_rules(gate.db.conn, landing, rules)
        set_columns(gate, ticket.id, state="merged")
        gate.record(
            "landed-upstream", ticket.id, **move, revision=revision.number, approvers=approvers, rules=rules
        )
    gate.log.info("landed-upstream", ticket=ticket.name, actor=gate.actor, **move)
