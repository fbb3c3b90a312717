"""Keeps what set-up made, and nothing that a check left or changed.

Code under test can write to its directory. Were that kept, one change could make the next one pass.
"""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Collection
from pathlib import Path

from gatekeeper.sandbox.reads import folders_of
from gatekeeper.sandbox.untrusted import remove_tree

Seal = dict[str, str]  # each path, with a stamp that no program can put back after a change
_FOLDER = "folder"
# Tools rewrite these as they run, and do without any file in them. Changed ones go, and set-up still holds.
_CACHES = re.compile(
    r"(?:^|/)(?:__pycache__|\.cache/(?:pip|uv|go-build|yarn|pnpm)|node_modules/\.(?:cache|vite)|\.npm"
    r"|go/telemetry|\.cargo/\.[^/]*|\.venv/\.lock|\.gitconfig)(?:/|$)"
)


def make_seal(root: Path, tracked: Collection[str], is_wanted: Callable[[str], bool]) -> Seal:
    """Stamp everything under `root` that is not tracked."""
    folders = folders_of(tracked)
    seal: Seal = {}

    def visit(path: str, entry: os.DirEntry[str]) -> bool:
        if path in tracked or not is_wanted(path) or (entry.name.startswith(".git") and _is_special(entry)):
            return False
        if path not in folders:
            seal[path] = _stamp(entry)
        return True

    _walk(root, visit)
    return seal


def restore(root: Path, tracked: Collection[str], seal: Seal) -> str | None:
    """Delete all but tracked files and intact sealed ones. Returns a sealed path that is lost, if any is."""
    folders = folders_of(tracked)
    intact = set()

    def visit(path: str, entry: os.DirEntry[str]) -> bool:
        if path in seal and seal[path] == _stamp(entry) and path not in tracked:
            intact.add(path)
        elif path not in (folders if entry.is_dir(follow_symlinks=False) else tracked) or _is_special(entry):
            remove_tree(Path(entry.path))
            return False
        return True

    _walk(root, visit)
    return next((path for path in seal if path not in intact and not is_cache(path)), None)


def stamp_of(found: os.stat_result) -> str:
    if stat.S_ISDIR(found.st_mode):
        return _FOLDER
    return f"{found.st_ctime_ns} {found.st_mtime_ns} {found.st_size}"


def is_cache(path: str) -> bool:
    return _CACHES.search(path) is not None


def _walk(root: Path, visit: Callable[[str, os.DirEntry[str]], bool]) -> None:
    """Enters each folder for which `visit` returns True. Links are not followed."""
    pending = [(str(root), "")]
    while pending:
        folder, prefix = pending.pop()
        if (mode := os.lstat(folder).st_mode) & stat.S_IRWXU != stat.S_IRWXU:
            os.chmod(folder, mode | stat.S_IRWXU)
        with os.scandir(folder) as listing:
            entries = list(listing)
        for entry in entries:
            if visit(prefix + entry.name, entry) and entry.is_dir(follow_symlinks=False):
                pending.append((entry.path, f"{prefix}{entry.name}/"))


def _is_special(entry: os.DirEntry[str]) -> bool:
    """Such as a pipe. Git would wait for ever on one named .gitattributes."""
    return not (entry.is_symlink() or entry.is_file() or entry.is_dir())


def _stamp(entry: os.DirEntry[str]) -> str:
    return _FOLDER if entry.is_dir(follow_symlinks=False) else stamp_of(entry.stat(follow_symlinks=False))
