"""Runs: one prompt and its one reply."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, cast

from gatekeeper.core.clock import now
from gatekeeper.core.liveness import is_alive
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id, ticket_name
from gatekeeper.policy.problem import Advice, Command, GateError, Problem, unpack
from gatekeeper.store.gate import Gate
from gatekeeper.store.tickets import PLANS

_JSON_COLUMNS = ("waiting", "asks", "error")
_DIED = "The run's process ended before the run did: it was killed, or the machine went down."
_KILLED = "The command that started the run was killed or lost its terminal."
OWNER_GONE = Advice(_KILLED, "With --detach a run goes on.", browser=_KILLED)
_ITS_JOB = "FROM jobs WHERE run = runs.id ORDER BY jobs.id LIMIT 1"
_SELECT = (
    f"SELECT *, coalesce((SELECT kind {_ITS_JOB}), iif(role = 'review', 'review', iif(root = id, 'run', 'fix')))"
    f" AS kind, (SELECT iif(repeats, cause, NULL) {_ITS_JOB}) AS repeats,"
    " (SELECT worker FROM assignments WHERE run = runs.id ORDER BY assignments.id DESC) AS machine FROM runs"
)
_AMONG = "ticket IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Run:
    id: int
    ticket: int
    role: str
    actor: str
    agent: str
    model: str | None
    process: str
    outcome: str | None
    session: int
    root: int
    owner: str | None
    follow_up_done: bool  # the checks and rounds after it are over too
    effort: str | None
    asked_model: str
    asked_effort: str
    workdir: str | None
    from_revision: int | None
    confined: bool | None
    steps: int
    cost_usd: float
    tokens: dict[str, int]
    snapshot: str | None
    revision: int | None
    created_at: str
    started_at: str | None
    ended_at: str | None
    active_at: str
    waiting: dict[str, str] | None
    asks: list[dict[str, Any]]
    error: Problem | None
    prompt: str
    kind: str  # of its job: run, review or fix
    repeats: int | None  # the run whose task it tries again
    worker: str | None = None

    @property
    def name(self) -> str:
        return run_name(self.id)

    @property
    def ref(self) -> str:
        return f"refs/gatekeeper/runs/{self.name}"

    @property
    def state(self) -> str:
        return "finished" if self.outcome else "running" if self.started_at else "queued"

    @property
    def resume_command(self) -> str:
        if self.role == "plan":
            return Command("plan --again", self.name)
        if self.role == "review":
            return Command("review", ticket_name(self.ticket), "--by-agent")
        how = ["Continue"] if self.started_at else ["--again", self.name]
        return Command("run-agent", ticket_name(self.ticket), *how)

    @property
    def labels(self) -> dict[str, str]:
        """The fields by which the log is filtered."""
        return {"ticket": ticket_name(self.ticket), "run": self.name}


def run_name(number: int) -> str:
    return f"R-{number}"


def interruption(run: Run, reason: str = _DIED) -> GateError:
    unsent = "" if run.started_at else " It was still queued, so its prompt was never sent."
    return GateError("interrupted", reason + unsent, run.resume_command)


def get_run(gate: Gate, name: str | int) -> Run:
    number = name if isinstance(name, int) else parse_id(name, "R")
    for run in _select(gate, "id = ?", number):
        return run
    raise GateError("no-run", f"There is no run {one_line(str(name))[:80]}.", Command("session list"))


def list_runs(
    gate: Gate, *, ticket: int | None = None, session: int | None = None, root: int | None = None
) -> list[Run]:
    """Oldest first."""
    filters = {"ticket": ticket, "session": session, "root": root}
    given = {column: value for column, value in filters.items() if value is not None}
    return _select(gate, " AND ".join(f"{column} = ?" for column in given) or "1", *given.values())


def unfinished_runs(gate: Gate) -> list[Run]:
    """Those that are queued or running, or whose checks and rounds are not over. Oldest first."""
    return _select(gate, "rested = 0")


def asking_runs(gate: Gate) -> set[int]:
    return {number for (number,) in gate.db.execute("SELECT id FROM runs WHERE rested = 0 AND asks NOT NULL")}


def last_finished_runs(gate: Gate, tickets: Collection[int]) -> list[Run]:
    """For each ticket, the last working run that has ended. One that was called off unsent hides no other."""
    began = "iif(started_at NOT NULL OR outcome != 'stopped', id, NULL)"
    last = f"SELECT coalesce(max({began}), max(id)) FROM runs WHERE {_AMONG} AND role = 'work'"
    last += " AND outcome NOT NULL GROUP BY ticket"
    return _select(gate, f"id IN ({last})", json.dumps(list(tickets)))


def run_totals(gate: Gate, tickets: Collection[int]) -> list[tuple[int, float, str]]:
    """Each ticket that has runs, with their cost and the time of their last activity."""
    query = f"SELECT ticket, total(cost_usd), max(active_at) FROM runs WHERE {_AMONG} GROUP BY ticket"
    return gate.db.execute(query, [json.dumps(list(tickets))]).fetchall()


def insert_run(gate: Gate, *, root: int | None, **columns: object) -> Run:
    with gate.transaction():
        number = cast(int, gate.db.table("runs").insert({**columns, "created_at": now()}).last_pk)
        update_run(gate, number, root=root or number)
    return get_run(gate, number)


def update_run(gate: Gate, run: int, **columns: Any) -> None:
    """Also marks the run as active now."""
    tokens = {f"tokens_{kind}": number for kind, number in columns.pop("tokens", {}).items()}
    encoded = {
        name: json.dumps(columns[name]) if columns[name] else None
        for name in _JSON_COLUMNS
        if name in columns
    }
    values = {"active_at": now(), **columns, **tokens, **encoded}
    assignments = ", ".join(f"{name} = ?" for name in values)
    gate.db.execute(f"UPDATE runs SET {assignments} WHERE id = ?", [*values.values(), run])


def move_run(gate: Gate, run: int, session: int, agent: str, prompt: str) -> None:
    """Gives a run that has not started, and the session that it will be in, to another agent."""
    gate.db.execute("UPDATE sessions SET agent = ? WHERE id = ?", [agent, session])
    gate.db.execute("UPDATE events SET session = ? WHERE run = ?", [session, run])
    gate.db.execute(
        "UPDATE events SET data = json_set(data, '$.agent', ?, '$.prompt', ?)"
        " WHERE run = ? AND json_extract(data, '$.type') = 'queued'",
        [agent, prompt, run],
    )
    update_run(gate, run, session=session, agent=agent, prompt=prompt)


def unpin_sessions(gate: Gate, ticket: int) -> None:
    gate.db.execute("UPDATE sessions SET pinned = 0 WHERE ticket = ?", [ticket])


def warm_worker(gate: Gate, ticket: int) -> str | None:
    """The living process that keeps the ticket's agent warm."""
    row = gate.db.execute("SELECT process FROM warm_workers WHERE ticket = ?", [ticket]).fetchone()
    return row[0] if row and is_alive(row[0]) else None


