"""What the review page shows of a change: which files are drawn at once, in color, or only on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from markupsafe import Markup

from gatekeeper.repo.diffs import FileDiff, Hunk, diff_revision, diff_since
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.reviews import list_reviews
from gatekeeper.store.revisions import Revision, list_flags
from gatekeeper.web.diff_rows import cells, hunk_rows, side_by_side

# In lines, or in that many times 100 characters.
BIG_FILE = 1000
COLORED_AT_ONCE, DRAWN_AT_ONCE = 400, 6000
LONGEST_DRAWN = 30_000


@dataclass(frozen=True)
class ShownFile:
    index: int
    diff: FileDiff
    size: int
    notes: dict[int, list[dict[str, Any]]]  # by line
    drawn: bool = True
    colored: bool = True

    @property
    def big(self) -> bool:
        return self.size > BIG_FILE

    @property
    def too_long(self) -> bool:
        return self.size > LONGEST_DRAWN

    def rows(self, hunk: Hunk, split: bool) -> Iterator[tuple[int | None, Markup]]:
        """Each row's cells, with the line by which comments and links know it."""
        rows = hunk_rows(self.diff, hunk, colored=self.colored)
        for left, right in side_by_side(rows) if split else zip(rows, rows, strict=True):
            line = None if right is None else right.new if self.diff.new_size else right.old
            yield line, cells(left, right, split)


def shown_files(gate: Gate, revision: Revision, since: Revision | None) -> list[ShownFile]:
    notes, files, used = _notes(gate, revision), [], 0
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


def _notes(gate: Gate, revision: Revision) -> dict[str | None, dict[int, list[dict[str, Any]]]]:
    """Flags, the reviewing agent's findings and people's comments, by file and line."""
    found = [
        (flag["path"], flag["line"], {"kind": "flag", "who": flag["code"], "text": flag["reason"]})
        for flag in list_flags(gate, revision)
    ]
    if opinion := agent_review_of(gate, revision):
        found += [
            (one.path, one.line, {"kind": one.severity, "who": f"agent:{opinion.agent}", "text": one.message})
            for one in opinion.findings
        ]
    found += [
        (one.path, one.line, {"kind": "comment", "who": one.actor, "text": one.message})
        for one in list_reviews(gate, revision.ticket)
        if one.revision == revision.number
    ]
    notes: dict[str | None, dict[int, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for path, line, note in found:
        if line:
            notes[path][line].append(note)
    return notes
