"""File changes that leave either the old state or the new one, whenever the process is killed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from gatekeeper.core.durability import sync
from gatekeeper.core.layout import Layout


def read_file(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write_file(path: str, content: bytes, *, executable: bool = False, private: bool = False) -> None:
    draft = f"{path}.new"
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600 if private else 0o666)
    with open(descriptor, "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(descriptor)  # after a power cut a renamed file can be empty, and an empty hook accepts all
    if executable:
        os.chmod(draft, 0o755)
    os.replace(draft, path)
    sync(os.path.dirname(os.path.abspath(path)))


def unused_name(path: str) -> str:
    """The path, or the first of path-2, path-3, ... that is free."""
    name, number = path, 1
    while os.path.lexists(name):
        number += 1
        name = f"{path}-{number}"
    return name


def set_aside(layout: Layout, path: str) -> str:
    """Move something to where git does not look. Repairs never delete."""
    folder = os.path.join(layout.state, "set-aside")
    os.makedirs(folder, exist_ok=True)
    place = unused_name(os.path.join(folder, os.path.basename(path).lstrip(".")))
    os.rename(path, place)
    return place


@contextmanager
def install_lock(layout: Layout) -> Iterator[None]:
    """One install or repair at a time. Unlike `Gate.lock`, it needs no database."""
    from filelock import FileLock

    os.makedirs(layout.locks, exist_ok=True)
    with FileLock(os.path.join(layout.locks, "install.lock")):
        yield
