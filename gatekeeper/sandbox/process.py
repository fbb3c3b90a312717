"""A started program whose whole tree can be ended."""

from __future__ import annotations

import os
import subprocess
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.sandbox.spec import PLUMBING
from gatekeeper.sandbox.trees import MARKER, family, identify, with_descendants
from gatekeeper.sandbox.watchdog import Watchdog

_FIRST_LOOK_SECONDS, _LOOK_SECONDS, _LONGEST_PAUSE = 0.1, 0.25, 1.0
_REST = 30  # times as long as a look took, which grows with the number of processes on the machine


class Process(subprocess.Popen[bytes]):
    """A Popen. `kill_tree`, or leaving its `with` block, also ends everything that it started."""

    def __init__(
        self,
        argv: list[str],
        env: dict[str, str],
        registry: Registry,
        entry: Entry,
        confined: bool,
        watchdog: Watchdog | None,
        **popen: Any,
    ) -> None:
        self.confined = confined
        self._watchdog = watchdog
        self._registry = registry
        self._entry = entry
        self._released = False
        self._guard = threading.Lock()
        registry.save(entry)  # first, so that no crash leaves a process that nothing names
        try:
            super().__init__(argv, env={**env, MARKER: entry.marker}, start_new_session=True, **popen)
        except BaseException:
            registry.forget(entry)
            raise
        self._record()

    @property
    def passed_limit(self) -> GateError | None:
        """The limit for which it was ended. Ask after `kill_tree`, which takes a last look."""
        return self._watchdog.passed if self._watchdog else None

    def kill_tree(self, grace: float = 0) -> None:
        """Safe to call twice, and from any thread. With `grace`, SIGTERM comes that many seconds earlier."""
        self._end(grace)
        self.wait()
        if self._watchdog:
            self._watchdog.finish()

    def _end(self, grace: float) -> None:
        with self._guard:
            if self._released:
                return
            # A PID namespace ends with its program, and our own git leaves nothing behind.
            is_tidy = self.confined or self._entry.purpose == PLUMBING
            if is_tidy and self.poll() is not None and self.returncode >= 0:
                self._registry.forget(self._entry)
            else:
                self._note_family()
                self._registry.end(self._entry, grace)
                self.kill()
            self._released = True

    def __exit__(self, *details: Any) -> None:
        self.kill_tree()
        super().__exit__(*details)

    def accompany(self) -> None:
        """Returns once the program has ended. Meanwhile it keeps the limits and, unconfined, notes descendants."""
        if self.confined and not self._watchdog:
            with suppress(ChildProcessError):  # its owner has already collected it
                os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            return
        pause, seconds, has_failed = threading.Event(), _FIRST_LOOK_SECONDS, False
        while not pause.wait(seconds) and self.poll() is None:
            began = time.thread_time()
            try:
                self._look()
            except Exception as error:  # the sandbox would die with this thread
                if not has_failed:
                    self._registry.log.failure("process.not-watched", error, **self._entry.about)
                has_failed = True
            seconds = min(max(_LOOK_SECONDS, (time.thread_time() - began) * _REST), _LONGEST_PAUSE)

    def _look(self) -> None:
        if not self.confined:
            self._record()
        if not self._watchdog:
            return
        pids = with_descendants(self.pid) if self.confined else [each.pid for each in self._entry.processes]
        self._watchdog.sample(pids, self.confined)
        if passed := self._watchdog.passed:
            if self.confined:
                self.kill()  # which ends its whole namespace at once, however fast that forks
            self.kill_tree()
            self._registry.log.warning("process.limit", message=passed.message, **self._entry.about)

    def _record(self) -> None:
        with self._guard:
            if not self._released and self._note_family():
                self._registry.save(self._entry)

    def _note_family(self) -> bool:
        # Until it is collected the PID is certainly our child's, whatever it has exec'd since.
        own = [identity] if self.poll() is None and (identity := identify(self.pid)) else []
        before = self._entry.processes
        self._entry.processes = own if self.confined else family([*own, *before])
        return self._entry.processes != before


def start(
    argv: list[str],
    env: dict[str, str],
    registry: Registry,
    entry: Entry,
    confined: bool,
    watchdog: Watchdog | None = None,
    **popen: Any,
) -> Process:
    """bubblewrap dies with the thread that started it, so each program gets a thread that outlives it."""
    started: Future[Process] = Future()

    def keep() -> None:
        try:
            process = Process(argv, env, registry, entry, confined, watchdog, **popen)
        except BaseException as error:
            started.set_exception(error)
            return
        started.set_result(process)
        process.accompany()

    threading.Thread(target=keep, name=f"keeper of {entry.purpose}", daemon=True).start()
    return started.result()
