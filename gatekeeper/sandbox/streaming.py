"""Runs a shell command to its end while its output goes to a log."""

from __future__ import annotations

import codecs
import queue
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.sandbox.confinement import Confinement, shell_command

MOST_LOG_BYTES = 8_000_000
_TAIL_BYTES = 200_000
_CHUNK = 65_536
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Ending:
    status: int | None  # None when time ran out
    tail: str
    limit: GateError | None = None  # the one that it passed. Its status then says nothing
    refusals: tuple[Problem, ...] = ()  # of a listed network


class _CappedLog:
    """Keeps the start of an endless output as it comes, and its end, where failures are reported."""

    def __init__(self, file: IO[bytes], on_output: Callable[[str], None]) -> None:
        self._file = file
        self._on_output = on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._room = MOST_LOG_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_size = 0

    def add(self, chunk: bytes) -> None:
        if self._room > 0:
            self._write(chunk[: self._room])
        self._room -= len(chunk)
        self._tail.append(chunk)
        self._tail_size += len(chunk)
        while self._tail_size - len(self._tail[0]) >= _TAIL_BYTES:
            self._tail_size -= len(self._tail.popleft())

    def finish(self) -> str:
        tail = b"".join(self._tail)
        if self._room < 0:
            if (cut := -self._room - len(tail)) > 0:
                self._write(f"\n[gatekeeper: {cut:,} bytes of output were left out here]\n".encode())
            self._write(tail[self._room :])
        return tail[-2000:].decode("utf-8", "backslashreplace")

    def note(self, line: str) -> None:
        self._write(f"[gatekeeper] {line}\n".encode())

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()
        self._on_output(self._decoder.decode(data))


def stream(
    confinement: Confinement, line: str, log: IO[bytes], timeout: float, on_output: Callable[[str], None]
) -> Ending:
    """`on_output` is called in this thread, also with no text while the command is quiet. It may raise."""
    capped = _CappedLog(log, on_output)
    chunks: queue.Queue[bytes] = queue.Queue(maxsize=64)
    deadline = time.monotonic() + timeout
    process = confinement.spawn(
        shell_command(line), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, bufsize=0
    )
    unwanted = threading.Event()
    reader = threading.Thread(target=_pump, args=(process.stdout, chunks, unwanted), daemon=True)
    reader.start()
    try:
        is_open = True
        while (status := process.poll()) is None and time.monotonic() < deadline:
            if is_open:
                is_open = _drain_one(chunks, capped, on_output, _TICK_SECONDS)
            else:
                on_output("")
                time.sleep(0.005)
        # A background process may hold the pipe open: it ends with the command that started it.
        process.kill_tree(_GRACE_SECONDS if status is None else 0)
        patience = time.monotonic() + _GRACE_SECONDS
        while is_open and (time.monotonic() < patience or not chunks.empty()):
            is_open = _drain_one(chunks, capped, on_output, _TICK_SECONDS)
    finally:
        unwanted.set()
        process.kill_tree()
    ending = Ending(status, capped.finish(), process.passed_limit, tuple(confinement.refusals()))
    for refusal in ending.refusals:
        capped.note(f"{refusal.message} {refusal.next_step}")
    return ending


def _drain_one(
    chunks: queue.Queue[bytes], log: _CappedLog, on_quiet: Callable[[str], None], wait: float
) -> bool:
    """False once the output has ended."""
    try:
        chunk = chunks.get(timeout=wait)
    except queue.Empty:
        on_quiet("")
        return True
    if chunk:
        log.add(chunk)
    return bool(chunk)


def _pump(pipe: IO[bytes], chunks: queue.Queue[bytes], unwanted: threading.Event) -> None:
    with pipe:
        chunk = b"start"
        while chunk and not unwanted.is_set():
            chunk = pipe.read(_CHUNK)
            while not unwanted.is_set():
                try:
                    chunks.put(chunk, timeout=_TICK_SECONDS)
                    break
                except queue.Full:
                    continue
