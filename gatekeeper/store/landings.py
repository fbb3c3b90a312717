"""What has landed and why, what a push is landing right now, and what was taken back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gatekeeper.store.checks import FAILED, PASSED, TIMED_OUT
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import Ticket, get_ticket


@dataclass(frozen=True)
class Landing:
    id: int
    branch: str
    kind: str
    old: str
    new: str
    ticket: int | None
    revision: int | None  # the revision's row id
    approvers: tuple[str, ...]
    actor: str
    at: str
    rules: tuple[str, ...]  # those that stood in for people's approvals


def landing_of(gate: Gate, ticket: int) -> Landing | None:
    return next(iter(_select(gate, "ticket = ?", ticket)), None)


def landings_on(gate: Gate, branch: str) -> list[Landing]:
    """In the order in which they were claimed."""
    return _select(gate, "branch = ? ORDER BY id", branch)


def get_landing(gate: Gate, number: int) -> Landing:
    return _select(gate, "id = ?", number)[0]


def moves_on(gate: Gate, branch: str) -> list[tuple[int, str, str]]:
    """(landing, old, new) for each move of the branch, oldest first. Much quicker than `landings_on`."""
    query = "SELECT id, old, new FROM landings WHERE +state = 'landed' AND kind != 'upstream' AND branch = ?"
    return gate.db.execute(f"{query} ORDER BY id", [branch]).fetchall()


def upstream_landings_on(gate: Gate, branch: str) -> list[Landing]:
    return _select(gate, "kind = 'upstream' AND branch = ? ORDER BY id", branch)


def first_old_tip(gate: Gate, branch: str) -> str | None:
    """Where the branch was before the first move that the hooks allowed, if they have allowed one."""
    query = "SELECT old FROM landings WHERE state != 'expired' AND kind != 'upstream' AND branch = ?"
    row = gate.db.execute(f"{query} ORDER BY id LIMIT 1", [branch]).fetchone()
    return row[0] if row else None


def is_claimed(gate: Gate, ticket: int) -> bool:
    query = "SELECT 1 FROM landings WHERE state = 'claimed' AND ticket = ?"
    return gate.db.execute(query, [ticket]).fetchone() is not None


def _select(gate: Gate, condition: str, value: object) -> list[Landing]:
    columns = "id, branch, kind, old, new, ticket, revision, approvers, actor, at"
    columns += (
        ", (SELECT coalesce(group_concat(rule, ' '), '') FROM landing_rules WHERE landing = id) AS rules"
    )
    rows = gate.db.query(f"SELECT {columns} FROM landings WHERE state = 'landed' AND {condition}", [value])
    return [
        Landing(
            **{**row, "approvers": tuple(row["approvers"].splitlines()), "rules": tuple(row["rules"].split())}
        )
        for row in rows
    ]


def last_landed_commit(gate: Gate, branch: str) -> str | None:
    query = "SELECT new FROM landings WHERE +state = 'landed' AND kind != 'upstream' AND branch = ?"
    row = gate.db.execute(f"{query} ORDER BY id DESC LIMIT 1", [branch]).fetchone()
    return row[0] if row else None


def allowed_moves(gate: Gate, branch: str) -> list[tuple[str, str]]:
    """Every (old, new) that the hooks ever let through, whether or not git then made the move."""
    return gate.db.execute("SELECT old, new FROM landings WHERE branch = ?", [branch]).fetchall()


def check_results(gate: Gate, tree: str, before: str) -> list[dict[str, Any]]:
    """The checks that the tree had by then, whatever gate.toml asks for today. A waiver stands for a result."""
    attempts = gate.db.execute(
        "SELECT name, status FROM check_attempts WHERE tree = ? AND status != 'running' AND started_at <= ?"
        " ORDER BY id",
        [tree, before],
    ).fetchall()
    results = {name: {"name": name, "status": status, "waiver": None} for name, status in attempts}
    for name, status in attempts:
        if status in (FAILED, TIMED_OUT) and results[name]["status"] == PASSED:
            results[name]["flaky"] = True
    waivers = "SELECT name, actor, reason FROM waivers WHERE tree = ? AND created_at <= ? ORDER BY id"
    for name, actor, reason in gate.db.execute(waivers, [tree, before]):
        results.setdefault(name, {"name": name, "status": "missing"})["waiver"] = {
            "actor": actor,
            "reason": reason,
        }
    return list(results.values())


def open_revert_of(gate: Gate, ticket: int) -> Ticket | None:
    query = "SELECT ticket FROM reverts JOIN tickets ON id = ticket WHERE undoes = ? AND state = 'open'"
    row = gate.db.execute(query, [ticket]).fetchone()
    return get_ticket(gate, row[0]) if row else None


def insert_revert(gate: Gate, ticket: int, undoes: int) -> None:
    gate.db.execute("INSERT INTO reverts VALUES (?, ?)", [ticket, undoes])
