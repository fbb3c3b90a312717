"""Following a run, and all that it leads to, as it happens."""

from __future__ import annotations

import time

from gatekeeper.jobs.recovery import recover_runs
from gatekeeper.store.events import StoredEvent, read_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import list_runs

POLL_SECONDS = 0.03


class Follower:
    def __init__(self, gate: Gate, root: int) -> None:
        self.done = False
        self._gate = gate
        self._root = root
        self._cursor = 0

    def poll(self) -> list[StoredEvent]:
        """The next events. With none it waits a moment, or is `done` if none can come any more."""
        chain = list_runs(self._gate, root=self._root)  # first: a run that has rested has written everything
        events = read_events(self._gate, self._cursor, root=self._root)
        if events:
            self._cursor = events[-1].id
        elif any(run.abandoned for run in chain):
            recover_runs(self._gate)
        elif all(run.follow_up_done for run in chain):
            self.done = True
        else:
            time.sleep(POLL_SECONDS)
        return events
