"""Attempts at checks. Every one is kept."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from gatekeeper.core.clock import now
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.policy.problem import Command, GateError, read_step
from gatekeeper.store.gate import Gate

RUNNING, PASSED, FAILED, TIMED_OUT, COULD_NOT_RUN = (
    "running",
    "passed",
    "failed",
    "timed-out",
    "could-not-run",
)
_WORKER = "SELECT worker FROM assignments WHERE attempt = check_attempts.id ORDER BY assignments.id DESC"


@dataclass(frozen=True)
class Attempt:
    id: int
    tree: str
    name: str
    definition: str
    status: str
    ticket: int | None
    sha: str
    actor: str
    process: str
    confined: bool
    exit_status: int | None
    reason: str
    next_step: str
    started_at: str
    seconds: float | None
    worker: str | None = None

    @property
    def passed(self) -> bool:
        return self.status == PASSED

    @property
    def failed(self) -> bool:
        """It ran, and did not pass."""
        return self.status in (FAILED, TIMED_OUT)


def log_path(gate: Gate, attempt: int) -> Path:
    return Path(gate.layout.logs, "checks", f"{attempt}.log")


def begin_attempt(gate: Gate, *, tree: str, name: str, definition: str, ticket: int | None, sha: str) -> int:
    row = {"tree": tree, "name": name, "definition": definition, "ticket": ticket, "sha": sha}
    state = {"status": RUNNING, "actor": gate.actor, "process": process_token(), "started_at": now()}
    columns = {**row, **state}
    query = f"INSERT INTO check_attempts ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    with gate.transaction():
        return int(gate.db.execute(query, list(columns.values())).lastrowid or 0)


def finish_attempt(gate: Gate, attempt: int, status: str, **columns: object) -> None:
    """A result is never changed afterwards."""
    changes = ", ".join(f"{column} = :{column}" for column in ("status", *columns))
    with gate.transaction():
        gate.db.execute(
            f"UPDATE check_attempts SET {changes} WHERE id = :id AND status = 'running'",
            {**columns, "status": status, "id": attempt},
        )


def settle_attempts(gate: Gate) -> None:
    """An attempt whose process has died could not run."""
    for attempt in running_attempts(gate, dead=True):
        reason = "The process that ran it died."
        finish_attempt(gate, attempt.id, COULD_NOT_RUN, reason=reason)
        gate.log.warning("check.abandoned", check=attempt.name, attempt=attempt.id, message=reason)


def running_attempts(gate: Gate, *, dead: bool = False) -> list[Attempt]:
    return [each for each in _select(gate, "status = 'running'") if is_alive(each.process) != dead]


def get_attempt(gate: Gate, attempt: int) -> Attempt:
    for found in _select(gate, "id = ?", attempt):
        return found
    raise GateError("no-attempt", f"There is no attempt {attempt} at a check.", Command("status"))


def attempts_on(gate: Gate, tree: str, name: str, definition: str) -> list[Attempt]:
    """Oldest first."""
    return _select(gate, "tree = ? AND name = ? AND definition = ?", tree, name, definition)


def verdict_on(gate: Gate, tree: str, name: str, definition: str) -> Attempt | None:
    """The newest that says something of the tree: it passed, or it failed."""
    attempts = reversed(attempts_on(gate, tree, name, definition))
    return next((each for each in attempts if each.passed or each.failed), None)


def tip_was_tried(gate: Gate, tree: str, name: str, definition: str) -> bool:
    query = "SELECT 1 FROM tried_tips WHERE tree = ? AND name = ? AND definition = ?"
    return gate.db.execute(query, [tree, name, definition]).fetchone() is not None


def mark_tip_tried(gate: Gate, tree: str, name: str, definition: str) -> None:
    with gate.transaction():
        gate.db.execute("INSERT OR IGNORE INTO tried_tips VALUES (?, ?, ?)", [tree, name, definition])


def attempts_of(gate: Gate, ticket: int) -> list[Attempt]:
    """Oldest first, on any tree."""
    return _select(gate, "ticket = ?", ticket)


def could_not_run_last(gate: Gate, ticket: int) -> bool:
    return any(attempt.status == COULD_NOT_RUN for attempt in attempts_of(gate, ticket)[-1:])


def _select(gate: Gate, condition: str, *values: object) -> list[Attempt]:
    rows = gate.db.query(
        f"SELECT *, ({_WORKER}) AS worker FROM check_attempts WHERE {condition} ORDER BY id", values
    )
    return [
        Attempt(**{**row, "confined": bool(row["confined"]), "next_step": read_step(row["next_step"])})
        for row in rows
    ]
