"""What runs tell their followers (events), and what people tell runs (controls). Both are read by cursor."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from gatekeeper.policy.problem import pack, unpack
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run

PAGE = 1000


@dataclass(frozen=True)
class StoredEvent:
    id: int
    run: int
    data: dict[str, Any]


@dataclass(frozen=True)
class Control:
    id: int
    actor: str
    kind: str
    data: dict[str, Any]


def append_events(gate: Gate, run: Run, events: Iterable[dict[str, Any]]) -> None:
    rows = [(run.session, run.id, json.dumps(pack(event), separators=(",", ":"))) for event in events]
    with unsynced(gate), gate.transaction():
        # A run's checks can outlast its session, and must not bring back part of what was erased.
        if not gate.db.execute(
            "SELECT 1 FROM sessions WHERE id = ? AND state = 'deleted'", [run.session]
        ).fetchone():
            gate.db.conn.executemany("INSERT INTO events (session, run, data) VALUES (?, ?, ?)", rows)


@contextmanager
def unsynced(gate: Gate) -> Iterator[None]:
    """Events come many times a second, and must not wait for the disk. The next other commit syncs them too."""
    if gate.db.conn.in_transaction:
        yield
        return
    gate.db.execute("PRAGMA synchronous = NORMAL")
    try:
        yield
    finally:
        gate.db.execute("PRAGMA synchronous = FULL")


def read_events(
    gate: Gate,
    after: int = 0,
    *,
    session: int | None = None,
    run: int | None = None,
    root: int | None = None,
    limit: int = PAGE,
) -> list[StoredEvent]:
    """The next events, oldest first. There is one writer at a time, so none appears later below the cursor."""
    filters = {"session = ?": session, "run = ?": run, "run IN (SELECT id FROM runs WHERE root = ?)": root}
    given = {"id > ?": after, **{test: value for test, value in filters.items() if value is not None}}
    query = f"SELECT id, run, data FROM events WHERE {' AND '.join(given)} ORDER BY id LIMIT ?"
    rows = gate.db.execute(query, [*given.values(), limit]).fetchall()
    return [StoredEvent(number, owner, unpack(json.loads(data))) for number, owner, data in rows]


def replay_events(gate: Gate, run: int, until: int) -> Iterator[StoredEvent]:
    after = 0
    while page := [event for event in read_events(gate, after, run=run) if event.id <= until]:
        yield from page
        after = page[-1].id


def last_event_id(gate: Gate) -> int:
    return int(gate.db.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def add_control(gate: Gate, run: int, kind: str, **data: object) -> None:
    gate.db.execute(
        "INSERT INTO controls (run, actor, kind, data) VALUES (?, ?, ?, ?)",
        [run, gate.actor, kind, json.dumps(data)],
    )


def stop_was_asked(gate: Gate, run: int) -> bool:
    return any(control.kind == "stop" for control in read_controls(gate, run))


def read_controls(gate: Gate, run: int, after: int = 0) -> list[Control]:
    query = "SELECT id, actor, kind, data FROM controls WHERE run = ? AND id > ? ORDER BY id"
    rows = gate.db.execute(query, [run, after]).fetchall()
    return [Control(number, actor, kind, json.loads(data)) for number, actor, kind, data in rows]
