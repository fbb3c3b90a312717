"""Whose turn it is: one run for each ticket, `runner.parallel` in all, in the order that they were asked for."""

from __future__ import annotations

import os
import time
from collections.abc import Callable

from gatekeeper.core.clock import now
from gatekeeper.core.errors import GateError
from gatekeeper.policy.names import count, ticket_name
from gatekeeper.runner.recovery import recover_runs
from gatekeeper.store.events import append_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, restless_runs, update_run
from gatekeeper.store.tickets import Ticket, get_ticket

Hold = dict[str, str]  # {"kind", "message"}


def wait_for_turn(gate: Gate, run: Run, give_up: Callable[[], bool]) -> bool:
    """Marks the run as started when its turn comes. False if it was called off first."""
    told = run.waiting
    while not give_up():
        gate.settle()
        recover_runs(gate)
        line = _line(gate)
        if run.id not in {other.id for other in line}:
            return False
        hold = hold_on(gate, run, line)
        if hold is None and _take_turn(gate, run):
            return True
        if hold and hold != told:
            record_hold(gate, run, told := hold)
        time.sleep(0.1 + 0.03 * len(line))  # each waiting run looks at all the others
    return False


def hold_on(gate: Gate, run: Run, line: list[Run] | None = None) -> Hold | None:
    """Why the run cannot start now. Raises if it never can."""
    try:
        parallel = gate.config.runner.parallel
    except GateError as error:
        if not os.path.exists(gate.layout.config):
            raise
        # A slip in the editor must not cost a night's queue.
        return {
            "kind": "queue",
            "message": f"Waiting for the gate's settings to be corrected. {error.message}",
        }
    for ticket in _awaited(gate, run):
        if ticket.state == "closed":
            name = ticket_name(run.ticket)
            reason = f"{name} waits for {ticket.name}, which was closed."
            raise GateError("depends-on", reason, f"gatekeeper ticket edit {name} --no-after")
        return {"kind": "after", "message": f"Waiting for {ticket.name} to land."}
    line = _line(gate) if line is None else line
    ahead = [other for other in line if other.id != run.id and (other.started_at or other.id < run.id)]
    for other in reversed(ahead):
        if other.ticket == run.ticket and (other.started_at or not _awaited(gate, other)):
            return {"kind": "queue", "message": f"Queued behind {other.name}."}
    busy = {other.ticket for other in ahead if other.started_at or not _awaited(gate, other)}
    if len(busy) >= parallel:
        return {
            "kind": "queue",
            "message": f"Queued: runner.parallel allows {count(parallel, 'run')} at once.",
        }
    return None


def record_hold(gate: Gate, run: Run, hold: Hold) -> None:
    with gate.transaction():
        if run.id in {other.id for other in _line(gate)}:
            update_run(gate, run.id, waiting=hold)
            append_events(gate, run, [{"type": "held", **hold}])


def _take_turn(gate: Gate, run: Run) -> bool:
    with gate.transaction():
        line = _line(gate)
        if run.id not in {other.id for other in line} or hold_on(gate, run, line):
            return False
        update_run(gate, run.id, started_at=now(), waiting=None)
    return True


def _line(gate: Gate) -> list[Run]:
    """A run that has died keeps its place until its work is saved."""
    return [run for run in restless_runs(gate) if run.ended_at is None]


def _awaited(gate: Gate, run: Run) -> list[Ticket]:
    if run.role != "work":
        return []
    others = (get_ticket(gate, number) for number in get_ticket(gate, run.ticket).waits_for)
    return sorted((other for other in others if other.state != "merged"), key=lambda other: other.state)
