"""Where caches are kept. Only a job that runs a landed tree adds an edition, and no edition ever changes."""

from __future__ import annotations

import filecmp
import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from gatekeeper.core.durability import sync_tree
from gatekeeper.core.layout import Layout
from gatekeeper.sandbox.untrusted import read_plain, remove_tree, walk, write_plain
from gatekeeper.store.gate import Gate

_CURRENT = "current"


class Original(NamedTuple):
    folder: Path
    stat: os.stat_result


Contents = dict[str, Original]  # by path, each folder before what is in it


@dataclass(frozen=True)
class Edition:
    folder: Path
    about: dict[str, Any]

    def part(self, name: str) -> Path:
        return self.folder / "parts" / name


class Shelf:
    """The newest edition of one cache, and older ones for as long as someone reads them."""

    def __init__(self, gate: Gate, name: str) -> None:
        self._gate = gate
        self.folder = caches_folder(gate.layout) / name

    @contextmanager
    def reading(self) -> Iterator[Edition | None]:
        if not (self.folder / _CURRENT).exists():
            yield None
            return
        with ExitStack() as held:
            with self._gate.lock("caches"):
                if edition := self._current():
                    held.enter_context(_holding(edition.folder))
            yield edition

    def publish(self, parts: Mapping[str, Contents], about: dict[str, Any]) -> None:
        """A file that is as in the last edition takes no more room."""
        new = Edition(self.folder / secrets.token_hex(8), about)
        with self.reading() as last, ExitStack() as held:
            with self._gate.lock("caches"):
                new.folder.mkdir(parents=True, mode=0o700)
                held.enter_context(_holding(new.folder))
            for name, contents in parts.items():
                new.part(name).mkdir(parents=True)
                copy_missing(contents, new.part(name), like=last.part(name) if last else None)
            write_plain(new.folder, "about.json", json.dumps(about).encode())
            sync_tree(str(new.folder))
            with self._gate.lock("caches"):
                write_plain(self.folder, _CURRENT, new.folder.name.encode())
        self.tidy()

    def tidy(self, *, keep_current: bool = True) -> bool:
        """Remove the editions that nobody needs. False if one had to stay for a reader."""
        with self._gate.lock("caches"):
            if not keep_current:
                (self.folder / _CURRENT).unlink(missing_ok=True)
            current = self._current()
            editions = [path for path in self.folder.glob("*") if path.is_dir()]
            old = [path for path in editions if not current or path != current.folder]
            unread = [path for path in old if not any(map(_is_held, path.glob("*.lock")))]
        with self._gate.lock("caches-removal"):  # which takes long, and no reader should wait for
            for folder in unread:
                remove_tree(folder)
        return unread == old

    def _current(self) -> Edition | None:
        if not (name := read_plain(self.folder, _CURRENT)):
            return None
        folder = self.folder / name.decode()
        try:
            return Edition(folder, json.loads((folder / "about.json").read_bytes()))
        except (FileNotFoundError, ValueError):  # cut short by a power loss
            return None


def caches_folder(layout: Layout) -> Path:
    return Path(layout.clones).resolve() / ".caches"


def contents_of(*layers: Path) -> Contents:
    """Files, links and folders, as if each layer lay on top of those before it. No link is followed."""
    found: Contents = {}
    for layer in layers:
        for entry in walk(layer):
            if entry.is_folder or entry.is_file or stat.S_ISLNK(entry.stat.st_mode):
                found[entry.path] = Original(layer, entry.stat)
    shown, folders = {}, {""}
    for path, original in found.items():
        if path.rpartition("/")[0] in folders:
            shown[path] = original
            if stat.S_ISDIR(original.stat.st_mode):
                folders.add(path)
    return shown


def copy_missing(contents: Contents, target: Path, like: Path | None = None) -> None:
    """With their times, which build tools go by. A file that `like` has too is linked to that one."""
    for path, (folder, found) in contents.items():
        source, copy = f"{folder}/{path}", f"{target}/{path}"
        if stat.S_ISDIR(found.st_mode):
            if os.path.islink(copy) or os.path.isfile(copy):
                os.unlink(copy)
            os.makedirs(copy, exist_ok=True)
        elif os.path.lexists(copy):
            continue
        elif like and _is_same(source, found, f"{like}/{path}"):
            os.link(f"{like}/{path}", copy)
        else:
            shutil.copy2(source, copy, follow_symlinks=False)


def is_own_folder(root: Path, name: str) -> bool:
    """Whether a real folder is there, with no link on the way. `root` has none in its own path."""
    return os.path.realpath(root / name) == str(root / name) and os.path.isdir(root / name)


def clear_way(root: Path, name: str) -> Path:
    """Afterwards nothing is there, and real folders lead to it."""
    write_plain(root, name, b"")
    (root / name).unlink()
    return root / name


def _is_same(source: str, found: os.stat_result, other: str) -> bool:
    try:
        there = os.lstat(other)
    except (FileNotFoundError, NotADirectoryError):
        return False
    alike = (there.st_mode, there.st_mtime_ns) == (found.st_mode, found.st_mtime_ns)
    return alike and stat.S_ISREG(found.st_mode) and filecmp.cmp(source, other, shallow=False)


@contextmanager
def _holding(edition: Path) -> Iterator[None]:
    """Each reader has a lock of its own, which is freed if it dies."""
    file = edition / f"{secrets.token_hex(8)}.lock"
    try:
        with FileLock(file):
            yield
    finally:
        file.unlink(missing_ok=True)


def _is_held(file: Path) -> bool:
    try:
        with FileLock(file, blocking=False):
            return False
    except Timeout:
        return True
