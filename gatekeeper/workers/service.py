"""The worker's life: reporting to the gate, claiming what Temporal delivers, and stopping."""

from __future__ import annotations

import asyncio
import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from gatekeeper.core.failures import explain_failure
from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.core.progress import Progress
from gatekeeper.core.redact import redact, remember_secret
from gatekeeper.jobs.shortage import find_shortage
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.registry import Registry
from gatekeeper.store.assignments import Json
from gatekeeper.workers.checking import do_check
from gatekeeper.workers.engine import Engine
from gatekeeper.workers.link import Lease, Link, Unreachable
from gatekeeper.workers.mirror import NO_SETTINGS, Mirror, mirror_path, prepare_folder
from gatekeeper.workers.running import WarmAgents, do_run
from gatekeeper.workers.upkeep import held_tickets, remove_tickets, warm

_REPORTS_PER_LEASE = 6
_ANSWER_SECONDS = 10.0
_TIDY_SECONDS = 600.0


def work(
    url: str, token: str, temporal: str | None, folder: Path | None, slots: int, progress: Progress
) -> None:
    """Returns after Ctrl-C or SIGTERM, once the gate has the work of every run."""
    remember_secret(token)
    link = Link(url, token)
    welcome = link.ask("/welcome", _ANSWER_SECONDS, json={})
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "gatekeeper", "workers").expanduser()
    folder = (folder or data / quote(f"{welcome['name']}-{welcome['queue']}", safe="")).resolve()
    with _own_folder(folder):
        service = _Service(link, welcome, folder, slots, progress)
        asyncio.run(service.serve(temporal or welcome["temporal"]))


@contextmanager
def _own_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "worker.lock").acquire(blocking=False)
    except Timeout:
        raise GateError(
            "worker-running", f"A worker is using {folder}.", "Give this one another --dir."
        ) from None
    with held:
        yield


class _Stopping(Exception):
    pass


