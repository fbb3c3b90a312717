"""Watching a run until its ticket rests."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gatekeeper.store.gate import Gate
    from gatekeeper.store.runs import Run


def watch(
    gate: Gate, root: int, *, notes: bool = False, err: bool = False, stop: threading.Event | None = None
) -> Run:
    """Returns the last working run of those that the root led to. Setting `stop` stops them."""
    # Loaded only now, while the run's own process is starting.
    from gatekeeper.cli.run_asks import Asker
    from gatekeeper.cli.run_screen import Screen
    from gatekeeper.cli.run_stream import RunStream
    from gatekeeper.jobs.following import Follower
    from gatekeeper.jobs.run_control import stop_runs
    from gatekeeper.store.runs import list_runs

    screen = Screen(err)
    follower, stream, asker = (
        Follower(gate, root),
        RunStream(gate, screen, notes=notes),
        Asker(gate, screen, root),
    )
    try:
        while not follower.done:
            if stop and stop.is_set():
                stop = None
                screen.line(("  Stopping. Press Ctrl-C again to leave without waiting.", "yellow"))
                stop_runs(gate, list_runs(gate, root=root), wait=False)
            events = follower.poll()
            stream.show(events)
            if not events:
                asker.attend(stream.asks_shown)
    finally:
        screen.settle()
    chain = list_runs(gate, root=root)
    return next((run for run in reversed(chain) if run.role == "work"), chain[-1])


@contextmanager
def first_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event, so that it cannot cut a write in half. The second interrupts."""
    pressed = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)
