"""What the review page shows of a change: which files are folded, drawn at once, in color, or only on demand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup

from gatekeeper.repo.diffs import FileDiff, Hunk, diff_revision, diff_since
from gatekeeper.repo.generated import generated_files
from gatekeeper.review.places import NEW, OLD
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, list_flags, list_signals
from gatekeeper.store.tickets import get_ticket
from gatekeeper.store.viewed_files import viewed_versions
from gatekeeper.web.diff_context import Stretch, stretches
from gatekeeper.web.diff_images import Picture, is_image, pictures
from gatekeeper.web.diff_rows import cells, hunk_rows, side_by_side
from gatekeeper.web.earlier_comments import Followed, follow_comments

# In lines, or in that many times 100 characters.
BIG_FILE = 1000
COLORED_AT_ONCE, DRAWN_AT_ONCE = 400, 6000
LONGEST_DRAWN = 30_000
AROUND_A_NOTE = 3


class Note(NamedTuple):
    kind: str
    who: str
    text: str
    at: tuple[str, int] | None = None  # the side and line; None is the whole file
    comment: Followed | None = None


@dataclass(frozen=True)
class ShownFile:
    repo: str
    index: int
    diff: FileDiff
    size: int
    notes: list[Note]
    generated: bool = False
    viewed: bool = False
    drawn: bool = True
    colored: bool = True
    unfolded: Sequence[range] = ()

    @property
    def big(self) -> bool:
        return self.size > BIG_FILE

    @property
    def too_long(self) -> bool:
        return self.size > LONGEST_DRAWN

    @property
    def image(self) -> bool:
        return is_image(self.diff)

    @property
    def folded(self) -> bool:
        """Only the reader folds a file of which more was said than that it is large."""
        noted = any((note.kind, note.who) != ("signal", "large-change") for note in self.notes)
        return self.viewed or ((self.big or self.generated) and not noted)

    @property
    def marks(self) -> list[tuple[str, str]]:
        """The kind and code of its flags and signals, which stay in sight when it is folded."""
        return list(dict.fromkeys((n.kind, n.who) for n in self.notes if n.kind in ("flag", "signal")))

    @property
    def loose_notes(self) -> list[Note]:
        """Those with no row to stand under."""
        drawn = self._drawn_lines(self.stretches) if self.notes else set()
        return [note for note in self.notes if note.at not in drawn]

    @cached_property
    def stretches(self) -> list[Stretch]:
        """A line of which something was said is shown, also far from any change."""
        if self.too_long or self.diff.binary:
            return []
        plain = list(stretches(self.repo, self.diff, ()))
        noted = [note.at[1] for note in self.notes if note.at and note.at[0] == NEW]
        hidden = [line for line in noted if any(line in stretch.hidden for stretch in plain)]
        wanted = [*self.unfolded, *(range(line - AROUND_A_NOTE, line + AROUND_A_NOTE + 1) for line in hidden)]
        return list(stretches(self.repo, self.diff, wanted)) if wanted else plain

    def pictures(self) -> Iterator[Picture]:
        return pictures(self.repo, self.diff)

    def rows(self, hunk: Hunk, split: bool) -> Iterator[tuple[int | None, Markup, list[Note]]]:
        """Each row's cells, with the line by which links know it and what was said of it."""
        rows, notes = hunk_rows(self.diff, hunk, colored=self.colored), self._notes_by_line
        for left, right in side_by_side(rows) if split else zip(rows, rows, strict=True):
            line = None if right is None else right.new if self.diff.new_size else right.old
            removed = notes.get((OLD, left.old), []) if left and left.old and not left.new else []
            yield line, cells(left, right, split), [*removed, *notes.get((NEW, line or 0), [])]

    @cached_property
    def _notes_by_line(self) -> dict[tuple[str, int] | None, list[Note]]:
        found = defaultdict(list)
        for note in self.notes:
            found[note.at].append(note)
        return found

    def _drawn_lines(self, shown: list[Stretch]) -> set[tuple[str, int | None]]:
        lines = [line for _, hunk in shown if hunk for line in hunk.lines]
        removed = {(OLD, line.old) for line in lines if not line.new}
        return removed | {(NEW, line.new if self.diff.new_size else line.old) for line in lines}


