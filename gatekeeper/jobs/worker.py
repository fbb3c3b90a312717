"""The process behind a run. One that keeps its agent warm also takes the ticket's next prompts."""

from __future__ import annotations

import importlib
import pkgutil
import signal
import sys
import threading
import time

from gatekeeper.agents.base import TICK_SECONDS
from gatekeeper.jobs.recovery import worker_output
from gatekeeper.jobs.watch import nap_file
from gatekeeper.runs.execution import WarmAgent, execute
from gatekeeper.runs.notify import notify_of_ending
from gatekeeper.runs.recorder import record_rest, report_failure
from gatekeeper.runs.supervisor import in_background
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store import runs
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import get_ticket

_HEAD_START_SECONDS = 0.5
_NEEDED_AFTERWARDS = ("gatekeeper.runs.saving", "gatekeeper.runs.rounds", "pygit2")


class Worker:
    def __init__(self, gate: Gate, ticket: int, key: str) -> None:
        self.terminated = threading.Event()
        self._gate = gate
        self._ticket = ticket
        self._key = key
        self._warm_agent = WarmAgent()

    def serve(self) -> None:
        threading.Thread(target=self._load_ahead, daemon=True).start()
        try:
            while run := self._next_run():
                self._gate.actor = run.actor
                self._follow_up(execute(self._gate, run, self._warm_agent, self._keeps_warm, self.terminated))
        finally:
            self._warm_agent.vacate()

    def _load_ahead(self) -> None:
        """The agent takes seconds to start. Use them to load what its revision will need."""
        self._warm_agent.taken.wait()
        time.sleep(_HEAD_START_SECONDS)
        flags = importlib.import_module("gatekeeper.flags")
        detectors = (module.name for module in pkgutil.iter_modules(flags.__path__, f"{flags.__name__}."))
        for name in (*detectors, *_NEEDED_AFTERWARDS):
            importlib.import_module(name)

    def _follow_up(self, run: Run) -> None:
        """In the background, so that minutes of checks do not hold up the user's next prompt."""
        in_background(self._gate, lambda gate: bring_to_rest(gate, run))

    def _keeps_warm(self) -> bool:
        warm = runs.warm_worker(self._gate, self._ticket)
        return warm is not None and warm[0] == self._key

    def _next_run(self) -> Run | None:
        gate, idle_since = self._gate, time.monotonic()
        while (
            self._warm_agent.taken.is_set()
            and not self._mine()
            and self._stays_warm(time.monotonic() - idle_since)
        ):
            time.sleep(TICK_SECONDS)
        with gate.transaction():  # so that no run is handed to this worker as it leaves
            run = self._mine()
            if run is None and self._keeps_warm():
                runs.dismiss_warm_worker(gate, self._ticket)
        return run

    def _stays_warm(self, idle: float) -> bool:
        gate = self._gate
        if self.terminated.is_set() or not self._keeps_warm() or idle > gate.config.runner.keep_warm:
            return False
        return get_ticket(gate, self._ticket).state == "open"

    def _mine(self) -> Run | None:
        waiting = (run for run in runs.unfinished_runs(self._gate) if not run.outcome)
        return next((run for run in waiting if run.worker == self._key), None)


def bring_to_rest(gate: Gate, run: Run) -> None:
    try:
        if run.has_follow_up and not (run.revision and stop_was_asked(gate, run.id)):
            from gatekeeper.runs.rounds import after_run

            after_run(gate, run)
    except Exception as error:
        report_failure(gate, run, "follow-up-failed", error)
    notify_of_ending(gate, run)
    record_rest(gate, run)


def main(repo: str, ticket: str, key: str) -> None:
    """What escapes from here is printed to a file, and stored by the next command that finds the run dead."""
    with Gate(repo) as gate:
        worker = Worker(gate, get_ticket(gate, ticket).id, key)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: worker.terminated.set())
        nap_file(gate.layout, key).unlink(missing_ok=True)
        Registry(gate.layout).sweep()
        worker.serve()
        # Not left to the interpreter: once it is exiting, the checks could start no threads or programs.
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
        printed = worker_output(gate.layout, key)
        if not any(run.worker == key for run in runs.unfinished_runs(gate)):
            printed.unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
