"""Finding and ending a whole tree of processes, and never a stranger that was given the same PID."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

from gatekeeper.core.liveness import process_token

# Tool processes start sessions of their own and are orphaned, but they inherit this variable.
MARKER = "GATEKEEPER_PROCESS"
_KILL_SECONDS = 10
# A process that is gone, or is another user's, is not ours to end.
_NOT_OURS = (psutil.NoSuchProcess, psutil.AccessDenied)


class Identity(NamedTuple):
    pid: int
    started: str
    executable: str


def identify(pid: int) -> Identity | None:
    with suppress(*_NOT_OURS):
        process = psutil.Process(pid)
        # psutil's start time moves when the clock is set; the token counts from boot.
        started = process_token(pid) if psutil.LINUX else f"{process.create_time():.2f}"
        return Identity(pid, started, process.exe())
    return None


def family(known: Iterable[Identity]) -> list[Identity]:
    """Those of `known` that still are what they were, and their descendants."""
    pids = _all_below({each.pid for each in known if identify(each.pid) == each})
    return [identity for pid in sorted(pids) if (identity := identify(pid))]


def with_descendants(pid: int) -> list[int]:
    """Parents first."""
    with suppress(*_NOT_OURS):
        return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    return []


def end_tree(marker: str, known: list[Identity], grace: float) -> tuple[list[int], list[int]]:
    """Ask for `grace` seconds, then kill. Returns the PIDs that ended and those that would not."""
    seen: set[psutil.Process] = set()

    def living() -> list[psutil.Process]:
        roots = {each.pid for each in known if identify(each.pid) == each} | _marked(marker)
        for pid in _all_below(roots | {each.pid for each in seen if _is_running(each)}):
            with suppress(*_NOT_OURS):
                seen.add(psutil.Process(pid))
        return [each for each in seen if _is_running(each)]

    if grace:
        _signal(living(), _ask_to_end)
        deadline = time.monotonic() + grace
        while any(map(_is_running, seen)) and time.monotonic() < deadline:
            time.sleep(0.01)
    deadline = time.monotonic() + _KILL_SECONDS
    # Look again after each round: a process may have forked meanwhile.
    while (left := living()) and time.monotonic() < deadline:
        _signal(left, psutil.Process.kill)
        time.sleep(0.01)
    return sorted(each.pid for each in seen - set(left)), sorted(each.pid for each in left)


def _ask_to_end(process: psutil.Process) -> None:
    if process.name() != "bwrap":  # it would take the whole sandbox with it at once
        process.terminate()


def _signal(processes: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(*_NOT_OURS):
            send(process)


def _is_running(process: psutil.Process) -> bool:
    with suppress(*_NOT_OURS):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _marked(marker: str) -> set[int]:
    found = set()
    for pid in psutil.pids():
        with suppress(*_NOT_OURS, ProcessLookupError):
            if psutil.Process(pid).environ().get(MARKER) == marker:
                found.add(pid)
    return found


def _all_below(pids: set[int]) -> set[int]:
    found: set[int] = set()
    for pid in sorted(pids):
        if pid not in found:
            found.update(with_descendants(pid))
    return found - {os.getpid()}
