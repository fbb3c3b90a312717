"""A job's end of an assignment. The job stays on the gate's machine, and keeps every decision and record."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from gatekeeper.core.config import Config
from gatekeeper.core.formats import duration
from gatekeeper.policy.problem import Command, GateError, Problem
from gatekeeper.store import assignments as store
from gatekeeper.store.assignments import OFFERED, Json
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.workers import find_worker

MOST_LOSSES = 3
_POLL_SECONDS = 0.02
_QUIET_SECONDS = 1.0  # a wait that is shorter is not worth a word


class WorkerLost(GateError):
    def __init__(self, reason: str) -> None:
        super().__init__("worker-lost", reason, Command("queue"))


def settings_for_worker(config: Config, agent: str = "") -> Json:
    """Only what a sandbox needs: other sections may hold addresses with passwords."""
    agents = {name: each for name, each in config.agents.items() if name == agent}
    table = replace(config, agents=agents, runner=replace(config.runner, notify="")).as_table()
    return {
        name: table[name]
        for name in ("version", "protected", "checks", "runner", "sandbox", "agents", "limits")
    }


class Delegation:
    """Leaving its `with` block ends the assignment, and the worker then ends its sandbox."""

    def __init__(self, gate: Gate, kind: str, title: str, task: Json, **columns: object) -> None:
        self._gate = gate
        self.id = store.add_assignment(gate, kind, title, task, **columns)
        self.worker = ""
        self._read = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        store.end_assignment(self._gate, self.id)

    def await_claim(self, often: Callable[[], object], on_wait: Callable[[Wait], object]) -> None:
        """`often` may raise. So does this, if the one worker that is wanted has gone."""
        gate, told, look = self._gate, None, time.monotonic() + _QUIET_SECONDS
        while (now := store.get_assignment(gate, self.id)).state == OFFERED:
            often()
            if time.monotonic() > look:
                look = time.monotonic() + _QUIET_SECONDS
                if not gate.config.workers.temporal:
                    reason = "workers.temporal was unset while this waited for a worker."
                    raise GateError("no-worker", reason, Command("queue retry --all"))
                if now.wanted and not ((wanted := find_worker(gate, now.wanted)) and wanted.may_return):
                    raise WorkerLost(f"The worker {now.wanted} has gone.")
                if (wait := store.why_unclaimed(gate, now)) and wait != told:
                    on_wait(told := wait)
            time.sleep(_POLL_SECONDS)
        self.worker = now.worker or ""

    def send(self, message: Json) -> None:
        store.add_messages(self._gate, self.id, [message])

    def receive(self) -> list[Json]:
        """What is new, or after a short wait nothing. Raises once the lease has ended and all is read."""
        gate = self._gate
        if not (messages := self._unread()):
            time.sleep(_POLL_SECONDS)
            if not store.get_assignment(gate, self.id).is_held:
                with gate.transaction():  # a renewal may be under way
                    if not (messages := self._unread()) and not store.get_assignment(gate, self.id).is_held:
                        gate.log.warning("worker.lost", worker=self.worker, assignment=self.id)
                        how = (
                            f"was restarted, or was not heard from for {duration(gate.config.workers.lease)}"
                        )
                        raise WorkerLost(f"The worker {self.worker} {how}.")
        return messages

    def failure(self, message: Json) -> GateError:
        """A problem that the worker reported. Its paths and programs are that machine's."""
        problem = Problem.from_json({key: str(message[key]) for key in ("code", "message", "next")})
        if problem.code == "worker-lost":
            return WorkerLost(f"The worker {self.worker} was stopped.")
        return problem.error(message=f"On the worker {self.worker}: {problem.message}")

    def _unread(self) -> list[Json]:
        messages = store.read_messages(self._gate, self.id, self._read, to_worker=False)
        self._read += len(messages)
        return messages
