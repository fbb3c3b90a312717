"""Disk space that the gate holds back, so that commands can still open its database on a full disk."""

from __future__ import annotations

import os
import shutil

from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log

LOW_BYTES = 10_000_000  # with less than this free, the disk counts as full
_RESERVE = 1 << 20
_SHARE = 256 << 10  # for one command. Not all at once: what filled the disk may take it too


def free_bytes(layout: Layout) -> int:
    """On the fuller of the gate's disk and its clones'."""
    return min(_free(place) for place in (layout.repo, layout.clones) if os.path.isdir(place))


def tend_reserve(layout: Layout) -> None:
    """Give up a share when the disk is full, and fill up again when there is room."""
    if not os.path.isfile(layout.database):
        return
    path, free = os.path.join(layout.state, "reserve"), _free(layout.state)
    held = os.path.getsize(path) if os.path.isfile(path) else 0
    try:
        if held and free < _SHARE // 2:
            os.truncate(path, max(held - _SHARE, 0))
        elif held < _RESERVE and free > LOW_BYTES + _RESERVE:
            with open(path, "wb") as file:
                file.write(os.urandom(_RESERVE))  # zeros take no room on a disk that compresses
    except OSError as error:  # the command itself may still work
        Log(layout.log).warning("reserve.failed", cause=str(error))


def _free(path: str) -> int:
    return shutil.disk_usage(path).free
