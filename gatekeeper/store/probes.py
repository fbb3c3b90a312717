"""Probes: what each found, and the runs that it rests on."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import NamedTuple

from gatekeeper.core.redact import redact
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import PROBE, unfinished_jobs
from gatekeeper.store.revisions import Revision, add_signal

OLD_TESTS, NEW_TESTS = KINDS = "old-tests", "new-tests"
GOOD, WEAK, BAD, UNCLEAR, NOT_APPLICABLE = "good", "weak", "bad", "unclear", "not-applicable"
_SIGNALS = {OLD_TESTS: "old-tests-fail", NEW_TESTS: "tests-prove-nothing"}


@dataclass(frozen=True)
class Probe:
    name: str  # the check's
    kind: str
    definition: str
    outcome: str
    message: str
    run: int | None = None
    path: str | None = None
    line: int | None = None


class ProbeRun(NamedTuple):
    id: int
    status: str


def list_probes(gate: Gate, revision: Revision) -> list[Probe]:
    """Those that have ended, by check, with the old tests first."""
    columns = ", ".join(field.name for field in fields(Probe))
    query = f"SELECT {columns} FROM probes WHERE revision = ? ORDER BY name, kind DESC"
    return [Probe(**row) for row in gate.db.query(query, [revision.id])]


def is_queued(gate: Gate, revision: Revision, name: str) -> bool:
    return any(
        job.kind == PROBE and (job.arguments["revision"], job.arguments["name"]) == (revision.number, name)
        for job in unfinished_jobs(gate, revision.ticket)
    )


def save_probe(gate: Gate, revision: Revision, probe: Probe) -> None:
    row = {**asdict(probe), "revision": revision.id, "message": storable(redact(probe.message))}
    row["path"] = probe.path and storable(probe.path)
    query = f"INSERT OR REPLACE INTO probes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
    with gate.transaction():
        gate.db.execute(query, list(row.values()))
        if probe.outcome == BAD:
            reason, code = f"Check {probe.name}: {row['message']}", _SIGNALS[probe.kind]
            add_signal(gate, revision, code, reason, path=probe.path, line=probe.line, identity=probe.name)


def begin_run(gate: Gate, ticket: int, tree: str, name: str, definition: str) -> int:
    query = "INSERT INTO probe_runs (ticket, tree, name, definition) VALUES (?, ?, ?, ?)"
    with gate.transaction():
        return gate.db.execute(query, [ticket, tree, name, definition]).lastrowid or 0


def finish_run(gate: Gate, run: int, status: str) -> None:
    with gate.transaction():
        gate.db.execute("UPDATE probe_runs SET status = ? WHERE id = ?", [status, run])


def last_run_on(gate: Gate, tree: str, name: str, definition: str) -> ProbeRun | None:
    """The newest that passed or failed."""
    row = gate.db.execute(
        "SELECT id, status FROM probe_runs WHERE tree = ? AND name = ? AND definition = ?"
        " AND status IN ('passed', 'failed') ORDER BY id DESC LIMIT 1",
        [tree, name, definition],
    ).fetchone()
    return ProbeRun(*row) if row else None


def ticket_of_run(gate: Gate, run: int) -> int:
    for (ticket,) in gate.db.execute("SELECT ticket FROM probe_runs WHERE id = ?", [run]):
        return int(ticket)
    raise GateError("no-attempt", f"There is no run {run} of a probe.", Command("status"))


def probe_log_path(gate: Gate, run: int) -> Path:
    return Path(gate.layout.logs, "checks", f"probe-{run}.log")
