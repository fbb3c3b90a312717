"""Files in a folder that a confined program can write. Links planted there are never followed."""

from __future__ import annotations

import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path, PurePath

DRAFT_PREFIX = ".gatekeeper-draft-"  # of the file that a killed `write_plain` leaves behind


def read_plain(root: Path, name: str | PurePath, limit: int = 10_000_000) -> bytes | None:
    """A regular file's bytes. None if it is missing, is anything else, or lies behind a link."""
    path = root / name
    if _first_link(root, PurePath(name)) or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read(limit)


def write_plain(root: Path, name: str | PurePath, data: bytes, mode: int = 0o644) -> None:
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
        file.write(data)
    os.chmod(draft, mode)
    os.replace(draft, path)


def unlink_links(root: Path, name: PurePath) -> None:
    if link := _first_link(root, name):
        link.unlink(missing_ok=True)


def remove_tree(path: Path) -> None:
    """Remove a file or folder if it exists, read-only parts too, such as Go's module cache."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for parent, folders, files in os.walk(path):
            for name in folders + files if sys.platform == "win32" else folders:
                if not os.path.islink(child := os.path.join(parent, name)):
                    os.chmod(child, stat.S_IRWXU)
        shutil.rmtree(path)


def _first_link(root: Path, name: PurePath) -> Path | None:
    path = root
    for part in name.parts:
        path /= part
        if os.path.islink(path):
            return path
    return None
