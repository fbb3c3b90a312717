"""How much of the disk tickets hold, and which of them is at fault when it is full."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gatekeeper.core.layout import Layout
from gatekeeper.core.text import one_line
from gatekeeper.policy.names import parse_id, shell_word
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.untrusted import Entry, walk
from gatekeeper.store.reserve import LOW_BYTES, free_bytes


@dataclass
class Usage:
    ticket: str
    path: Path  # its clone, or the folder of its agents' homes if that is the larger
    bytes: int = 0  # of both. Too few if time ran out

    def __str__(self) -> str:
        return (
            f"{self.ticket} holds the most, {self.bytes / 1e6:,.0f} MB, mainly in {one_line(str(self.path))}."
        )


def size_of(folder: Path, seconds: float = 10) -> int:
    """An estimate: what cannot be read, or not in time, is left out."""
    total = 0
    with suppress(OSError):
        for entry in walk(folder, seconds=seconds):
            total += _on_disk(entry)
    return total


def largest_clone(layout: Layout, seconds: float = 5) -> Usage | None:
    """Tickets are measured by turns, so that one with countless files cannot use up the others' time."""
    clones, deadline = Path(layout.clones), time.monotonic() + seconds
    folders = [
        path
        for path in (*clones.glob("T-*"), *clones.glob(".tickets/T-*"), *clones.glob(".kept/T-*"))
        if parse_id(path.name, "T", bare=False)
    ]
    sizes, pending = dict.fromkeys(folders, 0), folders
    for _ in range(2):  # the second turn gives the time that is left to those that needed more
        unfinished = []
        for done, folder in enumerate(pending):
            share = (deadline - time.monotonic()) / (len(pending) - done)
            started = time.monotonic()
            sizes[folder] = max(sizes[folder], size_of(folder, share))
            if time.monotonic() - started >= share:
                unfinished.append(folder)
        pending = unfinished
    usages: dict[str, Usage] = {}
    for folder in sorted(folders, key=sizes.__getitem__, reverse=True):
        usages.setdefault(folder.name, Usage(folder.name, folder)).bytes += sizes[folder]
    return max(usages.values(), key=lambda usage: usage.bytes, default=None)


def full_disk(layout: Layout) -> GateError | None:
    """What to tell the user, if the disk is full."""
    if (free := free_bytes(layout)) >= LOW_BYTES:
        return None
    reason = f"The gate's disk is full: {free / 1e6:.1f} MB is free."
    if largest := largest_clone(layout):
        listing = f"du -ah {shell_word(str(largest.path))} | sort -h | tail"
        step = f"Delete what nobody needs of the largest files: {listing}"
        return GateError("disk-full", f"{reason} Of the tickets, {largest}", step)
    return GateError("disk-full", reason, "Free space on it.")


def _on_disk(entry: Entry) -> int:
    """A file with holes takes less than its length."""
    if entry.is_folder:
        return 0
    return min(entry.stat.st_size, getattr(entry.stat, "st_blocks", entry.stat.st_size) * 512)