def shown_files(gate: Gate, revision: Revision, since: Revision | None) -> list[ShownFile]:
    repo, notes, viewed = (
        gate.layout.repo,
        _notes(gate, revision, since),
        viewed_versions(gate, revision.ticket),
    )
    tip = gate.git.read_ref(f"refs/heads/{get_ticket(gate, revision.ticket).branch}")
    sized, generated, files, used = (
        _sized_diff(repo, revision, since),
        _generated(repo, revision, since, tip),
        [],
        0,
    )
    paths = {diff.path for diff, _ in sized}
    for index, (diff, size) in enumerate(sized):
        left_behind = [note._replace(at=None) for note in notes[diff.old_path] if diff.old_path not in paths]
        said = [*left_behind, *notes[diff.path]]
        file = ShownFile(repo, index, diff, size, said, diff.path in generated, diff.version in viewed)
        drawn = not (file.big or file.folded or file.image) and used + size <= DRAWN_AT_ONCE
        used += size if drawn else 0
        files.append(replace(file, drawn=drawn, colored=drawn and (used <= COLORED_AT_ONCE or not size)))
    return files


def mere_signals(gate: Gate, revision: Revision) -> list[dict[str, Any]]:
    """One that blocks is shown as a flag."""
    return [one for one in list_signals(gate, revision) if one["code"] not in gate.config.flags.block]


@lru_cache(maxsize=32)  # every refresh of an open review asks
def file_numbers(repo: str, revision: Revision, since: Revision | None) -> dict[str, int]:
    return {diff.path: index for index, (diff, _) in enumerate(_sized_diff(repo, revision, since))}


@lru_cache(maxsize=2)  # each file is fetched by a request of its own as it comes into view
def _sized_diff(repo: str, revision: Revision, since: Revision | None) -> list[tuple[FileDiff, int]]:
    with Gate(repo) as gate:
        files = diff_since(gate, since, revision) if since else diff_revision(gate, revision)
    sized = ((diff, _size(diff)) for diff in files)
    return [(replace(diff, hunks=[]) if size > LONGEST_DRAWN else diff, size) for diff, size in sized]


@lru_cache(maxsize=32)
def _generated(repo: str, revision: Revision, since: Revision | None, tip: str | None) -> set[str]:
    return generated_files(repo, tip, file_numbers(repo, revision, since)) if tip else set()


def _size(diff: FileDiff) -> int:
    return sum(1 + len(line.text) // 100 for hunk in diff.hunks for line in hunk.lines)


def _notes(gate: Gate, revision: Revision, since: Revision | None) -> dict[str | None, list[Note]]:
    """Flags, signals, the reviewing agent's findings and people's comments, by file."""
    notes: dict[str | None, list[Note]] = defaultdict(list)
    for kind, found in (("flag", list_flags(gate, revision)), ("signal", mere_signals(gate, revision))):
        for each in found:
            notes[each["path"]].append(Note(kind, each["code"], each["reason"], _at(each["line"])))
    if opinion := agent_review_of(gate, revision):
        for one in opinion.findings:
            notes[one.path].append(Note(one.severity, f"agent:{opinion.agent}", one.message, _at(one.line)))
    for comment in follow_comments(gate, revision).values():
        review = comment.review
        if review.revision <= revision.number:
            at = _at(comment.traced.line) if comment.traced else _at(review.line, review.side)
            if review.side == OLD and review.since != (since and since.number):
                at = None  # each comparison has an old side of its own
            notes[review.path].append(Note("comment", review.actor, review.message, at, comment))
    return notes


def _at(line: int | None, side: str = NEW) -> tuple[str, int] | None:
    return (side, line) if line else None
