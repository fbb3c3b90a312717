"""Lock files that a killed git left behind. Git never removes them, and refuses to work until someone does."""

from __future__ import annotations

import os
import sys
import time

# Git holds a lock for milliseconds. Where we cannot see who is running, its age is all that we can go by.
_STALE_SECONDS = 1 if sys.platform == "linux" else 30
_PATIENCE_SECONDS = 5
_CLOCK_SLACK_SECONDS = 1
TOP_LOCKS = ("HEAD.lock", "ORIG_HEAD.lock", "config.lock", "packed-refs.lock", "packed-refs.new")
_READERS = {b"cat-file", b"fsmonitor--daemon", b"daemon"}  # editors and servers keep these running for days


def find_locks(git_dir: str) -> list[str]:
    """Those that guard refs and settings."""
    walk = os.walk(os.path.join(git_dir, "refs"))
    refs = [
        os.path.join(folder, name) for folder, _, names in walk for name in names if name.endswith(".lock")
    ]
    return [*(os.path.join(git_dir, name) for name in TOP_LOCKS), *refs]


def clear_stale_locks(git_dir: str, locks: list[str] | None = None) -> list[str]:
    """Remove those of `locks`, or of all, that no living git can hold. Waits a little for the others to go.

    Returns the ones that it removed.
    """
    waiting, removed = find_locks(git_dir) if locks is None else locks, []
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while waiting := [lock for lock in waiting if os.path.isfile(lock)]:
        removed += [lock for lock in waiting if _remove_if_stale(git_dir, lock)]
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    return removed


def _remove_if_stale(git_dir: str, lock: str) -> bool:
    try:
        seen = os.lstat(lock)
        age = time.time() - seen.st_mtime
        if abs(age) < _STALE_SECONDS or _may_be_held(git_dir, age, seen.st_uid):
            return False
        return _remove_if_unchanged(lock, seen)
    except FileNotFoundError:  # its owner was alive, and has finished
        return False


def _remove_if_unchanged(lock: str, seen: os.stat_result) -> bool:
    """Two of us may find the same lock. The slower must not remove the new one that the faster's git took."""
    if sys.platform == "win32":
        os.unlink(lock)
        return True
    import fcntl

    folder = os.open(os.path.dirname(lock), os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        now = os.lstat(lock)
        if unchanged := (now.st_ino, now.st_mtime_ns) == (seen.st_ino, seen.st_mtime_ns):
            os.unlink(lock)
        return unchanged
    except BlockingIOError:  # the other one is at it
        return False
    finally:
        os.close(folder)


def _may_be_held(git_dir: str, age: float, owner: int) -> bool:
    """Whether a git that is older than the lock works in this repository. One that waits for us holds nothing."""
    if sys.platform != "linux":
        return False
    processes = {
        int(name): found for name in os.listdir("/proc") if name.isdigit() and (found := _stat(name))
    }
    pid = os.getpid()
    while pid in processes:
        pid = processes.pop(pid)[1]
    written = time.clock_gettime(time.CLOCK_BOOTTIME) - max(age, 0) + _CLOCK_SLACK_SECONDS
    place = os.fsencode(os.path.realpath(git_dir).removesuffix("/.git"))
    return any(
        name.startswith(b"git") and started <= written and _writes_in(pid, place, owner)
        for pid, (name, _, started) in processes.items()
    )


def _stat(pid: str) -> tuple[bytes, int, float] | None:
    """A living process's name, its parent, and its start in seconds since boot."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            head, _, tail = file.read().rpartition(b") ")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return None
    fields = tail.split()
    if not fields or fields[0] in (b"Z", b"X"):
        return None
    return head.partition(b"(")[2], int(fields[1]), int(fields[19]) / os.sysconf("SC_CLK_TCK")


def _writes_in(pid: int, place: bytes, owner: int) -> bool:
    try:
        user = os.stat(f"/proc/{pid}").st_uid
        folder = os.readlink(b"/proc/%d/cwd" % pid)
        with open(f"/proc/{pid}/cmdline", "rb") as command, open(f"/proc/{pid}/environ", "rb") as environment:
            words = command.read().split(b"\0")
            words += [entry for entry in environment.read().split(b"\0") if entry.startswith(b"GIT_DIR=")]
    except (FileNotFoundError, ProcessLookupError):
        return False
    except PermissionError:  # another user's, who may share this gate
        return user == owner
    if _READERS.intersection(words[1:2]):
        return False
    named = [
        os.path.join(folder, word.partition(b"=")[2] or following)
        for word, following in zip(words, [*words[1:], b""], strict=True)
        if word.startswith((b"--git-dir", b"GIT_DIR="))
    ]
    return any((os.path.realpath(path) + b"/").startswith(place + b"/") for path in named or [folder])
