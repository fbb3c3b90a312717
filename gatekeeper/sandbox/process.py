"""A started program whose whole tree can be ended."""

from __future__ import annotations

import os
import subprocess
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.sandbox.spec import PLUMBING
from gatekeeper.sandbox.trees import MARKER, family, identify

_WATCH_SECONDS = 0.5


class Process(subprocess.Popen[bytes]):
    """A Popen. `kill_tree`, or leaving its `with` block, also ends everything that it started."""

    def __init__(
        self,
        argv: list[str],
        env: dict[str, str],
        registry: Registry,
        entry: Entry,
        confined: bool,
        **popen: Any,
    ) -> None:
        self.confined = confined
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

    def kill_tree(self, grace: float = 0) -> None:
        """Safe to call twice, and from any thread. With `grace`, SIGTERM comes that many seconds earlier."""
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
        self.wait()

    def __exit__(self, *details: Any) -> None:
        self.kill_tree()
        super().__exit__(*details)

    def accompany(self) -> None:
        """Returns once the program has ended. Unconfined, it notes descendants meanwhile."""
        if self.confined:
            with suppress(ChildProcessError):  # its owner has already collected it
                os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            return
        pause = threading.Event()
        while not pause.wait(_WATCH_SECONDS) and self.poll() is None:
            self._record()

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
    argv: list[str], env: dict[str, str], registry: Registry, entry: Entry, confined: bool, **popen: Any
) -> Process:
    """bubblewrap dies with the thread that started it, so each program gets a thread that outlives it."""
    started: Future[Process] = Future()

    def keep() -> None:
        try:
            process = Process(argv, env, registry, entry, confined, **popen)
        except BaseException as error:
            started.set_exception(error)
            return
        started.set_result(process)
        process.accompany()

    threading.Thread(target=keep, name=f"keeper of {entry.purpose}", daemon=True).start()
    return started.result()
