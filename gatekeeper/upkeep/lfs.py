"""Git LFS content in a backup, and the part of it that `gc` frees."""

from __future__ import annotations

import time
from pathlib import Path

from gatekeeper.clones.sizes import size_of
from gatekeeper.core.progress import Progress
from gatekeeper.repo.lfs import ContentStore, pointers_in_history
from gatekeeper.sandbox.untrusted import remove_tree
from gatekeeper.store.gate import Gate

GRACE_SECONDS = 14 * 24 * 3600  # content arrives before the commit that names it


def copy_content(gate: Gate, draft: Path, progress: Progress) -> list[str]:
    """After the refs were read, so that none names content that came later. Returns the digests left out."""
    store, copy = ContentStore(gate.layout.repo), ContentStore(draft)
    if pointers := store.everything():
        progress.doing("Copying Git LFS content")
    damaged = [
        pointer.oid for pointer in pointers if not copy.copy_from(store, pointer) and store.has(pointer)
    ]
    for oid in damaged:
        progress.warn(f"The Git LFS content {store.path(oid)} does not match its digest, and was left out.")
    return damaged


def free_unused_content(gate: Gate, dry_run: bool) -> int:
    """Content that no ref or reflog names, and what killed transfers left. Returns the bytes."""
    store, limit = ContentStore(gate.layout.repo), time.time() - GRACE_SECONDS

    def is_old(path: Path) -> bool:
        found = path.lstat()
        return max(found.st_mtime, found.st_ctime) < limit  # a new hard link has an old mtime

    unused = [pointer for pointer in store.everything() if is_old(store.path(pointer.oid))]
    named = {one.oid for one in pointers_in_history(gate.git, [], [], "--all", "--reflog")} if unused else ()
    paths = [store.path(pointer.oid) for pointer in unused if pointer.oid not in named]
    freed = 0
    for path in filter(
        is_old, [*paths, *store.folder.glob("tmp/*")]
    ):  # again: a push may have come meanwhile
        freed += size_of(path) if path.is_dir() else path.stat().st_size
        if not dry_run:
            remove_tree(path)
    return freed
