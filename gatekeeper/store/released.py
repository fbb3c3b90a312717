"""Taking over the runs that processes of release 0.1 had queued. There, each waiting run was a process."""

from __future__ import annotations

import os
from contextlib import suppress
from sqlite3 import Connection

from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import is_alive
from gatekeeper.store.environments import save_environment


def take_over_runs(layout: Layout, connection: Connection) -> None:
    """Under the migration's write lock, so that none of them can take its turn meanwhile.

    A worker in the middle of a turn is left to finish it. It cannot open the newer database again, so it
    starts no checks, and the queue finds that they are due when it exits.
    """
    rows = connection.execute(
        "SELECT jobs.id, state, runs.id, runs.process, outcome FROM jobs JOIN runs ON runs.id = run"
    ).fetchall()
    at_work = {process for _, state, _, process, outcome in rows if state == "running" and not outcome}
    variables = {process: _variables_of(process) for _, _, _, process, _ in rows}
    connection.execute("DELETE FROM warm_workers")
    for job, state, run, process, _ in rows:
        if variables[process]:
            name = save_environment(layout, variables[process])
            connection.execute("UPDATE jobs SET environment = ? WHERE id = ?", [name, job])
        if state == "waiting":
            # A released command that follows the run takes it for dead unless its process is alive.
            connection.execute(
                "UPDATE runs SET worker = '', process = coalesce(owner, '0-none') WHERE id = ?", [run]
            )
            if process not in at_work:
                _end(process)


def _variables_of(process: str) -> dict[str, str]:
    import psutil

    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # it is gone, or another user's
        if is_alive(process):
            return psutil.Process(int(process.partition("-")[0])).environ()
    return {}


def _end(process: str) -> None:
    import psutil

    pid = int(process.partition("-")[0])
    with suppress(psutil.NoSuchProcess):
        if (
            pid != os.getpid()
            and is_alive(process)
            and "gatekeeper.workflow.worker" in psutil.Process(pid).cmdline()
        ):
            psutil.Process(pid).kill()
