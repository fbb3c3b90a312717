"""Of all the queued runs' processes one stays awake, and wakes the others when they are needed."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from gatekeeper.core.layout import Layout
from gatekeeper.jobs.nap import CAN_NAP, WATCH_VARIABLE, take_watch


def nap_file(layout: Layout, worker: str) -> Path:
    return _folder(layout) / worker


def wake(file: Path) -> None:
    with suppress(FileNotFoundError):  # it is awake already, or was called off
        os.truncate(file, 1)


class Watch:
    def __init__(self, layout: Layout) -> None:
        self._folder = _folder(layout)
        handed_on = os.environ.pop(WATCH_VARIABLE, None)
        self._lock = int(handed_on) if handed_on else None

    def nappers(self) -> list[Path]:
        """Their files, unless another process keeps the watch."""
        if not CAN_NAP or not self._folder.is_dir():
            return []
        if self._lock is None:
            self._lock = os.open(self._folder, os.O_RDONLY)
        return list(self._folder.iterdir()) if take_watch(self._lock) else []

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)


def _folder(layout: Layout) -> Path:
    return Path(layout.locks, "queue")
