"""The machines that take jobs, as they last reported."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass

from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.policy.problem import Advice, Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait

_QUEUE, _TROUBLE = "task_queue", "temporal_trouble"  # in `meta`


@dataclass(frozen=True)
class Worker:
    name: str
    folder: str
    process: str
    slots: int
    seen: float
    expires: float

    @property
    def may_return(self) -> bool:
        """One that has just stopped may only be restarting."""
        return self.expires > time.time()

    @property
    def is_online(self) -> bool:
        return self.may_return and self.slots > 0


def list_workers(gate: Gate) -> list[Worker]:
    return [Worker(**row) for row in gate.db.query("SELECT * FROM workers ORDER BY name")]


def find_worker(gate: Gate, name: str) -> Worker | None:
    return next(
        (Worker(**row) for row in gate.db.query("SELECT * FROM workers WHERE name = ?", [name])), None
    )


def note_worker(gate: Gate, name: str, folder: str, process: str, slots: int) -> None:
    """Its name stands in results and says where conversations are, so two machines cannot share one."""
    with gate.transaction():
        before, now = find_worker(gate, name), time.time()
        if before and before.is_online and before.folder != folder:
            step = Advice("Give each worker a token of its own:", Command("user add NAME --role worker"))
            raise GateError("worker-name-taken", f"Another worker is connected as {name}.", step)
        row = [name, folder, process, slots, now, now + gate.config.workers.lease]
        gate.db.execute("INSERT OR REPLACE INTO workers VALUES (?, ?, ?, ?, ?, ?)", row)
        if bool(before and before.is_online) != bool(slots):
            gate.db.execute("INSERT INTO queue_change VALUES (1)")
            gate.log.info("worker.joined" if slots else "worker.left", worker=name, slots=slots)


def missing_workers(gate: Gate) -> Wait | None:
    """Why no worker can be given anything now."""
    online = "SELECT 1 FROM workers WHERE slots AND expires > ?"
    if trouble := get_meta(gate.db.conn, _TROUBLE):
        return Wait(
            "no-worker", f"No worker can be reached. {trouble}", Command("config get workers.temporal")
        )
    if gate.db.execute(online, [time.time()]).fetchone():
        return None
    step = Advice("Keep `gatekeeper serve` running here, and start a worker:", Command("worker --help"))
    return Wait("no-worker", "No worker is connected.", step)


def note_trouble(gate: Gate, trouble: str | None) -> None:
    """What keeps the server from reaching Temporal."""
    if get_meta(gate.db.conn, _TROUBLE) != trouble:
        with gate.transaction():
            set_meta(gate.db.conn, _TROUBLE, trouble)
            gate.db.execute("INSERT INTO queue_change VALUES (1)")


def task_queue(gate: Gate) -> str:
    """This gate's name in Temporal, which several gates may share."""
    if not get_meta(gate.db.conn, _QUEUE):
        name = f"gatekeeper-{secrets.token_hex(6)}"
        gate.db.execute("INSERT OR IGNORE INTO meta VALUES (?, ?)", [_QUEUE, name])
    return get_meta(gate.db.conn, _QUEUE) or ""
