"""Which of a project's files a program opens, as told by Linux's inotify.

It sees through a sandbox's mounts and changes nothing on disk. It does not see a mere test for existence.
"""

from __future__ import annotations

import ctypes
import os
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

_OPEN, _OVERFLOW, _ONLY_FOLDER, _NO_FOLLOW = 0x20, 0x4000, 0x1000000, 0x2000000
_EVENT = struct.Struct("iIII")  # watch, mask, cookie, length of the name
# Through these, git can give the contents of any file without opening that file.
_HISTORY = (".git/objects", ".git/objects/info", ".git/objects/pack")


@dataclass
class Reads:
    opened: set[str] = field(default_factory=set)  # files, and folders that were listed; "" is the top
    changed: set[str] = field(default_factory=set)  # written, removed, moved or linked to
    gap: str = "nothing has watched it"  # why it may have read more; empty when it cannot have


@contextmanager
def watching(root: Path, files: Collection[str]) -> Iterator[Reads]:
    """What it yields is filled in when the block ends."""
    reads, folders = Reads(), {"", *folders_of(files)}
    before = {path: _stamp(root, path) for path in files}
    repositories = [each for each in folders if os.path.isdir(os.path.join(root, each, ".git"))]
    history = {_join(each, name) for each in repositories for name in (".git/index", *_HISTORY)}
    watched = folders | {_join(each, name) for each in repositories for name in (".git", *_HISTORY)}
    try:
        watch = _Watch(root, watched)
    except OSError as error:
        watch, reads.gap = None, f"its reads cannot be watched here ({error.strerror})"
    try:
        yield reads
        if watch:
            opened, overflowed = watch.drain()
            reads.opened = {path for path in opened if path in before or path in folders}
            reads.gap = "it opens too many files to follow" if overflowed else ""
            if any(path in history or path.rpartition("/")[0] in history for path in opened):
                reads.gap = "it reads the project through git"
        reads.changed = {path for path, stamp in before.items() if _stamp(root, path) != stamp}
    finally:
        if watch:
            watch.close()


def folders_of(paths: Collection[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


class _Watch:
    def __init__(self, root: Path, folders: Collection[str]) -> None:
        if sys.platform != "linux":
            raise OSError(0, "that needs Linux")
        libc = ctypes.CDLL(None, use_errno=True)
        self._handle = _checked(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        self._folders: dict[int, str] = {}
        try:
            for folder in folders:
                if os.path.isdir(path := os.path.join(root, folder)):
                    mask = _OPEN | _ONLY_FOLDER | _NO_FOLLOW
                    number = _checked(libc.inotify_add_watch(self._handle, os.fsencode(path), mask))
                    self._folders[number] = folder
            os.listdir(root)
            if "" not in self.drain()[0]:
                raise OSError(0, "the file system does not report them")
        except OSError:
            self.close()
            raise

    def drain(self) -> tuple[set[str], bool]:
        """The paths opened since last time, and whether some were lost."""
        opened, overflowed = set[str](), False
        while True:
            try:
                data, at = os.read(self._handle, 1 << 20), 0
            except BlockingIOError:
                return opened, overflowed
            while at < len(data):
                number, mask, _, length = _EVENT.unpack_from(data, at)
                at += _EVENT.size + length
                overflowed |= bool(mask & _OVERFLOW)
                if mask & _OPEN:
                    name = os.fsdecode(data[at - length : at].rstrip(b"\0"))
                    opened.add(_join(self._folders[number], name))

    def close(self) -> None:
        os.close(self._handle)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"inotify: {os.strerror(ctypes.get_errno())}")
    return result


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}".strip("/")


def _stamp(root: Path, path: str) -> tuple[int, ...] | None:
    try:
        found = os.lstat(os.path.join(root, path))
    except OSError:  # gone, or out of reach
        return None
    return found.st_ino, found.st_ctime_ns, found.st_nlink, found.st_size
