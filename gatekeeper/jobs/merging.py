"""A foreground `merge`: it joins the same lines as every other landing, and does its own jobs in threads."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from gatekeeper.core.progress import SILENT, Progress
from gatekeeper.install.health import require_healthy
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.landing.merge_queue import MergeResult, failed_merge, merge_ticket
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job, LeaseLost
from gatekeeper.store.landing_line import landing_lines, landing_order
from gatekeeper.store.tickets import Ticket

_LOOK_SECONDS, _WAKE_SECONDS = 0.1, 1.0


def merge_tickets(
    gate: Gate, tickets: Sequence[Ticket], progress: Progress = SILENT
) -> Generator[MergeResult, None, None]:
    """One result for each ticket, in order. A ticket that depends on a later one goes after it.

    `progress` hears of one ticket at a time, as if they were landed one after the other.
    """
    require_healthy(gate.layout)
    named = list({ticket.id: ticket for ticket in tickets}.values())
    interrupted, news = threading.Event(), threading.Event()
    with ExitStack() as all_held:
        with gate.transaction():
            landings = [
                _Landing(gate, named[index], interrupted, news)
                for index in landing_order(gate, [ticket.id for ticket in named])
            ]
        for landing in landings:
            all_held.push(landing.end)
        all_held.callback(interrupted.set)
        woken = 0.0
        for shown in landings:
            while not shown.result:
                news.clear()
                if _advance(gate, landings) and time.monotonic() - woken > _WAKE_SECONDS:
                    woken = time.monotonic()
                    wake_queue(gate)  # whoever is ahead may have been killed
                shown.retell(progress)
                news.wait(0 if shown.result else _LOOK_SECONDS)
            shown.retell(progress)
            shown.end()
            yield shown.result


def _advance(gate: Gate, landings: list[_Landing]) -> bool:
    """Starts those that are near the head of their line. True if others' landings are in a line too."""
    lines = landing_lines(gate).values()
    moving = [[entry.job for entry in line if not entry.paused] for line in lines]
    far = {job for line in moving for job in line[gate.config.parallel_landings :]}
    for landing in landings:
        if landing.job.id not in far:
            landing.start()
    return bool({job for line in moving for job in line} - {landing.job.id for landing in landings})


class _Landing:
    def __init__(
        self, gate: Gate, ticket: Ticket, interrupted: threading.Event, news: threading.Event
    ) -> None:
        self._held = ExitStack()
        self._held.enter_context(jobs.in_foreground(gate, [ticket.id], jobs.MERGE))
        self.job: Job = jobs.unfinished_jobs(gate, ticket.id)[-1]
        self.result: MergeResult | None = None
        self._gate, self._ticket, self._interrupted, self._news = gate, ticket, interrupted, news
        self._told: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._told.put(("doing", f"{ticket.name}: waiting for its turn on {ticket.branch}"))
        self._thread = threading.Thread(target=self._land, daemon=True)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def retell(self, progress: Progress) -> None:
        while not self._told.empty():
            kind, message = self._told.get()
            getattr(progress, kind)(message)

    def end(self, *error: Any) -> None:
        """Ends its job, as the error says. It may be called twice."""
        if self._thread.ident is not None:
            self._thread.join()
        with suppress(LeaseLost):  # it was withdrawn, which its result says
            self._held.__exit__(*(error or (None, None, None)))

    def _land(self) -> None:
        try:
            with Gate(self._gate.layout.repo, self._gate.actor) as gate:
                gate.job = self.job.id
                own = landing_progress(gate, self.job, lambda *message: self._told.put(message))
                self.result = merge_ticket(gate, self.job, own, self._interrupted.is_set)
        except Exception as error:
            self.result = failed_merge(self._gate, self._ticket, error)
        self._news.set()


def landing_progress(gate: Gate, job: Job, also: Callable[[str, str], None] | None = None) -> Progress:
    """Kept in the job's row. A landing that was withdrawn has none, and lets its check end in peace."""

    def tell(kind: str, message: str) -> None:
        with suppress(LeaseLost):
            jobs.update_job(gate, job, progress=message)
        if also:
            also(kind, message)

    return Progress(tell)
