"""Making a gate's files survive a loss of power.

Git can sync what it writes into a file, but never the folder that names the file. So a ref that has just moved
can move back, unless its folder is synced before anything relies on it.
"""

from __future__ import annotations

import errno
import os

# The method comes first, so that a gate with the second setting has both. On macOS git's default reaches only
# the drive's cache.
GIT_SYNC = {"core.fsyncMethod": "fsync", "core.fsync": "all"}


def sync(path: str) -> None:
    """A file's content, or a folder's list of names."""
    if os.name == "nt" and (os.path.isdir(path) or not os.access(path, os.W_OK)):
        return  # Windows syncs only what it can open for writing
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # which is how a file system says that it has nothing to sync with
            raise
    finally:
        os.close(descriptor)


def sync_tree(top: str) -> None:
    for folder, _, names in os.walk(top, topdown=False):
        for path in (os.path.join(folder, name) for name in names):
            if not os.path.islink(path):
                sync(path)
        sync(folder)


def sync_refs(git_dir: str, refs: list[str]) -> None:
    """Every folder on the way to these refs, since git may just have made it. The top one names packed-refs."""
    folders = {ref[:end] for ref in refs for end, char in enumerate(ref) if char == "/"}
    for folder in sorted({*folders, ""}, reverse=True):
        try:
            sync(os.path.join(git_dir, folder))
        except (FileNotFoundError, NotADirectoryError):  # it went with its last ref
            continue
