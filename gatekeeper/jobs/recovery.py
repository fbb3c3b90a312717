"""Carrying on after any process has died. Every command begins with this, so that a reboot needs no other."""

from __future__ import annotations

import os
import time
from pathlib import Path

from gatekeeper.core.database import DatabaseError, get_meta, set_meta
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.layout import Layout
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.core.text import storable
from gatekeeper.jobs.auto_merge import queue_ready_landings
from gatekeeper.jobs.branch_moves import follow_branches
from gatekeeper.jobs.signing import sign_if_due
from gatekeeper.policy.problem import Command, GateError, Problem, pack
from gatekeeper.repo.source import GATE_PATH
from gatekeeper.store import jobs
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import EVERYTHING, list_holds
from gatekeeper.store.jobs import Job
from gatekeeper.store.runs import OWNER_GONE, get_run, interruption, update_run
from gatekeeper.store.warming import queue_warming

_DISPATCHER, _SERVED = "dispatcher", "dispatcher_serves"  # in `meta`: its process, and its database file
MOST_DEATHS = 3
_LAST_WORDS = 2000


def wake_queue(gate: Gate, *, patience: float = 0) -> Problem | None:
    """Recovers, and starts the dispatcher if there is work. Waits `patience` for a killed run's work to be saved.

    It returns what kept it from that, rather than raising: on a full disk, the commands that free it must work.
    """
    try:
        follow_branches(gate)
        sign_if_due(gate)
        queue_ready_landings(gate)
        queue_warming(gate)
        if not jobs.has_unfinished_jobs(gate):
            return None
        cut_off = recover(gate)
        _start_dispatcher(gate)
    except (DatabaseError, OSError) as error:
        gate.log.failure("queue.not-woken", error)
        cause = explain_failure(error, gate.log.path, gate.layout.database)
        return cause.but(message=f"The queue could not be started, so its jobs wait. {cause.message}")
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline and any(not get_run(gate, run).ended_at for run in cut_off):
        time.sleep(0.03)
    return None


def recover(gate: Gate) -> list[int]:
    """Only rows change here: saving work is a job of its own. Returns the runs whose work is being saved."""
    if orphans := {(job.id, job.lease) for job in jobs.watched_jobs(gate) if _is_orphaned(job)}:
        from gatekeeper.runs.notify import notify_of_failure
        from gatekeeper.sandbox.registry import Registry

        Registry(gate.layout).sweep()  # first, so that no agent still writes when the next job starts
        with gate.transaction():
            swept = [job for job in jobs.watched_jobs(gate) if (job.id, job.lease) in orphans]
            given_up = {job.id: _recover(gate, job) for job in filter(_is_orphaned, swept)}
        for number, error in given_up.items():
            if error:
                notify_of_failure(gate, jobs.get_job(gate, number), error)
    return jobs.runs_being_saved(gate)


def end_job(gate: Gate, job: Job, move: str, error: Problem | None = None, **columns: object) -> None:
    """A run's followers stop once its last job has ended."""
    from gatekeeper.runs.recorder import record_rest

    with gate.transaction():
        jobs.move_job(gate, job, move, error=error, **{"progress": "", **columns})
        if job.run and not any(other.unfinished for other in jobs.jobs_of_run(gate, job.run)):
            record_rest(gate, get_run(gate, job.run))
    gate.log.info("job.ended", how=move, code=error and error.code, **job.labels)


def fail_job(gate: Gate, job: Job, error: Problem, **columns: object) -> None:
    """Its run, if it has one, says so too."""
    from gatekeeper.runs.recorder import Ending, record_ending, report_failure

    with gate.transaction():
        if job.run:
            run = get_run(gate, job.run)
            if run.outcome:
                report_failure(
                    gate,
                    run,
                    "snapshot-failed" if job.kind == jobs.SAVE else "follow-up-failed",
                    error.error(),
                )
            if not run.ended_at:
                record_ending(gate, run, Ending(run.outcome or "failed", run.error or error))
        end_job(gate, job, "fail", error, **columns)


def put_back(gate: Gate, job: Job, **columns: object) -> None:
    """For a job that did nothing which cannot be done twice. It loses its lease, and keeps its place."""
    with gate.transaction():
        is_run = job.run and job.kind in jobs.AGENT_KINDS
        columns = {"owner": job.owner if is_run else None, "progress": "", **columns}
        jobs.move_job(gate, job, "put back", **columns)
        if job.run and is_run:
            update_run(gate, job.run, started_at=None)


