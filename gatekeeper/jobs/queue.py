"""Whose turn it is: one run for each ticket, `runner.parallel` in all, in the order that they were asked for."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from gatekeeper.core.clock import now
from gatekeeper.jobs.recovery import recover_runs
from gatekeeper.jobs.watch import Watch, wake
from gatekeeper.policy.names import count, ticket_name
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.events import append_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, get_run, unfinished_runs, update_run
from gatekeeper.store.tickets import Ticket, get_ticket

Hold = dict[str, str]  # {"kind", "message"}


class RunQueue:
    """The runs that are at work or queued, at one moment. One that has died stays until its work is saved."""

    def __init__(self, gate: Gate) -> None:
        self.runs = {run.id: run for run in unfinished_runs(gate) if run.ended_at is None}
        self._gate = gate
        self._waits: dict[int, list[Ticket]] = {}

    def hold_on(self, run: Run) -> Hold | None:
        """Why the run cannot start now. Raises if it never can."""
        try:
            parallel = self._gate.config.runner.parallel
        except GateError as error:
            if not os.path.exists(self._gate.layout.config):
                raise
            # A slip in the editor must not cost a night's queue.
            return _queued(f"Waiting for the gate's settings to be corrected. {error.message}")
        for ticket in self._awaited(run):
            if ticket.state == "closed":
                name = ticket_name(run.ticket)
                reason = f"{name} waits for {ticket.name}, which was closed."
                raise GateError("depends-on", reason, Command("ticket edit", name, "--no-after"))
            return {"kind": "after", "message": f"Waiting for {ticket.name} to land."}
        ahead = [
            other
            for other in self.runs.values()
            if other.id != run.id and (other.started_at or (other.id < run.id and not self._awaited(other)))
        ]
        for other in reversed(ahead):
            if other.ticket == run.ticket:
                return _queued(f"Queued behind {other.name}.")
        if len({other.ticket for other in ahead}) >= parallel:
            return _queued(f"Queued: runner.parallel allows {count(parallel, 'run')} at once.")
        return None

    def _awaited(self, run: Run) -> list[Ticket]:
        if run.role != "work":
            return []
        if run.ticket not in self._waits:
            gate = self._gate
            others = (get_ticket(gate, number) for number in get_ticket(gate, run.ticket).waits_for)
            unlanded = (other for other in others if other.state != "merged")
            self._waits[run.ticket] = sorted(unlanded, key=lambda other: other.state)
        return self._waits[run.ticket]


def wait_for_turn(gate: Gate, run: Run, give_up: Callable[[], bool]) -> bool:
    """Marks the run as started when its turn comes. False if it was called off first."""
    with closing(Watch(gate.layout)) as watch:
        while not give_up():
            gate.settle()
            recover_runs(gate)
            line = RunQueue(gate)
            if run.id not in line.runs:
                return False
            if not _still_held(gate, line, line.runs[run.id]) and _take_turn(gate, run):
                return True
            _wake_those_due(gate, watch.nappers())
            time.sleep(0.1 + 0.01 * len(line.runs))
    return False


def record_hold(gate: Gate, run: Run, hold: Hold) -> None:
    with gate.transaction():
        if get_run(gate, run.id).state == "queued":
            update_run(gate, run.id, waiting=hold)
            append_events(gate, run, [{"type": "held", **hold}])


def _still_held(gate: Gate, line: RunQueue, run: Run) -> bool:
    hold = line.hold_on(run)
    if hold and hold != run.waiting:
        record_hold(gate, run, hold)
    return hold is not None


def _wake_those_due(gate: Gate, files: list[Path]) -> None:
    if not files:
        return
    with gate.transaction():  # a file is made just before its run is committed
        line = RunQueue(gate)
    firsts = {run.worker: run for run in reversed(line.runs.values())}
    for file in files:
        try:
            held = file.name in firsts and _still_held(gate, line, firsts[file.name])
        except GateError:  # its own worker meets the same error, and stores it
            held = False
        if not held:
            wake(file)


def _take_turn(gate: Gate, run: Run) -> bool:
    with gate.transaction():
        line = RunQueue(gate)
        if run.id not in line.runs or line.hold_on(run):
            return False
        update_run(gate, run.id, started_at=now(), waiting=None)
    return True


def _queued(message: str) -> Hold:
    return {"kind": "queue", "message": message}
