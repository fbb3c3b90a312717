"""File times that tell a build tool the truth about a cache that was made from another tree.

Cargo and make build again what is newer than their output. So a file gets the time that it had when the cache was
made if it is the same, and a later one if it is not. An older time on a changed file would be a false pass.
"""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from gatekeeper.checks.inputs import CheckInput
from gatekeeper.checks.seal import stamp_of
from gatekeeper.core.lean import sha256
from gatekeeper.core.text import to_git
from gatekeeper.sandbox.reads import folders_of
from gatekeeper.sandbox.untrusted import remove_tree, write_plain

Times = dict[str, tuple[str, int]]  # each path's state and time
_LINK_MODE = "120000 "


def states_of(check_input: CheckInput, leave: Collection[str]) -> dict[str, str]:
    """A folder's state is the names in it: its time is all that tells of a deleted file."""
    paths = check_input.files | {place for place in check_input.copied if place not in leave}
    names = defaultdict(list)
    for path in sorted({*paths, *folders_of(paths)}):
        names[path.rpartition("/")[0]].append(path)
    folders = {folder: sha256(to_git("\0".join(inside))) for folder, inside in names.items()}
    return {path: check_input.inputs[path] for path in paths} | folders


def changed_link(states: Mapping[str, str], cached: Times) -> str | None:
    """Tools go by the time of what a link leads to, so they would not see that it now leads to another old file."""
    links = (path for path, state in states.items() if state.startswith(_LINK_MODE))
    return next((path for path in links if cached.get(path, ("", 0))[0] != states[path]), None)


def read_times(tree: Path, states: Mapping[str, str]) -> Times:
    return {path: (state, os.lstat(f"{tree}/{path}").st_mtime_ns) for path, state in states.items()}


def set_times(tree: Path, states: Mapping[str, str], cached: Times, cached_at: int) -> bool:
    """Returns whether any time changed."""
    changed, later = False, max(time.time_ns(), cached_at + 1)
    for path, (state, now) in read_times(tree, states).items():
        old_state, then = cached.get(path, ("", 0))
        wanted = then if state == old_state else now if now > cached_at else later
        if wanted != now:
            place = f"{tree}/{path}"
            os.utime(place, ns=(wanted, wanted), follow_symlinks=not os.path.islink(place))
            changed = True
    return changed


def note_stamps(tree: Path, files: Collection[str], record: Path) -> None:
    """Git tells an edited file by a recent time, or else only to the second. That is not enough for these."""
    stamps = {path: stamp_of(os.lstat(f"{tree}/{path}")) for path in files}
    write_plain(record.parent, record.name, json.dumps(stamps).encode())


def remove_edited(tree: Path, files: Collection[str], record: Path) -> None:
    """So that git writes them again. No link may lead to `files`."""
    try:
        stamps = json.loads(record.read_bytes())
    except FileNotFoundError:
        return
    except ValueError:  # cut short by a power loss
        stamps = dict.fromkeys(files, "")
    for path in stamps.keys() & files:
        if os.path.lexists(place := f"{tree}/{path}") and stamp_of(os.lstat(place)) != stamps[path]:
            remove_tree(Path(place))
    record.unlink()
