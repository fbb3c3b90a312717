"""Jobs that have an agent: carrying out the run, and adding the jobs that follow from it."""

from __future__ import annotations

import importlib
import pkgutil
import threading
import time

from gatekeeper.agents.base import TICK_SECONDS
from gatekeeper.core.liveness import process_token
from gatekeeper.jobs.recovery import end_job, put_back
from gatekeeper.jobs.shortage import find_shortage
from gatekeeper.policy.problem import GateError
from gatekeeper.runs.execution import WarmAgent, execute
from gatekeeper.runs.notify import notify_of_ending
from gatekeeper.runs.recorder import Ending, record_ending, report_failure, run_progress
from gatekeeper.store import jobs, runs
from gatekeeper.store.events import stop_was_asked
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import Job
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.runs import Run
from gatekeeper.store.tickets import get_ticket

_HEAD_START_SECONDS = 0.5
_NEEDED_AFTERWARDS = ("gatekeeper.runs.saving", "gatekeeper.runs.retries", "pygit2")


class AgentWorker:
    def __init__(self, gate: Gate, terminated: threading.Event) -> None:
        self._gate = gate
        self._terminated = terminated
        self._me = process_token()
        self._warm_agent = WarmAgent()
        threading.Thread(target=self._load_ahead, daemon=True).start()

    def close(self) -> None:
        self._warm_agent.vacate()

    def take(self, job: Job) -> None:
        gate = self._gate
        ending = execute(gate, job, self._warm_agent, self._terminated)
        keeps_warm = ending.outcome == "succeeded" and job.arguments.get("keep_warm")
        if not keeps_warm:
            self._warm_agent.vacate()  # before the snapshot, so that nothing is still writing
        short = ending.outcome == "failed" and find_shortage(gate) is not None
        unsent = not jobs.get_job(gate, job.id).sent
        if unsent and not job.owner and (short or ending.outcome == "interrupted"):
            return put_back(gate, job)
        if keeps_warm:
            with gate.transaction():
                runs.set_warm_worker(gate, job.ticket, self._me)
        conclude(gate, job, ending, short=short)

    def next_job(self, ticket: int) -> Job | None:
        gate, idle_since = self._gate, time.monotonic()
        while not self._given() and self._stays_warm(ticket, time.monotonic() - idle_since):
            time.sleep(TICK_SECONDS)
        with gate.transaction():  # so that no job is given to this worker as it leaves
            job = self._given()
            if job is None and runs.warm_worker(gate, ticket) == self._me:
                runs.dismiss_warm_worker(gate, ticket)
        return job

    def _given(self) -> Job | None:
        return next(
            (job for job in jobs.running_jobs(self._gate) if job.process == self._me and not job.sent), None
        )

    def _stays_warm(self, ticket: int, idle: float) -> bool:
        gate = self._gate
        wanted = self._warm_agent.taken.is_set() and runs.warm_worker(gate, ticket) == self._me
        if not wanted or self._terminated.is_set() or idle > gate.config.runner.keep_warm:
            return False
        return get_ticket(gate, ticket).state == "open"

    def _load_ahead(self) -> None:
        """The agent takes seconds to start. Use them to load what its revision will need."""
        self._warm_agent.taken.wait()
        time.sleep(_HEAD_START_SECONDS)
        flags = importlib.import_module("gatekeeper.flags")
        detectors = (module.name for module in pkgutil.iter_modules(flags.__path__, f"{flags.__name__}."))
        for name in (*detectors, *_NEEDED_AFTERWARDS):
            importlib.import_module(name)


def save_cut_off_run(gate: Gate, job: Job) -> None:
    """Recovery has stored its outcome. If it was killed only once its revision was made, it had succeeded."""
    assert job.run
    run = runs.get_run(gate, job.run)
    made = next((each for each in list_revisions(gate, run.ticket) if each.run == run.id), None)
    ending = (
        Ending("succeeded", None, made.sha, made) if made else Ending(run.outcome or "interrupted", run.error)
    )
    conclude(gate, job, ending)


def conclude(gate: Gate, job: Job, ending: Ending, *, short: bool = False) -> None:
    """Saves the work, stores the outcome, and adds what follows. After a kill it can all be done again."""
    from gatekeeper.runs.retries import try_again
    from gatekeeper.runs.saving import save_work  # loaded while the agent works, not before it starts

    assert job.run
    run = runs.get_run(gate, job.run)
    if run.started_at and not run.ended_at and not ending.revision:
        ending = save_work(gate, run, ending)
    with gate.transaction():
        jobs.update_job(gate, job)
        was_open, run = not run.ended_at, record_ending(gate, run, ending)
        if was_open:
            try_again(gate, run, ending, passing=short and not run.steps)
    follows = _follow_up(gate, run)
    if not follows:
        notify_of_ending(gate, run)
    with gate.transaction():
        if follows:
            jobs.add_job(gate, job.ticket, jobs.CHECK, run=run.id)
        failed = job.kind != jobs.SAVE and run.outcome != "succeeded"
        end_job(
            gate,
            job,
            "finish" if not failed else "cancel" if run.outcome == "stopped" else "fail",
            run.error,
        )


def _follow_up(gate: Gate, run: Run) -> bool:
    """Stores a review's findings. Returns whether checks, a review or a fix round may have to follow."""
    try:
        if run.role == "review":
            from gatekeeper.runs.agent_review import finish_review

            finish_review(gate, get_ticket(gate, run.ticket), run, run_progress(gate, run))
    except Exception as error:
        report_failure(gate, run, "follow-up-failed", error)
        return False
    if run.outcome != "succeeded" or stop_was_asked(gate, run.id):
        return False
    try:
        config = gate.config
    except GateError:  # the job waits for the settings to be corrected, and says so
        return True
    if run.revision and (config.checks or config.review.reviewer):
        return True
    return bool(config.review.max_rounds and (run.revision or run.kind != jobs.RUN))
