"""Watching a run: its progress, Ctrl-C as a request to stop, and its result."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.cli import output
from gatekeeper.cli.checkout import fetch_revision
from gatekeeper.cli.run_asks import Asker
from gatekeeper.cli.run_lines import unconfined_warning
from gatekeeper.cli.run_screen import Screen
from gatekeeper.cli.run_stream import RunStream
from gatekeeper.cli.ticket_view import show_outcome
from gatekeeper.policy.names import ticket_name
from gatekeeper.policy.problem import Command
from gatekeeper.review.views import TicketView
from gatekeeper.runs.control import stop_runs
from gatekeeper.runs.following import Follower
from gatekeeper.runs.views import RunSummary, RunView
from gatekeeper.sandbox.probe import probe
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import newest_revision
from gatekeeper.store.runs import Run, list_runs
from gatekeeper.store.sessions import session_name
from gatekeeper.store.tickets import Ticket


def watch(
    gate: Gate, root: int, *, notes: bool = False, err: bool = False, stop: threading.Event | None = None
) -> Run:
    """Returns the last working run of those that the root led to. Setting `stop` stops them."""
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


def show_result(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    revision = newest_revision(gate, ticket.id)
    local_name = fetch_revision(gate, revision) if revision else None
    if as_json:
        return _print_json(gate, ticket, run)
    if run.outcome == "stopped" and run.error:
        output.next_step(run.error.next_step)
    if run.outcome != "succeeded":
        return
    view = TicketView(gate, ticket)
    if revision:
        here = f"; here as {local_name}" if local_name else ""
        output.say(
            f"\n{ticket.name} is at revision {revision.number}, ", (revision.sha, "yellow"), (here, "dim")
        )
    show_outcome(view)


def show_detached(gate: Gate, ticket: Ticket, run: Run, as_json: bool) -> None:
    _warn_if_unconfined(gate, run.name)
    if as_json:
        return _print_json(gate, ticket, run)
    _show_start(run)
    output.next_step(Command("session follow", session_name(run.session)))


def show_queued(gate: Gate, runs: list[Run], as_json: bool) -> None:
    _warn_if_unconfined(gate, "Each run")
    if as_json:
        return output.print_json({"runs": [RunSummary(run) for run in runs]})
    for run in runs:
        _show_start(run)
    output.next_step(Command("status"))


def _show_start(run: Run) -> None:
    if run.waiting:
        output.done(f"{run.name} on {ticket_name(run.ticket)}: {run.waiting['message']}")
    else:
        output.done(f"{run.name} is starting on {ticket_name(run.ticket)}.")


def _warn_if_unconfined(gate: Gate, what: str) -> None:
    if not (protection := probe(gate.config.sandbox)).confined:
        output.warn(unconfined_warning(what, protection.reason))


def _print_json(gate: Gate, ticket: Ticket, run: Run) -> None:
    output.print_json({**vars(TicketView(gate, ticket)), "run": RunView(gate, run)})
