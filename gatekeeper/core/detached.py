"""Starting one of our own modules as a process that outlives its caller."""

from __future__ import annotations

import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO

from gatekeeper.core.git import user_environment


def module_command(module: str, *arguments: str) -> list[str]:
    """-P keeps the current folder off the import path. It may be a clone that an agent wrote to."""
    return [sys.executable, "-P", "-m", module, *arguments]


def start_detached(
    module: str, *arguments: str, cwd: str, env: dict[str, str] | None = None, output: IO[bytes] | None = None
) -> int:
    """Returns its PID. It holds none of the caller's pipes, and the caller's Ctrl-C does not reach it."""
    process = subprocess.Popen(
        module_command(module, *arguments),
        cwd=cwd,
        env=env or user_environment(),
        stdin=subprocess.DEVNULL,
        stdout=output or subprocess.DEVNULL,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
    with suppress(RuntimeError):  # with no thread to spare, the next Popen collects it
        threading.Thread(target=process.wait, daemon=True).start()  # or a long-lived caller keeps zombies
    return process.pid
