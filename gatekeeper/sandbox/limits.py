"""How much memory, how many processes and how much disk one run, set-up or check may take."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path

import psutil

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.formats import size
from gatekeeper.policy.problem import Advice, Command, GateError

MEMORY, PROCESSES, DISK = CODES = ("max-memory", "max-processes", "max-disk")
CGROUP = Path("/sys/fs/cgroup")  # in a container, the container's own
_SHARE = 0.75  # of the machine's memory, and of the free disk
_PROCESSES = 4096  # threads count, and a build on 64 cores has over a thousand
_LEAST_DISK, _MOST_DISK = 10**9, 100 * 10**9
# More than can start between two samples. A program that the kernel refuses first would die with no cause.
_HEADROOM = 1000


@dataclass(frozen=True)
class Limits:
    memory: int
    processes: int
    disk: int

    @staticmethod
    def of(config: SandboxConfig, folder: Path) -> Limits:
        """The settings, or else a share of this machine. `folder` is on the disk that will be written."""
        free = shutil.disk_usage(folder).free
        return Limits(
            config.max_memory or int(machine_memory()[0] * _SHARE),
            config.max_processes or _PROCESSES,
            config.max_disk or min(max(int(free * _SHARE), _LEAST_DISK), _MOST_DISK),
        )

    @property
    def scratch(self) -> int:
        """The size of each temporary file system. They are held in memory."""
        return max(self.memory // 2, 1)

    @property
    def ceiling(self) -> int:
        """The number of processes at which the kernel refuses another, where it can."""
        import resource

        wanted, ours = self.processes + _HEADROOM, resource.getrlimit(resource.RLIMIT_NPROC)[0]
        return wanted if ours == resource.RLIM_INFINITY else min(wanted, ours)

    def passed(self, code: str, who: str, filled: Path | None = None) -> GateError:
        what, more = {
            MEMORY: (f"used more than {size(self.memory)} of memory", size(self.memory * 2)),
            PROCESSES: (f"had more than {self.processes:,} processes and threads", str(self.processes * 2)),
            DISK: (f"wrote more than {size(self.disk)} of files", size(self.disk * 2)),
        }[code]
        if filled:
            what = f"filled {filled}, which is in memory and holds {size(self.scratch)}, half of {size(self.memory)}"
        key = f"sandbox.{code.replace('-', '_')}"
        step = Advice("If it needs more:", Command("config set", key, more.replace(" ", "")))
        return GateError(code, f"{who} {what}, the limit set by {key}, so it was ended.", step)


def machine_memory() -> tuple[int, int]:
    """All of it and what is available, in bytes. A container's own limit counts."""
    host = psutil.virtual_memory()
    try:
        most = (CGROUP / "memory.max").read_text().strip()
        held = dict(line.split() for line in (CGROUP / "memory.stat").read_text().splitlines())
    except OSError:  # no container, or one that does not tell
        most = "max"
    if most == "max":
        return host.total, host.available
    return min(host.total, int(most)), min(host.available, int(most) - int(held["anon"]) - int(held["shmem"]))
