"""Files in a folder that a confined program can write.

Links planted there are never followed, pipes are never waited for, and no depth of folders is too great.
"""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from io import BytesIO
from pathlib import Path, PurePath
from typing import IO, NamedTuple

DRAFT_PREFIX = ".gatekeeper-draft-"  # of the file that a killed `write_plain` leaves behind
STEP_SECONDS = 600  # for one step on such files: a walk, or a git command
_BY_HANDLE = sys.platform != "win32"
_NO_SURPRISES = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Entry(NamedTuple):
    path: str  # from the root, with forward slashes. It may be longer than the system can open
    stat: os.stat_result  # of a link itself
    closed: bool = False  # a folder that we may not look into

    @property
    def is_folder(self) -> bool:
        return _is_folder(self.stat)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.stat.st_mode)


def open_plain(root: Path, name: str | PurePath) -> IO[bytes] | None:
    """A regular file, for reading. None if it is missing, is anything else, or lies behind a link."""
    path = root / name
    if _first_link(root, PurePath(name)) or not os.path.isfile(path):
        return None
    return open(path, "rb", opener=lambda file, flags: os.open(file, flags | _NO_SURPRISES))


def read_plain(root: Path, name: str | PurePath, limit: int = 10_000_000) -> bytes | None:
    if (file := open_plain(root, name)) is None:
        return None
    with file:
        return file.read(limit)


def write_plain(root: Path, name: str | PurePath, data: bytes | IO[bytes], mode: int = 0o644) -> None:
    """Put a regular file at `name` in one step, replacing whatever is in the way."""
    path = root / name
    unlink_links(root, PurePath(name))
    for parent in reversed(PurePath(name).parents[:-1]):
        if (root / parent).exists() and not (root / parent).is_dir():
            (root / parent).unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        remove_tree(path)
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=DRAFT_PREFIX)
    with open(handle, "wb") as file:
        shutil.copyfileobj(BytesIO(data) if isinstance(data, bytes) else data, file)
    os.chmod(draft, mode)
    os.replace(draft, path)


def move_out(root: Path, name: str, target: Path) -> None:
    """Move a file or folder, even one that is closed or lies in a read-only folder."""
    source = root / name
    if link := _first_link(root, PurePath(name).parent):
        raise OSError(errno.ELOOP, "A link has taken the place of this folder", str(link))
    for place in (source.parent, source):
        if _is_folder(found := place.lstat()):
            place.chmod(found.st_mode | stat.S_IRWXU)
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def unlink_links(root: Path, name: PurePath) -> None:
    if link := _first_link(root, name):
        link.unlink(missing_ok=True)


def walk(
    root: Path, skip: Callable[[str], bool] = lambda _: False, seconds: float = STEP_SECONDS
) -> Iterator[Entry]:
    """All that is below `root`, each folder before its contents. Paths that `skip` picks are left out whole.

    It changes nothing, and yields nothing unless `root` is a folder. PermissionError if `root` is closed,
    and TimeoutError after `seconds`.
    """
    deadline = time.monotonic() + seconds
    if root.is_symlink() or not root.is_dir():
        return
    with closing(_Cursor(root.parent)) as cursor:
        cursor.enter(root.name)
        prefix, pending = "", [cursor.names()]
        while pending[-1] or len(pending) > 1:
            if not pending[-1]:
                pending.pop()
                prefix = prefix[: -len(cursor.leave()) - 1]
                continue
            name = pending[-1].pop()
            if time.monotonic() >= deadline:
                raise TimeoutError(errno.ETIMEDOUT, "It holds too many files to look through", str(root))
            if skip(prefix + name) or (found := cursor.stat(name)) is None:
                continue
            entry = Entry(prefix + name, found)
            if entry.is_folder:
                try:
                    cursor.enter(name)
                except PermissionError:
                    entry = entry._replace(closed=True)
                except (FileNotFoundError, NotADirectoryError):  # it went meanwhile
                    continue
                else:
                    prefix = entry.path + "/"
                    pending.append(cursor.names())
            yield entry


def remove_tree(path: Path) -> None:
    """Remove a file or folder if it exists, with its read-only and closed parts."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with closing(_Cursor(path.parent)) as cursor:
        pending = [[path.name]]
        while pending[-1] or len(pending) > 1:
            if not pending[-1]:
                pending.pop()
                cursor.remove(cursor.leave(), os.rmdir)
                continue
            name = pending[-1].pop()
            if (found := cursor.stat(name)) is None:
                continue
            if _is_folder(found):
                cursor.allow(name, found, stat.S_IRWXU)
                cursor.enter(name)
                pending.append(cursor.names())
            else:
                if not _BY_HANDLE:  # Windows will not delete a read-only file
                    cursor.allow(name, found, stat.S_IWUSR)
                cursor.remove(name, os.unlink)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that goes whatever a program leaves in it."""
    folder = Path(tempfile.mkdtemp(prefix="gatekeeper-")).resolve()
    try:
        yield folder
    finally:
        remove_tree(folder)


class _Cursor:
    """A place in a tree. It holds one handle and passes single names, so depth meets none of the limits."""

    def __init__(self, start: Path) -> None:
        self._start = start
        self._handle = os.open(start, os.O_RDONLY) if _BY_HANDLE else None
        self._way: list[tuple[str, os.stat_result]] = []  # each folder entered, with the one that it is in

    def names(self) -> list[str]:
        return sorted(os.listdir(self._at("") if self._handle is None else self._handle), reverse=True)

    def stat(self, name: str) -> os.stat_result | None:
        try:
            return os.lstat(self._at(name), dir_fd=self._handle)
        except FileNotFoundError:
            return None

    def allow(self, name: str, found: os.stat_result, bits: int) -> None:
        if found.st_mode & bits != bits:
            os.chmod(self._at(name), stat.S_IMODE(found.st_mode) | bits, dir_fd=self._handle)

    def remove(self, name: str, remover: Callable[..., None]) -> None:
        with suppress(FileNotFoundError):
            remover(self._at(name), dir_fd=self._handle)

    def enter(self, name: str) -> None:
        here = os.stat(self._at("."), dir_fd=self._handle)
        self._move(name)
        self._way.append((name, here))

    def leave(self) -> str:
        name, outer = self._way.pop()
        self._move("..")
        if not os.path.samestat(outer, os.stat(self._at("."), dir_fd=self._handle)):
            raise OSError(errno.EBUSY, "A folder in it was moved while it was read", str(self._start))
        return name

    def close(self) -> None:
        if self._handle is not None:
            os.close(self._handle)

    def _move(self, name: str) -> None:
        if self._handle is None:
            return
        handle = os.open(name, os.O_RDONLY | os.O_DIRECTORY | _NO_SURPRISES, dir_fd=self._handle)
        try:
            os.stat(".", dir_fd=handle)  # a folder that can be listed but not searched has no way back
        except OSError:
            os.close(handle)
            raise
        os.close(self._handle)
        self._handle = handle

    def _at(self, name: str) -> str:
        return name if _BY_HANDLE else os.path.join(self._start, *(step for step, _ in self._way), name)


def _is_folder(found: os.stat_result) -> bool:
    is_junction = getattr(found, "st_reparse_tag", 0) == getattr(stat, "IO_REPARSE_TAG_MOUNT_POINT", None)
    return stat.S_ISDIR(found.st_mode) and not is_junction


def _first_link(root: Path, name: PurePath) -> Path | None:
    path = root
    for part in name.parts:
        path /= part
        if os.path.islink(path):
            return path
    return None
