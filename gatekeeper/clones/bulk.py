"""New files that are too large to save with a run's unfinished work, so that the rest of it can be."""

from __future__ import annotations

import os

from gatekeeper.clones.shielded import ShieldedGit
from gatekeeper.clones.snapshots import is_under
from gatekeeper.clones.ticket_clone import TicketClone
from gatekeeper.clones.unsaved_files import named
from gatekeeper.core.formats import size

_MOST_SAVED = 50_000_000  # of new files, once there are too many


def leave_out_bulk(clone: TicketClone, git: ShieldedGit) -> list[str]:
    if bulk := find_bulk(clone, git):
        clone.warn(
            f"These new files take {size(sum(bulk.values()))}, so they are not in the saved work, "
            f"and stay in {clone.path}: {named(list(bulk))}."
        )
    return list(bulk)


def find_bulk(clone: TicketClone, git: ShieldedGit) -> dict[str, int]:
    """None, unless together they pass `sandbox.max_disk` or `limits.pack_size`. Then the largest, with their sizes."""
    config, kept_out = clone.gate.config, clone.kept_out
    most = min(filter(None, (config.sandbox.max_disk, config.limits.pack_size)))
    new = git.whole_listing("ls-files", "-z", "--others", "--exclude-standard", env={})
    files = (path for path in new if not path.endswith("/") and not is_under(path, kept_out))
    sizes = {
        path: (clone.path / path).lstat().st_size for path in files if os.path.lexists(clone.path / path)
    }
    if sum(sizes.values()) <= most:
        return {}
    room, bulk = min(most // 2, _MOST_SAVED), []
    for path in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[path]
        if room < 0:
            bulk.append(path)
    return {path: sizes[path] for path in reversed(bulk)}
