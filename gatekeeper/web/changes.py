"""Wakes open pages when any process writes to the gate's database."""

from __future__ import annotations

import asyncio
from contextlib import closing, suppress

from gatekeeper.core.database import DatabaseError, connect
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.policy.problem import GateError

_POLL_SECONDS = 0.015
_IDLE_SECONDS = 5


class Signal:
    """A counter that can be waited on. Whoever was busy when it fired does not miss it."""

    def __init__(self) -> None:
        self.version = 0
        self.waiting = 0
        self._fired = asyncio.Event()

    def fire(self) -> None:
        self.version += 1
        self._fired.set()
        self._fired = asyncio.Event()

    async def after(self, version: int, timeout: float) -> None:
        """Returns once there is a newer version, or the time is up."""
        self.waiting += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    if self.version == version:
                        await self._fired.wait()
        finally:
            self.waiting -= 1


class Changes(Signal):
    """One watcher serves every follower, and runs only while there is one."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.closed = False
        self._watcher: asyncio.Task[None] | None = None

    async def after(self, version: int, timeout: float) -> None:
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        await super().after(version, timeout)

    def close(self) -> None:
        self.closed = True
        self.fire()

    async def _watch(self) -> None:
        try:
            with closing(connect(self.layout.database)) as connection:
                seen, idle = None, 0.0
                while not self.closed and idle < _IDLE_SECONDS:
                    (current,) = connection.execute("PRAGMA data_version").fetchone()
                    if current != seen:
                        seen = current
                        self.fire()
                    idle = 0 if self.waiting else idle + _POLL_SECONDS
                    await asyncio.sleep(_POLL_SECONDS)
        except (DatabaseError, GateError) as error:  # followers time out, then meet the fault themselves
            Log(self.layout.log).failure("watch-failed", error)