def set_warm_worker(gate: Gate, ticket: int, process: str) -> None:
    gate.db.execute("INSERT OR REPLACE INTO warm_workers VALUES (?, '', ?)", [ticket, process])


def dismiss_warm_worker(gate: Gate, ticket: int) -> None:
    gate.db.execute("DELETE FROM warm_workers WHERE ticket = ?", [ticket])


def _select(gate: Gate, condition: str, *values: object) -> list[Run]:
    return [_run(row) for row in gate.db.query(f"{_SELECT} WHERE {condition} ORDER BY id", values)]


def _run(row: dict[str, Any]) -> Run:
    tokens = {name.removeprefix("tokens_"): row.pop(name) for name in list(row) if name.startswith("tokens_")}
    if row["ticket"] == PLANS:  # the column takes only "work" and "review"
        row["role"] = "plan"
    row["worker"] = row.pop("machine")  # in the column of that name, release 0.1 kept a process
    row.update({name: row[name] and json.loads(row[name]) for name in _JSON_COLUMNS})
    row["error"] = row["error"] and Problem.from_json(unpack(row["error"]))
    confined = None if row["confined"] is None else bool(row["confined"])
    row.update(asks=row["asks"] or [], follow_up_done=bool(row.pop("rested")), confined=confined)
    return Run(**row, tokens=tokens)