class _Service:
    def __init__(self, link: Link, welcome: Json, folder: Path, slots: int, progress: Progress) -> None:
        self._link, self._folder, self._slots, self._progress = link, folder, slots, progress
        self._name, self._queue, self._seconds = welcome["name"], welcome["queue"], welcome["lease"]
        self._folder_name = prepare_folder(folder, self._queue)
        self._layout = Layout(mirror_path(folder))
        self._log = Log(self._layout.log)
        self._agents = WarmAgents()
        self._upkeep = ThreadPoolExecutor(1)
        self._leases: dict[int, Lease] = {}
        self._delivered: set[int] = set()
        self._free = asyncio.Semaphore(slots)
        self._stopping = asyncio.Event()
        self._is_cut_off = self._is_short = False
        self._settings = NO_SETTINGS  # those of the newest assignment
        self._tidied = -_TIDY_SECONDS

    async def serve(self, temporal: str) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(4 * self._slots + 4))
        Registry(self._layout).sweep()
        engine = await Engine.connect(temporal, self._queue, self._name)
        await asyncio.to_thread(self._report, self._slots)
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self._stop)
        self._progress.say(
            f"{self._name} takes jobs from {self._link.url}, {self._slots} at a time. Ctrl-C stops it."
        )
        reporting = asyncio.create_task(self._keep_reporting())
        reporting.add_done_callback(lambda _: self._stop())
        async with AsyncExitStack() as workers:
            await workers.enter_async_context(engine.worker("", self._slots, partial(self._take, False)))
            # Runs that wait for a slot here must leave room for the checks that running agents ask for.
            await workers.enter_async_context(engine.worker(self._name, 1000, partial(self._take, True)))
            await self._stopping.wait()
            while self._delivered:
                await asyncio.sleep(0.05)
            self._agents.close(everything=True)
            if reporting.done():
                reporting.result()
            reporting.cancel()
            with suppress(Unreachable):  # it finds out when the lease ends
                await asyncio.to_thread(self._report, 0)

    def _stop(self) -> None:
        self._stopping.set()
        for lease in self._leases.values():
            lease.leaving = True

    async def _keep_reporting(self) -> None:
        while True:
            await asyncio.sleep(
                min(1, self._seconds) if self._is_cut_off else self._seconds / _REPORTS_PER_LEASE
            )
            try:
                await asyncio.to_thread(self._report, 0 if self._stopping.is_set() else self._slots)
                trouble = None
            except GateError as error:
                if not isinstance(error, Unreachable) and error.code != "bad-config":
                    raise
                trouble = error
            if trouble and not self._is_cut_off:
                self._log.failure("worker.cut-off", trouble)
                self._progress.warn(f"{trouble.message} It is tried again.")
            elif self._is_cut_off and not trouble:
                self._progress.say("The gate answers again.")
            self._is_cut_off = trouble is not None
            asyncio.get_running_loop().run_in_executor(None, self._agents.close)

    def _report(self, slots: int) -> None:
        """Renews every lease. Here each ends no later than at the gate, since it counts from before the request."""
        began, leases = time.time(), [lease for lease in list(self._leases.values()) if not lease.is_lost]
        tidies = time.monotonic() - self._tidied > min(_TIDY_SECONDS, 10 * self._seconds)
        report = {
            "folder": self._folder_name,
            "slots": slots if self._has_room() else 0,
            "leases": [lease.number for lease in leases],
            "tickets": held_tickets(self._layout) if tidies else [],
        }
        answer = self._link.ask("/report", min(_ANSWER_SECONDS, self._seconds / 2), json=report)
        self._seconds = answer["lease"]
        for lease in leases:
            if lease.number in answer["leases"]:
                lease.until = began + self._seconds
            else:
                lease.end()
        if tidies:
            self._tidied = time.monotonic()
        if answer["finished"]:
            self._in_background(partial(remove_tickets, self._folder, answer["finished"], self._agents))

    def _has_room(self) -> bool:
        with Mirror(self._folder, self._settings, self._slots) as mirror:
            shortage = find_shortage(mirror)
        if shortage and not self._is_short:
            self._log.warning("worker.paused", message=shortage.message)
            self._progress.warn(f"{shortage.message} This worker takes jobs again once there is room.")
        self._is_short = shortage is not None
        return not self._is_short

    def _in_background(self, work: Callable[[], None]) -> None:
        def attend() -> None:
            try:
                work()
            except _Stopping:
                return
            except Exception as error:
                self._log.failure("worker.upkeep-failed", error)
                self._progress.warn(explain_failure(error, self._layout.log, self._layout.database).message)

        self._upkeep.submit(attend)

    def _end_upkeep_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise _Stopping

    async def _take(self, is_own: bool, number: int, cancelled: asyncio.Event) -> bool:
        """What is for this worker alone waits here for a slot. The rest may find a free one elsewhere."""
        if number in self._delivered:
            return True
        if self._stopping.is_set() or ((self._free.locked() or self._is_short) and not is_own):
            return False
        self._delivered.add(number)
        try:
            async with AsyncExitStack() as held:
                path = f"/assignments/{number}"
                if not is_own or (await self._ask(f"{path}/look"))["takes_slot"]:
                    await held.enter_async_context(self._free)
                if self._stopping.is_set():
                    return False
                until = time.time() + self._seconds
                lease = self._leases[number] = Lease(
                    self._link, number, await self._ask(f"{path}/claim"), until
                )
                lease.leaving = self._stopping.is_set()
                watching = asyncio.create_task(cancelled.wait())
                watching.add_done_callback(lambda _: lease.end())
                held.callback(watching.cancel)
                await asyncio.to_thread(self._do, lease)
        except GateError as error:
            if error.code != "lease-lost":
                self._log.failure("worker.not-claimed", error, assignment=number)
                return False
        finally:
            self._delivered.discard(number)
            self._leases.pop(number, None)
        return True

    async def _ask(self, path: str) -> Json:
        return await asyncio.to_thread(self._link.ask, path, _ANSWER_SECONDS, json={})

    def _do(self, lease: Lease) -> None:
        """An assignment's error boundary."""
        task, self._settings = lease.task, lease.task["settings"]
        self._progress.say(f"{task['title']}: started")
        try:
            with Mirror(self._folder, task["settings"], self._slots) as mirror:
                mirror.catch_up(lease)
                ending = do_check(mirror, lease) if "check" in task else do_run(mirror, lease, self._agents)
        except Exception as error:
            self._log.failure("assignment.failed", error, assignment=lease.number)
            cause = lease.refusal or explain_failure(error, self._layout.log, self._layout.database)
            lease.send(failed=cause.but(message=redact(cause.message)).as_json())
            ending = f"[{cause.code}] {cause.message}"
        finally:
            lease.finish()
        self._progress.say(f"{task['title']}: {ending}")
        if "check" in task and any(check["cache"] for check in task["settings"]["checks"].values()):
            self._in_background(partial(warm, self._folder, task, self._slots, self._end_upkeep_if_stopping))
