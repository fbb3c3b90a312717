"""Assignments: the part of a job that a worker does, its lease, and the messages that pass each way."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.events import unsynced
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.workers import find_worker, missing_workers

Json = dict[str, Any]
OFFERED, CLAIMED, ENDED = "offered", "claimed", "ended"
_OPEN = "state != 'ended'"


@dataclass(frozen=True)
class Assignment:
    """`2-workers.sql` explains each field."""

    id: int
    kind: str
    state: str
    title: str
    job: int | None
    run: int | None
    owner: str
    wanted: str
    takes_slot: bool
    worker: str | None
    folder: str | None
    process: str | None
    expires: float
    began_on: str

    @property
    def is_held(self) -> bool:
        return self.state == CLAIMED and self.expires > time.time()


def add_assignment(gate: Gate, kind: str, title: str, task: Json, **columns: object) -> int:
    row = {"kind": kind, "title": title, "task": json.dumps(task), "job": gate.job, **columns}
    row["owner"] = process_token()
    query = f"INSERT INTO assignments ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    with unsynced(gate):
        return gate.db.execute(query, list(row.values())).lastrowid or 0


def claim_assignment(gate: Gate, number: int, worker: str, process: str) -> Assignment:
    """Temporal may deliver one assignment many times. The first claim wins, and its holder may repeat it."""
    with gate.transaction():
        if (known := find_worker(gate, worker)) and known.process == process:
            gate.db.execute(
                "UPDATE assignments SET state = 'claimed', worker = ?1, folder = ?2, process = ?3, expires = ?4"
                " WHERE id = ?5 AND state = 'offered' AND wanted IN ('', ?1)",
                [worker, known.folder, process, time.time() + gate.config.workers.lease, number],
            )
        return held_assignment(gate, number, worker, process)


def held_assignment(gate: Gate, number: int, worker: str, process: str) -> Assignment:
    """Proves the lease. Call it in the transaction that stores what the worker has sent."""
    for found in _select(gate, "id = ? AND worker = ? AND process = ?", number, worker, process):
        if found.is_held and is_alive(found.owner):
            return found
    reason = f"{worker} does not hold assignment {number}: it has ended, or is another worker's."
    raise GateError("lease-lost", reason, Command("queue"))


def renew_leases(gate: Gate, worker: str, process: str, numbers: Sequence[int]) -> list[int]:
    """Returns those that still stand. What an earlier start of the worker held is lost at once."""
    mine, now = f"{_OPEN} AND worker = ?", time.time()
    with gate.transaction():
        gate.db.execute(
            f"UPDATE assignments SET expires = 0 WHERE {mine} AND process != ?", [worker, process]
        )
        renewed = gate.db.execute(
            f"UPDATE assignments SET expires = ? WHERE {mine} AND expires > ?"
            " AND id IN (SELECT value FROM json_each(?))",
            [now + gate.config.workers.lease, worker, now, json.dumps(list(numbers))],
        ).rowcount
        return [one.id for one in _select(gate, mine, worker) if one.is_held] if renewed else []


def end_assignment(gate: Gate, number: int) -> None:
    with unsynced(gate), gate.transaction():
        gate.db.execute("UPDATE assignments SET state = 'ended', task = '{}' WHERE id = ?", [number])
        gate.db.execute(
            "DELETE FROM assignment_messages WHERE to_worker IN (0, 1) AND assignment = ?", [number]
        )


def get_assignment(gate: Gate, number: int) -> Assignment:
    return _select(gate, "id = ?", number)[0]


def open_assignments(gate: Gate) -> list[Assignment]:
    return _select(gate, _OPEN)


def task_of(gate: Gate, number: int) -> Json:
    task: Json = json.loads(
        gate.db.execute("SELECT task FROM assignments WHERE id = ?", [number]).fetchone()[0]
    )
    return task


def set_json(gate: Gate, number: int, column: str, value: Json | None) -> None:
    """Its `task` or its `work`."""
    gate.db.execute(
        f"UPDATE assignments SET {column} = ? WHERE id = ?", [value and json.dumps(value), number]
    )


def returned_work(gate: Gate, run: int) -> tuple[Assignment, Json] | None:
    """Ends the run's assignments, so that nothing newer can arrive."""
    found = _select(gate, "run = ?", run)
    for each in found:
        end_assignment(gate, each.id)
    query = "SELECT id, work FROM assignments WHERE run = ? AND work NOT NULL ORDER BY id DESC"
    row = gate.db.execute(query, [run]).fetchone() if found else None
    return (get_assignment(gate, row[0]), json.loads(row[1])) if row else None


def last_in_session(gate: Gate, session: int, before: int) -> Assignment | None:
    """Of the session's last run that took a step, if a worker had that."""
    last = "SELECT max(id) FROM runs WHERE session = ? AND id < ? AND steps"
    return next(reversed(_select(gate, f"run = ({last}) AND worker NOT NULL", session, before)), None)


def why_unclaimed(gate: Gate, assignment: Assignment) -> Wait | None:
    """None while a free worker is about to claim it."""
    if missing := missing_workers(gate):
        return missing
    name = assignment.wanted
    (free,) = gate.db.execute(
        "SELECT (SELECT coalesce(sum(slots), 0) FROM workers WHERE expires > :now AND :name IN ('', name))"
        f" - count(*) FROM assignments WHERE {_OPEN} AND takes_slot AND expires > :now AND :name IN ('', worker)",
        {"now": time.time(), "name": name},
    ).fetchone()
    if free > 0 or not assignment.takes_slot:
        return None
    return Wait(
        "queue", f"Waiting for {name}, which has the conversation." if name else "Every worker is busy."
    )


def add_messages(gate: Gate, number: int, messages: Sequence[Json], first: int | None = None) -> None:
    """From the worker, which numbers them from `first`; without that, to it."""
    query = "INSERT OR IGNORE INTO assignment_messages VALUES (?, ?, ?, ?)"
    last = "SELECT coalesce(max(number), 0) FROM assignment_messages WHERE to_worker = 1 AND assignment = ?"
    with gate.transaction():
        start = gate.db.execute(last, [number]).fetchone()[0] + 1 if first is None else first
        rows = [(number, first is None, place, json.dumps(one)) for place, one in enumerate(messages, start)]
        gate.db.conn.executemany(query, rows)


def read_messages(gate: Gate, number: int, after: int, *, to_worker: bool) -> list[Json]:
    query = "SELECT data FROM assignment_messages WHERE to_worker = ? AND assignment = ? AND number > ?"
    rows = gate.db.execute(f"{query} ORDER BY number", [to_worker, number, after]).fetchall()
    return [json.loads(data) for (data,) in rows]


def messages_for_workers(gate: Gate) -> dict[int, int]:
    """How many there are, by assignment."""
    query = "SELECT assignment, max(number) FROM assignment_messages WHERE to_worker = 1 GROUP BY assignment"
    return dict(gate.db.execute(query).fetchall())


def _select(gate: Gate, condition: str, *values: object) -> list[Assignment]:
    columns = ", ".join(field.name for field in fields(Assignment))
    rows = gate.db.execute(f"SELECT {columns} FROM assignments WHERE {condition}", values).fetchall()
    return [Assignment(*row) for row in sorted(rows)]
