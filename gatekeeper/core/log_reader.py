"""Reading and following the JSONL log."""

from __future__ import annotations

import json
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from gatekeeper.core.log import Log

Entry = dict[str, Any]
POLL_SECONDS = 0.2


def read_log(
    log: Log, wanted: Callable[[Entry], bool], last: int, *, follow: bool = False
) -> Iterator[Entry]:
    """The last matching entries, oldest first; with `follow`, then each new one, across rotations."""
    with ExitStack() as stack:
        files = [stack.enter_context(open(name, "rb")) for name in log.files()]
        yield from deque((entry for file in files for entry in _entries(file) if wanted(entry)), maxlen=last)
        current = files[-1] if files else None
        while follow:
            time.sleep(POLL_SECONDS)
            replaced = _replaced(log.path, current)  # asked first, so that the old file is read to its end
            if current:
                yield from filter(wanted, _entries(current))
            if replaced:
                stack.close()
                current = stack.enter_context(open(log.path, "rb"))


def _replaced(path: str, current: BinaryIO | None) -> bool:
    try:
        named = os.stat(path)
    except FileNotFoundError:  # rotated, and nothing has been logged since
        return False
    return current is None or not os.path.samestat(named, os.fstat(current.fileno()))


def _entries(file: BinaryIO) -> Iterator[Entry]:
    while line := file.readline():
        if not line.endswith(b"\n"):
            file.seek(-len(line), os.SEEK_CUR)  # still being written
            return
        try:
            entry = json.loads(line)
        except ValueError:
            entry = None
        damaged = {"time": "", "level": "warning", "event": "unreadable-line", "line": repr(line[:200])}
        yield entry if isinstance(entry, dict) else damaged
