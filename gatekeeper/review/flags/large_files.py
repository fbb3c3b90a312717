"""`large-file`: content that every clone will carry for ever."""

from __future__ import annotations

from collections.abc import Iterator

from gatekeeper.review.flags.changes import Change
from gatekeeper.review.flags.flag import Finding
from gatekeeper.review.flags.revision import Revision


def large_files(revision: Revision, limit: int) -> Iterator[Finding]:
    seen = set()
    for step in revision.steps:
        moved = {version.id for version in step.replaced}
        for change in step.changes:
            new = change.new
            if new.size <= limit or new.id in moved or new.id in seen or _is_small_edit(change, limit):
                continue
            seen.add(new.id)
            reason = f"The file has {new.size:,} bytes; flags.max_file_size is {limit:,}."
            yield Finding("large-file", change.path, None, reason, change.digest(), step.commit)


def _is_small_edit(change: Change, limit: int) -> bool:
    """A text file that was already large, such as a lock file, is not flagged for every edit."""
    if not change.new.is_text or all(old.size <= limit for old in (change.old, *change.merged)):
        return False
    return sum((len(line) + 1) * times for line, times in change.added.items()) <= limit
