"""Jobs: what the gate was asked to do. Any package may add one; only `jobs` starts one."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

from gatekeeper.core.clock import now
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.liveness import process_token
from gatekeeper.core.redact import redact
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import Command, GateError, Problem, pack, reword, unpack
from gatekeeper.store.environments import forget_environments, save_environment
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait

RUN, REVIEW, FIX = AGENT_KINDS = "run", "review", "fix"
SAVE, CHECK, PROBE, MERGE = "save", "check", "probe", "merge"
UPDATE, SUBMIT, CLONE, CLOSE = "update", "submit", "clone", "close"
WARM = "warm"
WAITING, RUNNING, DONE, FAILED, CANCELLED = "waiting", "running", "done", "failed", "cancelled"

TRANSITIONS = {
    (WAITING, "start"): RUNNING,
    (WAITING, "fail"): FAILED,
    (WAITING, "cancel"): CANCELLED,
    (RUNNING, "finish"): DONE,
    (RUNNING, "fail"): FAILED,
    (RUNNING, "cancel"): CANCELLED,
    (RUNNING, "put back"): WAITING,
}
_UNFINISHED = "jobs.state IN ('waiting', 'running')"


@dataclass(frozen=True, kw_only=True)
class Job:
    """A plain description: all of it can be written as JSON. `2-jobs.sql` explains each field."""

    id: int
    ticket: int
    kind: str
    actor: str = ""
    arguments: dict[str, Any]
    state: str = WAITING
    run: int | None = None
    cause: int | None = None
    repeats: bool = False
    account: str = ""
    owner: str | None = None
    environment: str = ""
    due: float = 0
    waiting: Wait | None = None
    lease: int = 0
    process: str = ""
    sent: bool = False
    deaths: int = 0
    progress: str = ""
    error: Problem | None = None
    revision: int | None = None
    observable: bool = False
    created_at: str = ""
    finished_at: str | None = None

    @property
    def unfinished(self) -> bool:
        return self.state in (WAITING, RUNNING)

    @property
    def labels(self) -> dict[str, object]:
        """Fields for the log."""
        return {"job": self.id, "kind": self.kind, "ticket": f"T-{self.ticket}", "lease": self.lease}


class LeaseLost(GateError):
    def __init__(self, job: Job) -> None:
        reason = f"Job {job.id} was stopped, or given to another process, meanwhile."
        super().__init__("lease-lost", reason, Command("queue"))


def add_job(
    gate: Gate, ticket: int, kind: str, arguments: dict[str, Any] | None = None, **columns: Any
) -> Job:
    """It will run with this process's variables, unless `environment` says otherwise."""
    row = {"ticket": ticket, "kind": kind, "arguments": json.dumps(arguments or {}), "created_at": now()}
    with gate.transaction():
        row = {"actor": gate.actor, **row, **columns}
        if "environment" not in row:
            row["environment"] = save_environment(gate.layout)
        query = f"INSERT INTO jobs ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return get_job(gate, gate.db.execute(query, list(row.values())).lastrowid or 0)


def add_job_once(
    gate: Gate, ticket: int, kind: str, arguments: dict[str, Any] | None = None, **columns: Any
) -> Job:
    """Asking for what is already asked for adds nothing. A check that has begun may be of an older revision."""
    with gate.transaction():
        for job in unfinished_jobs(gate, ticket):
            same = (job.kind, job.arguments, job.run) == (kind, arguments or {}, None)
            if same and (job.state == WAITING or kind != CHECK):
                return job
        return add_job(gate, ticket, kind, arguments, **columns)


def move_job(gate: Gate, job: Job, move: str, **columns: Any) -> Job:
    """The one way to change a job's state. Raises LeaseLost if the job is no longer as the caller knows it."""
    state = TRANSITIONS[job.state, move]
    columns = {"state": state, "waiting": None, **columns}
    if state == RUNNING:
        columns["lease"] = job.lease + 1
    elif state != WAITING:
        columns["finished_at"] = now()
    with gate.transaction():
        update_job(gate, job, **columns)
        if "finished_at" in columns:
            used = gate.db.execute(f"SELECT DISTINCT environment FROM jobs WHERE {_UNFINISHED}")
            forget_environments(gate.layout, keep={name for (name,) in used})
        return get_job(gate, job.id)