def job_output(layout: Layout, job: Job) -> Path:
    """What its process printed, which is nothing unless that failed before it could write to the log."""
    return Path(layout.logs, "workers", f"{job.id}.txt")


def living_dispatcher(gate: Gate) -> str | None:
    """A copy of a gate names the original's dispatcher, which will start nothing here."""
    process, served = get_meta(gate.db.conn, _DISPATCHER), get_meta(gate.db.conn, _SERVED)
    return process if process and served in (None, _database_file(gate)) and is_alive(process) else None


def set_dispatcher(gate: Gate, process: str | None) -> None:
    set_meta(gate.db.conn, _DISPATCHER, process)
    set_meta(gate.db.conn, _SERVED, process and _database_file(gate))


def _database_file(gate: Gate) -> str:
    file = os.stat(gate.layout.database)
    return f"{file.st_dev}-{file.st_ino}"


def _is_stored_backup(gate: Gate) -> bool:
    """A look at one must leave no process behind, which would wait there for ever."""
    return EVERYTHING in list_holds(gate) and get_meta(gate.db.conn, GATE_PATH) != storable(gate.layout.repo)


def _start_dispatcher(gate: Gate) -> None:
    def is_missing() -> bool:
        return not living_dispatcher(gate) and jobs.has_unfinished_jobs(gate) and not _is_stored_backup(gate)

    if is_missing():
        from gatekeeper.core.detached import start_detached

        with gate.transaction():
            if is_missing():
                pid = start_detached("gatekeeper.jobs.dispatcher", gate.layout.repo, cwd=gate.layout.state)
                set_dispatcher(gate, process_token(pid))


def _is_orphaned(job: Job) -> bool:
    return not is_alive(job.process if job.state == jobs.RUNNING else job.owner or "")


def _recover(gate: Gate, job: Job) -> Problem | None:
    """Returns why the job is given up, if it is."""
    crash = _crash(gate, job)
    gate.log.warning("job.recovered", sent=job.sent, **job.labels)
    run = get_run(gate, job.run) if job.run and job.kind in jobs.AGENT_KINDS else None
    was_stopped = job.run is not None and stop_was_asked(gate, job.run)
    if run and (job.sent or run.outcome or was_stopped or (job.owner and not is_alive(job.owner))):
        if was_stopped and not crash:
            outcome, error = (
                "stopped",
                interruption(run, "The run did not stop when asked to, so it was killed."),
            )
        elif job.state == jobs.WAITING:
            outcome, error = "interrupted", interruption(run, OWNER_GONE)
        else:
            outcome, error = "failed" if crash else "interrupted", crash or interruption(run)
        _cut_off(gate, job, outcome, error)
    elif job.deaths + 1 < MOST_DEATHS:
        put_back(gate, job, deaths=job.deaths + 1, due=time.time() + 2 * job.deaths)
    else:
        reason = f"Its process died {MOST_DEATHS} times without saying why."
        fail_job(gate, job, error := crash or GateError("worker-failed", reason, Command("log")))
        return error
    return None


def _cut_off(gate: Gate, job: Job, outcome: str, error: Problem) -> None:
    assert job.run
    if not get_run(gate, job.run).outcome:
        update_run(gate, job.run, outcome=outcome, error=pack(error.as_json()), waiting=None, asks=None)
    jobs.add_job(gate, job.ticket, jobs.SAVE, run=job.run, actor=job.actor, environment=job.environment)
    end_job(gate, job, "fail", error)


def _crash(gate: Gate, job: Job) -> GateError | None:
    file = job_output(gate.layout, job)
    words = file.read_text(encoding="utf-8", errors="replace").strip() if file.exists() else ""
    file.unlink(missing_ok=True)
    if not words:
        return None
    gate.log.error("job.output", output=words, **job.labels)
    if job.sent and "Traceback" not in words:
        return None  # only a warning, and something else ended the process
    reason = f"The job's process failed: {words.splitlines()[-1][:_LAST_WORDS]}"
    return GateError("worker-failed", reason, Command("log --ticket", f"T-{job.ticket}"))
