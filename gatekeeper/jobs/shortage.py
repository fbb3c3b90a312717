"""What the machine can be short of. A shortage pauses the queue, so that it fails no job that was only waiting."""

from __future__ import annotations

import errno
import threading
from pathlib import Path

from gatekeeper.core.failures import explain_failure
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.holds import Wait
from gatekeeper.store.reserve import free_bytes

# Threads count against the same limits as processes, and an agent needs about this many to start.
_SPARE_THREADS = 32
_FEW_PROCESSES = Wait("paused", "The queue is paused: this user can start no more processes.")
_SPARE_MEMORY = 500_000_000  # about what an agent takes. A small machine keeps a tenth
_LITTLE_MEMORY = Wait(
    "paused", "The queue is paused: this machine has too little free memory to start a job."
)
STOPPED = "The queue has stopped, and the next command starts it again."
_BY_ERROR = {"disk-full": "low-disk", "database-locked": "paused"}


def find_shortage(gate: Gate) -> Wait | None:
    return low_disk(gate) or _low_memory() or (None if _can_start_threads() else _FEW_PROCESSES)


def shortage_behind(gate: Gate, error: Exception) -> Wait | None:
    """The shortage that this error shows, or else any that there is now."""
    if isinstance(error, OSError) and error.errno in (errno.EAGAIN, errno.ENOMEM):
        return _FEW_PROCESSES
    cause = explain_failure(error, gate.log.path, gate.layout.database)
    if found := find_shortage(gate):
        return found
    if code := _BY_ERROR.get(cause.code):
        return Wait(code, f"The queue is paused. {cause.message}", cause.next_step)
    return None


def low_disk(gate: Gate) -> Wait | None:
    try:
        least = gate.config.limits.min_free_disk
    except GateError:  # the plan reports that, and starts nothing either
        return None
    if free_bytes(gate.layout) >= least:
        return None
    return Wait(
        "low-disk", "The queue is paused: the disk has less free than limits.min_free_disk.", Command("gc")
    )


def noted_shortage(gate: Gate) -> Wait | None:
    """As the dispatcher last saw it. That is a file, since the database may be what is locked."""
    try:
        return Wait.load(_note(gate).read_text(encoding="utf-8"))
    except FileNotFoundError:
        return None


def known_shortage(gate: Gate) -> Wait | None:
    """For commands. The dispatcher may not have looked yet, or have found no room for its note."""
    return noted_shortage(gate) or low_disk(gate)


def note_shortage(gate: Gate, shortage: Wait | None) -> None:
    if shortage is None:
        return _note(gate).unlink(missing_ok=True)
    draft = _note(gate).with_suffix(".new")
    try:
        draft.parent.mkdir(exist_ok=True)
        draft.write_text(shortage.dump(), encoding="utf-8")
        draft.replace(_note(gate))
    except OSError as error:
        gate.log.failure("queue.shortage-not-noted", error)


def _note(gate: Gate) -> Path:
    return Path(gate.layout.locks, "shortage.json")


def _low_memory() -> Wait | None:
    from gatekeeper.sandbox.limits import machine_memory  # commands ask only for `known_shortage`

    total, available = machine_memory()
    return _LITTLE_MEMORY if available < min(_SPARE_MEMORY, total // 10) else None


def _can_start_threads() -> bool:
    release, threads = threading.Event(), []
    try:
        for _ in range(_SPARE_THREADS):
            thread = threading.Thread(target=release.wait, daemon=True)
            thread.start()
            threads.append(thread)
    except RuntimeError:
        return False
    finally:
        release.set()
        for thread in threads:
            thread.join()
    return True
