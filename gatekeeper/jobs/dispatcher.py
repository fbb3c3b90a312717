"""The one process that starts jobs. It keeps nothing that the rows do not, so killing it loses nothing."""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

from gatekeeper.core.collector import collect_seldom
from gatekeeper.core.database import get_meta, schema_version
from gatekeeper.core.detached import start_detached
from gatekeeper.core.failures import explain_failure
from gatekeeper.core.liveness import is_alive, process_token
from gatekeeper.jobs.chains import find_footings
from gatekeeper.jobs.planning import note_waits
from gatekeeper.jobs.recovery import job_output, living_dispatcher, put_back, recover, set_dispatcher
from gatekeeper.jobs.shortage import STOPPED, find_shortage, note_shortage, noted_shortage, shortage_behind
from gatekeeper.policy.names import ticket_name
from gatekeeper.store import jobs, runs
from gatekeeper.store.environments import load_environment
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.jobs import Job, LeaseLost

_POLL_SECONDS = 0.05
_LOOK_SECONDS = 0.5  # for what writes no row: a process that dies, an edit of gate.toml, a push that ends
_SHORTAGE_SECONDS = 2.0
_CALM_SECONDS = 600.0  # a shortage that comes back sooner is the same news


class Dispatcher:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._me = process_token()
        self._shortage = noted_shortage(gate)
        # When each cause of a pause was last seen.
        self._told = {self._shortage.code: time.monotonic()} if self._shortage else {}
        self._watched: list[str] = []  # the processes whose death needs recovery
        self._seen = self._marks()
        self._due = 0.0

    def serve(self) -> None:
        while os.path.exists(self._gate.layout.database):
            try:
                if not self._tick():
                    return
                self._sleep()
            except Exception as error:
                shortage = None
                try:
                    shortage = self._named(shortage_behind(self._gate, error))
                finally:  # looking for a shortage may be what failed
                    if not shortage:
                        self._give_up(error)
                if not shortage:
                    raise
                if shortage != self._shortage:
                    self._gate.log.failure("queue.paused", error)
                self._set_shortage(shortage)
                time.sleep(_SHORTAGE_SECONDS)

    def _give_up(self, error: Exception) -> None:
        """No command may come for hours, so this is shown and told as a pause. The next dispatcher ends it."""
        cause = explain_failure(error, self._gate.log.path, self._gate.layout.database)
        if cause.code != "database-newer" and os.path.exists(self._gate.layout.database):
            self._set_shortage(Wait("paused", f"{STOPPED} {cause.message}", cause.next_step))

    def _tick(self) -> bool:
        """Recover, plan, start. False when nothing is left for this process to do."""
        gate = self._gate
        schema_version(gate.db.conn)  # after an upgrade, the next worker starts a dispatcher of its release
        gate.settle()
        recover(gate)
        self._seen = self._marks()
        find_footings(gate)
        shortage = self._named(find_shortage(gate))
        with gate.transaction():
            if (other := living_dispatcher(gate)) not in (None, self._me):
                return False
            if not jobs.has_unfinished_jobs(gate):
                set_dispatcher(gate, None)
                note_shortage(gate, None)
                return False
            if other != self._me:
                set_dispatcher(gate, self._me)
            for job in jobs.running_jobs(gate):
                if job.process == self._me:  # leased in an earlier tick, and no process could be started
                    put_back(gate, job)
            plan = note_waits(gate, shortage)
            leased = [self._lease(job) for job in plan.start]
        self._spawn_each([job for job in leased if job.process == self._me])
        shortage = shortage if shortage in plan.waits.values() else None
        self._set_shortage(shortage)
        if spent := next((wait for wait in plan.waits.values() if wait.code == "budget"), None):
            self._tell(spent)
        self._watched = [
            job.process if job.state == jobs.RUNNING else job.owner or "" for job in jobs.watched_jobs(gate)
        ]
        ends = [wait.until for wait in plan.waits.values() if wait.until]
        self._due = min([*ends, time.time() + (_SHORTAGE_SECONDS if shortage else 60)])
        return True

    def _lease(self, job: Job) -> Job:
        """A worker that keeps the ticket's agent warm takes the job itself."""
        gate, process = self._gate, self._me
        if job.kind in (jobs.RUN, jobs.FIX):
            if job.arguments.get("keep_warm"):
                process = runs.warm_worker(gate, job.ticket) or process
            else:
                runs.dismiss_warm_worker(gate, job.ticket)
        return jobs.move_job(gate, job, "start", process=process)

    def _spawn_each(self, leased: list[Job]) -> None:
        gate = self._gate
        for job in leased:
            printed = job_output(gate.layout, job)
            printed.parent.mkdir(parents=True, exist_ok=True)
            call = gate.layout.repo, ticket_name(job.ticket), str(job.id), str(job.lease)
            variables = load_environment(gate.layout, job.environment)
            with printed.open("wb") as output:
                pid = start_detached(
                    "gatekeeper.jobs.worker", *call, cwd=gate.layout.state, env=variables, output=output
                )
            with suppress(LeaseLost), gate.transaction():  # a quick one has taken it, or even ended
                if jobs.get_job(gate, job.id).process == self._me:
                    jobs.update_job(gate, job, process=process_token(pid))
            gate.log.info("job.started", **job.labels)

    def _sleep(self) -> None:
        """Until something that the plan rests on has changed."""
        gate = self._gate
        while time.time() < self._due:
            for _ in range(round(_LOOK_SECONDS / _POLL_SECONDS)):
                time.sleep(_POLL_SECONDS)
                if get_meta(gate.db.conn, "queue_changes") != self._seen[0]:
                    return
            gate.settle()
            if self._marks() != self._seen or not all(map(is_alive, self._watched)):
                return

    def _marks(self) -> tuple[str | None, int]:
        config = self._gate.layout.config
        edited = os.stat(config).st_mtime_ns if os.path.exists(config) else 0
        return get_meta(self._gate.db.conn, "queue_changes"), edited

    def _named(self, shortage: Wait | None) -> Wait | None:
        """With the clone that is at fault, which takes seconds to find, and so is looked for once."""
        if shortage is None or shortage.code != "low-disk":
            return shortage
        if self._shortage and self._shortage.code == "low-disk":
            return self._shortage
        from gatekeeper.clones.sizes import largest_clone

        culprit = largest_clone(self._gate.layout) or ""
        return Wait(shortage.code, f"{shortage.message} {culprit}".rstrip(), shortage.next_step)

    def _set_shortage(self, shortage: Wait | None) -> None:
        if shortage != self._shortage:
            self._gate.log.warning(
                "queue.paused" if shortage else "queue.resumed", message=shortage and shortage.message
            )
        self._shortage = shortage
        note_shortage(self._gate, shortage)
        if shortage:
            self._tell(shortage)

    def _tell(self, pause: Wait) -> None:
        from gatekeeper.runs.notify import notify_of_pause

        is_news = time.monotonic() - self._told.get(pause.code, -_CALM_SECONDS) >= _CALM_SECONDS
        # With no process to spare, the command cannot run either. It is then tried again.
        if not is_news or notify_of_pause(self._gate, pause):
            self._told[pause.code] = time.monotonic()


def main(repo: str) -> None:
    with Gate(repo) as gate:
        try:
            Dispatcher(gate).serve()
        except Exception as error:  # the rows stay, and the next command starts another
            gate.log.failure("queue.dispatcher-failed", error)
            sys.exit(1)


if __name__ == "__main__":
    collect_seldom()
    main(*sys.argv[1:])
