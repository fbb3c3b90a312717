"""`large-file`: content that every clone will carry for ever, or a Git LFS pointer that nothing replaces."""

from __future__ import annotations

from collections.abc import Iterator

from gatekeeper.flags.changes import Change
from gatekeeper.flags.changeset import Changeset
from gatekeeper.flags.flag import Finding
from gatekeeper.repo.filters import LFS, filtered_paths


def large_files(changeset: Changeset, limit: int) -> Iterator[Finding]:
    seen = set()
    for step in changeset.steps:
        moved = {version.id for version in step.replaced}
        pointers = [change.path for change in step.changes if change.new.is_pointer]
        filters = filtered_paths(changeset.git, step.commit or changeset.commit, pointers) if pointers else {}
        for change in step.changes:
            new = change.new
            if new.is_pointer and filters.get(change.path) == LFS:
                continue
            if new.is_pointer:
                reason = "The file is a Git LFS pointer with no filter=lfs rule, so a checkout gets only the pointer."
            elif new.id in moved or new.id in seen:
                continue
            elif new.size > limit and not _is_small_edit(change, limit):
                reason = f"The file has {new.size:,} bytes; flags.max_file_size is {limit:,}."
            else:
                continue
            seen.add(new.id)
            yield Finding("large-file", change.path, None, reason, change.digest(), step.commit)


def _is_small_edit(change: Change, limit: int) -> bool:
    """A text file that was already large, such as a lock file, is not flagged for every edit."""
    if not change.new.is_text or all(old.size <= limit for old in (change.old, *change.merged)):
        return False
    if change.new.size - max(old.size for old in (change.old, *change.merged)) > limit:  # NULs are in no line
        return False
    return sum((len(line) + 1) * times for line, times in change.added.items()) <= limit
