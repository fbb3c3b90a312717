"""Tidying up after a run whose process died: end what it started, save its work, and say so."""

from __future__ import annotations

from pathlib import Path

from gatekeeper.core.layout import Layout
from gatekeeper.jobs.watch import nap_file
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import (
    Run,
    dead_warm_workers,
    forget_worker,
    get_run,
    interruption,
    unfinished_runs,
)

_LAST_WORDS = 2000


def recover_runs(gate: Gate) -> list[Run]:
    """Returns the runs that had died. When there are none this is two small queries."""
    workers = dead_warm_workers(gate)  # first, so that all of their runs are found too
    dead = [run for run in unfinished_runs(gate) if run.abandoned]
    workers += [run.worker for run in dead]
    if not workers:
        return []
    from gatekeeper.runs.notify import notify_of_ending
    from gatekeeper.sandbox.registry import Registry

    with gate.lock("recovery"):
        Registry(gate.layout).sweep()
        recovered = [_recover(gate, run) for old in dead if (run := get_run(gate, old.id)).abandoned]
        for worker in workers:
            retire_worker(gate, worker)
    for run in recovered:
        notify_of_ending(gate, run)
    return recovered


def retire_worker(gate: Gate, worker: str) -> None:
    """For one that is dead, or napping with no run left. The latter ends without waking."""
    forget_worker(gate, worker)
    worker_output(gate.layout, worker).unlink(missing_ok=True)
    nap_file(gate.layout, worker).unlink(missing_ok=True)


def worker_output(layout: Layout, worker: str) -> Path:
    """Holds what a worker prints, which is nothing unless it fails before it can write to the database."""
    return Path(layout.logs, "workers", f"{worker}.txt")


def _recover(gate: Gate, run: Run) -> Run:
    from gatekeeper.runs.recorder import Ending, record_ending, record_rest, report_failure
    from gatekeeper.runs.saving import save_work

    crash = _crash(gate, run)
    if run.ended_at is None:
        ending = Ending("failed", crash) if crash else Ending("interrupted", interruption(run))
        if not crash and stop_was_asked(gate, run.id):
            ending = Ending(
                "stopped", interruption(run, "The run did not stop when asked to, so it was killed.")
            )
        record_ending(gate, run, save_work(gate, run, ending) if run.started_at else ending)
    elif run.has_follow_up and not stop_was_asked(gate, run.id):
        reason = "The run's process ended before the checks and rounds that follow it did."
        cut = GateError("interrupted", reason, Command("check", run.labels["ticket"]))
        report_failure(gate, run, "follow-up-failed", crash or cut)
    record_rest(gate, run)
    return get_run(gate, run.id)


def _crash(gate: Gate, run: Run) -> GateError | None:
    file = worker_output(gate.layout, run.worker)
    words = file.read_text(encoding="utf-8", errors="replace").strip() if file.exists() else ""
    if not words:
        return None
    gate.log.error("run.worker-output", output=words, **run.labels)
    if run.started_at and "Traceback" not in words:
        return None  # only a warning, and something else ended the process
    reason = f"The run's process failed: {words.splitlines()[-1][:_LAST_WORDS]}"
    return GateError("worker-failed", reason, Command("log --run", run.name))
