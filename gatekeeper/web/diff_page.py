"""What the review page shows of a change: which files are drawn at once, in color, or only on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from gatekeeper.repo.diffs import FileDiff, Hunk, diff_revision, diff_since
from gatekeeper.review.places import NEW, OLD
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import list_reviews
from gatekeeper.store.revisions import Revision, list_flags
from gatekeeper.web.diff_rows import cells, hunk_rows, side_by_side

# In lines, or in that many times 100 characters.
BIG_FILE = 1000
COLORED_AT_ONCE, DRAWN_AT_ONCE = 400, 6000
LONGEST_DRAWN = 30_000


class Note(NamedTuple):
    kind: str
    who: str
    text: str
    review: int | None = None
    removed: int | None = None  # the line, if it is on the old side


Notes = dict[tuple[str, int] | None, list[Note]]  # by side and line; None is the whole file


@dataclass(frozen=True)
class ShownFile:
    index: int
    diff: FileDiff
    size: int
    notes: Notes
    drawn: bool = True
    colored: bool = True

    @property
    def big(self) -> bool:
        return self.size > BIG_FILE

    @property
    def too_long(self) -> bool:
        return self.size > LONGEST_DRAWN

    def rows(self, hunk: Hunk, split: bool) -> Iterator[tuple[int | None, Markup, list[Note]]]:
        """Each row's cells, with the line by which links know it and what was said of it."""
        rows = hunk_rows(self.diff, hunk, colored=self.colored)
        for left, right in side_by_side(rows) if split else zip(rows, rows, strict=True):
            line = None if right is None else right.new if self.diff.new_size else right.old
            removed = self.notes.get((OLD, left.old), []) if left and left.old and not left.new else []
            yield line, cells(left, right, split), [*removed, *self.notes.get((NEW, line or 0), [])]


def shown_files(gate: Gate, revision: Revision, since: Revision | None) -> list[ShownFile]:
    notes, files, used = _notes(gate, revision, since), [], 0
    for index, (diff, size) in enumerate(_sized_diff(gate.layout.repo, revision, since)):
        drawn = size <= BIG_FILE and used + size <= DRAWN_AT_ONCE
        used += size if drawn else 0
        colored = drawn and used <= COLORED_AT_ONCE
        files.append(ShownFile(index, diff, size, notes.get(diff.path, {}), drawn, colored))
    return files


@lru_cache(maxsize=32)  # every refresh of an open review asks
def file_numbers(repo: str, revision: Revision, since: Revision | None) -> dict[str, int]:
    return {diff.path: index for index, (diff, _) in enumerate(_sized_diff(repo, revision, since))}


@lru_cache(maxsize=2)  # each file is fetched by a request of its own as it comes into view
def _sized_diff(repo: str, revision: Revision, since: Revision | None) -> list[tuple[FileDiff, int]]:
    with Gate(repo) as gate:
        files = diff_since(gate, since, revision) if since else diff_revision(gate, revision)
    sized = ((diff, _size(diff)) for diff in files)
    return [(replace(diff, hunks=[]) if size > LONGEST_DRAWN else diff, size) for diff, size in sized]


def _size(diff: FileDiff) -> int:
    return sum(1 + len(line.text) // 100 for hunk in diff.hunks for line in hunk.lines)


def _notes(gate: Gate, revision: Revision, since: Revision | None) -> dict[str | None, Notes]:
    """Flags, the reviewing agent's findings and people's comments, by file."""
    notes: dict[str | None, Notes] = defaultdict(lambda: defaultdict(list))
    for flag in list_flags(gate, revision):
        if flag["line"]:
            notes[flag["path"]][NEW, flag["line"]].append(Note("flag", flag["code"], flag["reason"]))
    if opinion := agent_review_of(gate, revision):
        for one in opinion.findings:
            if one.line:
                notes[one.path][NEW, one.line].append(
                    Note(one.severity, f"agent:{opinion.agent}", one.message)
                )
    for review in list_reviews(gate, revision.ticket):
        removed = review.line if review.side == OLD else None
        # Each comparison has an old side of its own.
        if review.revision == revision.number and (not removed or review.since == (since and since.number)):
            note = Note("comment", review.actor, review.message, review.id, removed)
            notes[review.path][(review.side, review.line) if review.line else None].append(note)
    return notes
