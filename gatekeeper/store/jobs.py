"""Slow work that was asked for in the workbench, and how it ended."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, cast

from gatekeeper.core.clock import now
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import GateError, Problem, pack, unpack
from gatekeeper.store.gate import Gate

_INTERRUPTED = Problem("interrupted", "Its process ended before it finished.", "Try again.")


@dataclass(frozen=True)
class Job:
    id: int
    ticket: int
    kind: str
    actor: str
    arguments: dict[str, Any]
    progress: str
    error: Problem | None
    started_at: str
    finished_at: str | None

    @property
    def running(self) -> bool:
        return not (self.finished_at or self.error)


def insert_job(gate: Gate, ticket: int, kind: str, arguments: dict[str, Any]) -> int:
    """It belongs to this process until `hand_over`."""
    row = {"ticket": ticket, "kind": kind, "actor": gate.actor, "arguments": json.dumps(arguments)}
    with gate.transaction():
        clear_jobs(gate, ticket, kind)
        stored = gate.db.table("jobs").insert({**row, "process": process_token(), "started_at": now()})
        return cast(int, stored.last_pk)


def hand_over(gate: Gate, job: int, pid: int) -> None:
    _update(gate, job, process=process_token(pid))


def note_progress(gate: Gate, job: int, text: str) -> None:
    _update(gate, job, progress=storable(text))


def finish_job(gate: Gate, job: int, error: GateError | None = None, remark: str = "") -> None:
    """The remark takes the place of its progress, and stays on the page until it is dismissed."""
    failure = error and json.dumps(pack(error.as_json()))
    _update(gate, job, error=failure, progress=storable(remark), finished_at=now())


def clear_jobs(gate: Gate, ticket: int, kind: str) -> None:
    """Forgets those that have ended."""
    with gate.transaction():
        for job in list_jobs(gate, ticket):
            if job.kind == kind and not job.running:
                gate.db.execute("DELETE FROM jobs WHERE id = ?", [job.id])


def get_job(gate: Gate, job: int) -> Job:
    return _select(gate, "id = ?", job)[0]


def list_jobs(gate: Gate, ticket: int) -> list[Job]:
    return _select(gate, "ticket = ?", ticket)


def unsettled_jobs(gate: Gate) -> list[Job]:
    """Those on open tickets that are still running, or that failed."""
    on_open = "(SELECT state FROM tickets WHERE id = ticket) = ?"
    return _select(gate, f"(finished_at IS NULL OR error IS NOT NULL) AND {on_open}", "open")


def _update(gate: Gate, job: int, **columns: object) -> None:
    with gate.transaction():
        gate.db.table("jobs").update(job, columns)


def _select(gate: Gate, condition: str, value: object) -> list[Job]:
    # Liveness is read first: a job can finish and then exit between the two reads.
    unfinished = gate.db.execute("SELECT process FROM jobs WHERE finished_at IS NULL").fetchall()
    dead = {process for (process,) in unfinished if not is_alive(process)}
    jobs = []
    for row in gate.db.query(f"SELECT * FROM jobs WHERE {condition} ORDER BY id", [value]):
        row.update({column: json.loads(row[column] or "null") for column in ("arguments", "error")})
        row["error"] = row["error"] and Problem.from_json(unpack(row["error"]))
        if row.pop("process") in dead and not row["finished_at"]:
            row["error"] = _INTERRUPTED
        jobs.append(Job(**row))
    return jobs
