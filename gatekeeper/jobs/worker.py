"""The process that holds one job's lease. One that keeps its agent warm is given the ticket's next prompts too."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from gatekeeper.core.collector import collect_seldom
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.liveness import process_token
from gatekeeper.jobs.recovery import fail_job, job_output, put_back, wake_queue
from gatekeeper.jobs.shortage import find_shortage, shortage_behind
from gatekeeper.runs.notify import notify_of_failure, notify_of_pause
from gatekeeper.store import jobs
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import Job, LeaseLost

_LONGEST_WAIT = 300  # seconds
_TOLD_AT_START = 3


def main(repo: str, _ticket: str, number: str, lease: str) -> None:
    """The ticket is there for `ps`. What escapes from here is printed to a file, which recovery reads."""
    terminated = threading.Event()
    with Gate(repo) as gate:
        with gate.transaction():
            job = jobs.get_job(gate, int(number))
            if (job.state, job.lease) != (jobs.RUNNING, int(lease)):
                return
            jobs.update_job(gate, job, process=process_token())
        if job.kind in jobs.AGENT_KINDS:
            for kind in (signal.SIGTERM, signal.SIGINT):  # a run saves its work first; the rest is done again
                signal.signal(kind, lambda *_: terminated.set())
            _serve_runs(gate, job, terminated)
        else:
            from gatekeeper.jobs.work import do_work

            _attend(gate, job, lambda: do_work(gate, job))
            wake_queue(gate)
        job_output(gate.layout, job).unlink(missing_ok=True)


def _serve_runs(gate: Gate, first: Job, terminated: threading.Event) -> None:
    from gatekeeper.jobs.agent_work import AgentWorker

    with closing(AgentWorker(gate, terminated)) as worker:
        job: Job | None = first
        while job:
            _attend(gate, job, partial(worker.take, job))
            if not terminated.is_set():  # the machine may be shutting down
                wake_queue(gate)
            job = worker.next_job(first.ticket)


def _attend(gate: Gate, job: Job, work: Callable[[], None]) -> None:
    """`work` ends its job, in the transaction that stores what follows from it. This is its error boundary."""
    gate.actor, gate.job = job.actor, job.id
    try:
        work()
    except LeaseLost as error:
        gate.log.failure("job.lease-lost", error, **job.labels)
    except Exception as error:
        gate.log.failure("job.failed", error, actor=gate.actor, **job.labels)
        cause = explain_failure(error, gate.log.path, gate.layout.database)
        if job.kind in jobs.AGENT_KINDS and jobs.get_job(gate, job.id).sent:
            raise  # its work may not be saved yet, and recovery sees to that
        if shortage_behind(gate, error):
            put_back(gate, job, due=time.time() + min(2**job.lease, _LONGEST_WAIT), progress=cause.message)
            # The dispatcher tells of what it can see, which is neither a quota nor another disk.
            if job.lease == _TOLD_AT_START and not find_shortage(gate):
                notify_of_pause(gate, Wait("retry", f"T-{job.ticket}: its {job.kind} waits. {cause.message}"))
        else:
            from gatekeeper.reports.job_news import circumstances

            fail_job(gate, job, cause, **circumstances(gate, job.ticket, cause.code))
            notify_of_failure(gate, job, cause)


if __name__ == "__main__":
    collect_seldom()
    main(*sys.argv[1:])
