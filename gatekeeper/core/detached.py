"""Starting one of our own modules as a process that outlives its caller."""

from __future__ import annotations

import subprocess
import sys
import threading
from typing import IO

from gatekeeper.core.git import user_environment


def module_command(module: str, *arguments: str) -> list[str]:
    """-P keeps the current folder off the import path. It may be a clone that an agent wrote to."""
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(module: str, *arguments: str, cwd: str, output: IO[bytes] | None = None) -> int:
    """Returns its PID. It holds none of the caller's pipes, and the caller's Ctrl-C does not reach it."""
    process = subprocess.Popen(
        module_command(module, *arguments),
        cwd=cwd,
        env=user_environment(),
        stdin=subprocess.DEVNULL,
        stdout=output or subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller collects zombies
    return process.pid
