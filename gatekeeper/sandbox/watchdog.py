"""Samples what a tree of processes takes, and says when that is past its limits."""

from __future__ import annotations

import os
import shutil
import stat
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.limits import DISK, MEMORY, PROCESSES, Limits
from gatekeeper.sandbox.mounts import SCRATCH
from gatekeeper.sandbox.spec import SandboxSpec
from gatekeeper.sandbox.untrusted import walk

_SLICE_SECONDS = 0.1  # of counting files at one sample, so that memory is still watched meanwhile
# Space that others free can hide what this tree takes.
# So files are also counted now and then, and for a small limit at the end.
_RECOUNT_SECONDS, _FILES_PER_SECOND, _SMALL_LIMIT = 5, 1000, 10**9
_GONE = (psutil.NoSuchProcess, psutil.AccessDenied)


class Watchdog:
    """For one program. `passed` is the first limit that it was seen to pass."""

    def __init__(self, limits: Limits, who: str, folders: Iterable[Path]) -> None:
        self.passed: GateError | None = None
        self._limits = limits
        self._who = who
        self._written = _Written(folders, limits.disk)
        self._scratch: dict[Path, int] = {}  # handles, which still answer once the sandbox has gone
        self._lock = threading.Lock()
        self._finished = False

    def sample(self, tree: Sequence[int], confined: bool) -> None:
        """`tree` holds the PIDs, parents first."""
        with self._lock:
            if self._finished or self.passed:
                return
            # bubblewrap is the first two. The third starts once the file systems are in place.
            if confined and len(tree) > 2 and not self._scratch:
                self._scratch = _open_scratch(tree[1])
            self.passed = self._judge(tree[2:] if confined else tree, _SLICE_SECONDS)

    def finish(self) -> None:
        """A last look at what the program left, since it may have done its worst after the last sample."""
        with self._lock:
            if self._finished:
                return
            self._finished = True
            try:
                self._written.abandon_count()
                self.passed = self.passed or self._judge((), float("inf"))
            finally:
                self._written.abandon_count()
                for handle in self._scratch.values():
                    os.close(handle)

    def _judge(self, tree: Sequence[int], patience: float) -> GateError | None:
        limits, threads, in_files = self._limits, 0, 0
        resident: dict[int, int] = {}
        for pid in tree:
            with suppress(*_GONE):
                process = psutil.Process(pid)
                threads += process.num_threads()
                resident[pid] = process.memory_info().rss
            if threads > limits.processes:
                return limits.passed(PROCESSES, self._who)
        for path, handle in self._scratch.items():
            found = os.fstatvfs(handle)
            if not found.f_bfree:
                return limits.passed(MEMORY, self._who, filled=path)
            in_files += (found.f_blocks - found.f_bfree) * found.f_frsize
        if sum(resident.values()) + in_files > limits.memory and _held(resident, in_files) > limits.memory:
            return limits.passed(MEMORY, self._who)
        return limits.passed(DISK, self._who) if self._written.is_too_much(resident, patience) else None


def watchdog_for(spec: SandboxSpec, limits: Limits, write: Iterable[Path]) -> Watchdog | None:
    """None for the gate's own git, and for a person's shell."""
    if spec.bare or spec.purpose == "shell":
        return None
    who = {"setup": "Set-up", "check": "It"}.get(spec.purpose, "The agent")
    changes = (overlay.changes for overlay in spec.overlays)
    return Watchdog(limits, who, (spec.work, spec.home, *spec.write, *changes, *write))


class _Written:
    """The size of the files that have been written since the start, and are still there.

    Counting them is slow. So it is done when the disk has lost enough space for the limit to have been passed.
    """

    def __init__(self, folders: Iterable[Path], most: int) -> None:
        real = {folder.resolve() for folder in folders if os.path.isdir(folder)}
        self._folders = [folder for folder in real if not real.intersection(folder.parents)]
        self._most = most
        self._since = time.time()
        self._free = self._free_space()
        self._at_most = 0
        self._due = time.monotonic() + _RECOUNT_SECONDS
        self._count: Iterator[int] | None = None
        self._counted = 0

    def is_too_much(self, pids: Collection[int], patience: float) -> bool:
        before, self._free = self._free, self._free_space()
        self._at_most += sum(max(before.get(disk, 0) - free, 0) for disk, free in self._free.items())
        if self._count is None:
            is_due = time.monotonic() > self._due if pids else self._most < _SMALL_LIMIT
            if self._at_most <= self._most and not is_due:
                return False
            self._count, self._counted, self._at_most = self._sizes(list(pids)), 0, 0
            self._due = time.monotonic() + _RECOUNT_SECONDS
        deadline = time.monotonic() + patience
        for size in self._count:
            self._counted += size
            self._due += 1 / _FILES_PER_SECOND
            if self._counted > self._most:
                return True
            if time.monotonic() > deadline:
                return False
        self._at_most += self._counted
        self._count = None
        return False

    def abandon_count(self) -> None:
        if self._count:
            self._count, self._at_most = None, self._most + 1

    def _sizes(self, pids: list[int]) -> Iterator[int]:
        seen = set()
        for found in self._files(pids):
            is_new = found.st_ctime >= self._since and (found.st_dev, found.st_ino) not in seen
            if is_new and found.st_nlink != 1:
                seen.add((found.st_dev, found.st_ino))
            yield (found.st_blocks * 512 if os.name == "posix" else found.st_size) if is_new else 0

    def _files(self, pids: list[int]) -> Iterator[os.stat_result]:
        for folder in self._folders:
            try:
                yield from (entry.stat for entry in walk(folder))
            except OSError:  # the program has moved a folder meanwhile: count again
                self._at_most += self._most + 1
        for pid in pids:  # a deleted file takes its space for as long as it is open
            with suppress(OSError):
                for handle in Path(f"/proc/{pid}/fd").iterdir():
                    found = handle.stat()
                    if stat.S_ISREG(found.st_mode) and not found.st_nlink and found.st_dev in self._free:
                        yield found

    def _free_space(self) -> dict[int, int]:
        free = {}
        for folder in self._folders:
            with suppress(FileNotFoundError):
                free[folder.stat().st_dev] = shutil.disk_usage(folder).free
        return free


def _open_scratch(pid: int) -> dict[Path, int]:
    handles = {}
    for path in SCRATCH:
        inside = f"/proc/{pid}/root{path}"
        with suppress(OSError):  # it has ended
            # `sandbox.write` may have put the machine's own folder there.
            if not (path.exists() and os.path.samefile(path, inside)):
                handles[path] = os.open(inside, os.O_RDONLY | os.O_DIRECTORY)
    return handles


def _held(resident: dict[int, int], in_files: int) -> int:
    """Resident sizes count a shared page once for each process, and files that the system can drop."""
    private = shared = 0
    for pid, size in resident.items():
        try:
            rows = (line.split() for line in Path(f"/proc/{pid}/smaps_rollup").read_bytes().splitlines())
            kilobytes = {row[0]: row[1] for row in rows}
            private += int(kilobytes[b"Pss_Anon:"]) * 1024
            shared += int(kilobytes[b"Pss_Shmem:"]) * 1024
        except ProcessLookupError:
            continue
        except (OSError, KeyError):  # only Linux tells
            private += size if psutil.pid_exists(pid) else 0
    return private + max(shared, in_files)
