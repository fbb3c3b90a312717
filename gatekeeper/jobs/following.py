"""Following a run, and all that it leads to, as it happens."""

from __future__ import annotations

import time

from gatekeeper.jobs.recovery import living_dispatcher, wake_queue
from gatekeeper.jobs.shortage import STOPPED, noted_shortage
from gatekeeper.policy.problem import Problem
from gatekeeper.store.events import StoredEvent, read_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, get_run, list_runs

POLL_SECONDS = 0.03
_WAKE_SECONDS = 1.0
_MOST_RESTARTS = 2


class Follower:
    def __init__(self, gate: Gate, root: int) -> None:
        self.done = False
        self._gate = gate
        self._root = root
        self._cursor = 0
        self._woken = 0.0
        self._restarts = 0

    def poll(self) -> list[StoredEvent]:
        """The next events. With none it waits a moment, or is `done` if none can come any more."""
        chain = list_runs(self._gate, root=self._root)  # first: a run that has rested has written everything
        events = read_events(self._gate, self._cursor, root=self._root)
        if events:
            self._cursor = events[-1].id
        elif all(run.follow_up_done for run in chain):
            self.done = True
        elif time.monotonic() - self._woken > _WAKE_SECONDS:  # in case the dispatcher was killed
            self._woken = time.monotonic()
            if (trouble := self._lasting_stop() or wake_queue(self._gate)) and chain[-1].state == "queued":
                raise trouble.error()
        else:
            time.sleep(POLL_SECONDS)
        return events

    def _lasting_stop(self) -> Problem | None:
        """A dispatcher that fails each time it is started would be waited for for ever."""
        pause = noted_shortage(self._gate)
        if not (pause and pause.message.startswith(STOPPED)):
            self._restarts = 0
        elif not living_dispatcher(self._gate):
            self._restarts += 1
            if self._restarts > _MOST_RESTARTS:
                return Problem("worker-failed", pause.message, pause.next_step)
        return None


def wait_for_run(gate: Gate, run: Run, timeout: float) -> Run:
    """The run once it and the jobs that follow it up are over, or as it is when the time is up."""
    deadline = time.monotonic() + timeout
    while not (run := get_run(gate, run.id)).follow_up_done and time.monotonic() < deadline:
        wake_queue(gate)
        time.sleep(POLL_SECONDS)
    return run