def update_job(gate: Gate, job: Job, **columns: Any) -> None:
    """With no columns, it only proves the lease. Call it in the transaction that writes the job's results."""
    if wait := columns.get("waiting"):
        columns["waiting"] = wait.dump()
    if progress := columns.get("progress"):
        columns["progress"] = reword(progress, storable, redact)
    if "progress" in columns:
        columns["advice"] = json.dumps(pack({"progress": columns["progress"]}).get("advice", {}))
    if error := columns.get("error"):
        columns["error"] = json.dumps(
            pack({key: reword(text, storable, redact) for key, text in error.as_json().items()})
        )
    columns = {"lease": job.lease, **columns}
    assignments = ", ".join(f"{name} = ?" for name in columns)
    query = f"UPDATE jobs SET {assignments} WHERE id = ? AND state = ? AND lease = ?"
    values = [*columns.values(), job.id, job.state, job.lease]
    with gate.transaction():
        if not gate.db.execute(query, values).rowcount:
            raise LeaseLost(job)


@contextmanager
def in_foreground(gate: Gate, tickets: list[int], kind: str, **arguments: Any) -> Iterator[None]:
    """This command holds the lease and does the work. If it is killed, the queue carries on with it."""
    me = process_token()
    with gate.transaction():
        added = [add_job(gate, ticket, kind, arguments, owner=me) for ticket in tickets]
        held = [move_job(gate, job, "start", process=me) for job in added]
    move, cause, gate.job = "cancel", None, held[0].id if held else None
    try:
        yield
        move = "finish"
    except Exception as error:
        move, cause = "fail", explain_failure(error, gate.log.path, gate.layout.database)
        raise
    finally:
        with gate.transaction():
            for job in held:
                move_job(gate, job, move, error=cause)


def dismiss_jobs(gate: Gate, ticket: int, kind: str) -> None:
    """Takes those that have ended off the ticket's page."""
    query = f"UPDATE jobs SET dismissed = 1 WHERE ticket = ? AND kind = ? AND NOT {_UNFINISHED}"
    with gate.transaction():
        gate.db.execute(query, [ticket, kind])


def get_job(gate: Gate, job: int) -> Job:
    return _select(gate, "id = ?", job)[0]


def unfinished_jobs(gate: Gate, ticket: int | None = None) -> list[Job]:
    """Oldest first."""
    return (
        _select(gate, _UNFINISHED)
        if ticket is None
        else _select(gate, f"ticket = ? AND {_UNFINISHED}", ticket)
    )


def running_jobs(gate: Gate) -> list[Job]:
    return _select(gate, "state = 'running'")


def watched_jobs(gate: Gate) -> list[Job]:
    """Those that depend on a living process: their own, or while they wait, their owner's."""
    return _select(gate, "state = 'running' OR (state = 'waiting' AND owner NOT NULL)")


def runs_being_saved(gate: Gate) -> list[int]:
    return [job.run for job in _select(gate, f"{_UNFINISHED} AND kind = 'save'") if job.run]


def last_job(gate: Gate, ticket: int) -> Job | None:
    """The newest that was asked for, which neither saving a run's work nor a probe is."""
    newest = "id = (SELECT max(id) FROM jobs WHERE ticket = ? AND kind NOT IN ('save', 'probe'))"
    return next(iter(_select(gate, newest, ticket)), None)


def has_unfinished_jobs(gate: Gate) -> bool:
    return gate.db.execute(f"SELECT 1 FROM jobs WHERE {_UNFINISHED} LIMIT 1").fetchone() is not None


def jobs_of_run(gate: Gate, run: int) -> list[Job]:
    """The one that carries it out comes first."""
    return _select(gate, "run = ?", run)


def jobs_caused_by(gate: Gate, run: int) -> list[Job]:
    """Those of the runs that follow from it."""
    return _select(gate, "cause = ?", run)


def latest_jobs(gate: Gate, tickets: list[int]) -> list[Job]:
    """Each ticket's newest job of each kind, without those that a run's transcript or a terminal tells of."""
    newest = "SELECT max(id) FROM jobs WHERE ticket IN (SELECT value FROM json_each(?)) GROUP BY ticket, kind"
    shown = f"run IS NULL AND kind != 'probe' AND NOT dismissed AND (owner IS NULL OR {_UNFINISHED})"
    return _select(gate, f"id IN ({newest}) AND {shown}", json.dumps(tickets))


def _select(gate: Gate, condition: str, *values: object) -> list[Job]:
    columns = ", ".join(field.name for field in fields(Job))
    return list(
        map(_job, gate.db.query(f"SELECT {columns}, advice FROM jobs WHERE {condition} ORDER BY id", values))
    )


def _job(row: dict[str, Any]) -> Job:
    error = row["error"] and Problem.from_json(unpack(json.loads(row["error"])))
    row = unpack({**row, "advice": json.loads(row["advice"])})
    row.update(arguments=json.loads(row["arguments"]), error=error)
    row.update({name: bool(row[name]) for name in ("repeats", "sent", "observable")})
    return Job(**{**row, "waiting": row["waiting"] and Wait.load(row["waiting"])})
