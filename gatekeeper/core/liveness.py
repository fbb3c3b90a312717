"""Whether a recorded process is still running, without psutil, which hooks cannot import."""

from __future__ import annotations

import os
import sys


def process_token(pid: int | None = None) -> str:
    """Name a process. On Linux the name includes its start time and the boot, so it is never reused.

    The update and post-receive hooks build the same name in sh.
    """
    pid = os.getpid() if pid is None else pid
    return _linux_token(pid) or str(pid)


def is_alive(token: str) -> bool:
    pid = int(token.partition("-")[0])
    if "-" in token:
        return _linux_token(pid) == token
    if sys.platform == "win32":  # there, os.kill ends the process
        import _winapi

        try:
            handle = _winapi.OpenProcess(0x1000, False, pid)
        except OSError as error:
            return isinstance(error, PermissionError)
        try:
            return _winapi.GetExitCodeProcess(handle) == _winapi.STILL_ACTIVE
        finally:
            _winapi.CloseHandle(handle)
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _linux_token(pid: int) -> str | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open("/proc/sys/kernel/random/boot_id", "rb") as boot:
            fields = stat.read().rpartition(b") ")[2].split()
            boot_id = boot.read().strip()
    except (FileNotFoundError, ProcessLookupError, PermissionError):  # gone, or no /proc on this system
        return None
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    return f"{pid}-{fields[19].decode()}-{boot_id.decode()}"
