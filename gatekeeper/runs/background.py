"""Work that goes on beside a run's main loop."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future

from gatekeeper.store.gate import Gate


def in_background(gate: Gate, work: Callable[[Gate], object]) -> Future[None]:
    """`work` gets a thread and a connection of its own. The process does not exit before it is done."""
    done: Future[None] = Future()

    def attend() -> None:
        try:
            with Gate(gate.layout.repo, gate.actor) as own:
                work(own)
        except Exception as error:
            gate.log.failure("run.background-failed", error)
            done.set_exception(error)
        else:
            done.set_result(None)

    threading.Thread(target=attend).start()
    return done
