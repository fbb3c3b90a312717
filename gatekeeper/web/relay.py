"""Hands the gate's open assignments to Temporal, and wakes the workers that wait for news of one.

It keeps nothing that the rows do not, and offers again what stays unclaimed. So neither a restart of this server
nor one of Temporal loses anything.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar

from gatekeeper.core.config import WorkersConfig
from gatekeeper.core.liveness import is_alive
from gatekeeper.policy.problem import GateError
from gatekeeper.store import assignments
from gatekeeper.store.assignments import OFFERED, Assignment
from gatekeeper.store.gate import Gate
from gatekeeper.store.workers import note_trouble, task_queue
from gatekeeper.web.access import NOBODY
from gatekeeper.web.changes import Changes, Signal
from gatekeeper.web.failures import report

if TYPE_CHECKING:
    from gatekeeper.workers.engine import Engine

T = TypeVar("T")
_LOOK_SECONDS = 1.0
_OFFER_AGAIN_SECONDS = 5.0


class Relay:
    def __init__(self, repo: str, changes: Changes) -> None:
        self._repo, self._changes = repo, changes
        self._thread = ThreadPoolExecutor(1, "relay")  # the one thread that uses `_gate`
        self._gate: Gate | None = None
        self._settings = WorkersConfig()
        self._open: dict[int, Assignment] = {}
        self._counts: dict[int, int] = {}
        self._offered: dict[int, float] = {}
        self._swept = 0.0
        self._moved = Signal()

    async def run(self) -> None:
        """Temporal has a task of its own, so that answers and stops get through while it is away."""
        offering = asyncio.create_task(self._keep_offering())
        try:
            await self._keep_looking()
        finally:
            offering.cancel()
            self._moved.fire()
            if self._gate:
                self._thread.submit(self._gate.close)

    async def news(self, number: int, after: int, seconds: float) -> None:
        """Returns once the assignment has more messages for its worker, or has ended, or the time is up."""
        deadline, was_open = time.monotonic() + seconds, False
        while self._counts.get(number, 0) <= after and not self._changes.closed:
            if (was_open and number not in self._open) or time.monotonic() >= deadline:
                return
            was_open = number in self._open
            await self._moved.after(self._moved.version, deadline - time.monotonic())

    async def _keep_looking(self) -> None:
        told = None
        while not self._changes.closed:
            version = self._changes.version
            try:
                found, told = await self._with_gate(self._look), None
                if found != (self._open, self._counts):
                    self._open, self._counts = found
                    self._moved.fire()
            except Exception as error:
                if told != (told := str(error)):
                    report(self._repo, error, path="/worker")
            if self._settings.temporal:
                await self._changes.after(version, _LOOK_SECONDS)
            else:
                await asyncio.sleep(_LOOK_SECONDS)

    def _look(self, gate: Gate) -> tuple[dict[int, Assignment], dict[int, int]]:
        if time.monotonic() - self._swept >= _LOOK_SECONDS:
            self._swept = time.monotonic()
            for each in assignments.open_assignments(gate):
                if not is_alive(each.owner):
                    assignments.end_assignment(gate, each.id)
            self._settings = gate.config.workers
        return {
            each.id: each for each in assignments.open_assignments(gate)
        }, assignments.messages_for_workers(gate)

    async def _keep_offering(self) -> None:
        engine, told = None, None
        while True:
            version, address = self._moved.version, self._settings.temporal
            try:
                if address:
                    engine = engine if engine and engine.address == address else await self._connect(address)
                    await self._offer(engine)
                    await self._with_gate(lambda gate: note_trouble(gate, None))
                told = None
                await self._moved.after(version, _LOOK_SECONDS)
            except Exception as error:
                if told != (told := str(error)):
                    await self._tell(error)
                engine = None
                await asyncio.sleep(_LOOK_SECONDS)

    async def _connect(self, address: str) -> Engine:
        def load() -> type[Engine]:
            from gatekeeper.workers.engine import Engine  # only a gate that has workers needs Temporal

            return Engine

        return await (await asyncio.to_thread(load)).connect(
            address, await self._with_gate(task_queue), "gate"
        )

    async def _offer(self, engine: Engine) -> None:
        now = time.monotonic()
        due = [
            each
            for each in self._open.values()
            if each.state == OFFERED
            and now - self._offered.get(each.id, -_OFFER_AGAIN_SECONDS) >= _OFFER_AGAIN_SECONDS
        ]
        self._offered |= dict.fromkeys((each.id for each in due), now)
        await asyncio.gather(*(engine.offer(each.id, each.wanted, self._settings.lease) for each in due))
        for number in self._offered.keys() - self._open.keys():
            await engine.cancel(number)
            del self._offered[number]

    async def _tell(self, error: Exception) -> None:
        cause, _ = report(self._repo, error, path="temporal")
        self._offered = dict.fromkeys(self._offered, -_OFFER_AGAIN_SECONDS)
        try:
            said = f"{cause.message} {cause.next_step}" if isinstance(error, GateError) else cause.message
            await self._with_gate(lambda gate: note_trouble(gate, said))
        except Exception as second:
            report(self._repo, second, path="temporal")

    async def _with_gate(self, work: Callable[[Gate], T]) -> T:
        def attend() -> T:
            self._gate = self._gate or Gate(self._repo, NOBODY)
            return work(self._gate)

        return await asyncio.get_running_loop().run_in_executor(self._thread, attend)
