"""What a comment is about: a whole file, a line of the revision, or a line that the change removes."""

from __future__ import annotations

from typing import NamedTuple

from gatekeeper.core.text import one_line, storable
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.repo.diffs import FileDiff, Line, diff_revision, diff_since
from gatekeeper.repo.lfs import file_content
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import Revision, get_revision

NEW, OLD = "new", "old"


class Place(NamedTuple):
    path: str
    line: int | None = None
    side: str = NEW
    since: int | None = None  # the revision that the diff on screen began at


def checked_place(gate: Gate, revision: Revision, place: Place) -> Place:
    """A line that only the old side has is taken as that side's."""
    path, line = place.path.removeprefix("./"), place.line
    place = place._replace(path=storable(path))
    if place.side == NEW and _has(gate, revision.sha, path, line):
        return Place(place.path, line)
    if line is None:
        if _file(gate, revision, place):
            return Place(place.path)
    elif place.side == NEW and any(one.new == line for one in _lines(gate, revision, place)):
        return Place(place.path, line)  # of a submodule, or of a file whose name is not UTF-8
    elif removed_line(gate, revision, place, 0):
        return place._replace(side=OLD)
    elif place.side == NEW and _has(gate, revision.base, path, line):
        return Place(place.path, line)
    name, what = f"T-{revision.ticket}", "file" if line is None else f"line {line} in"
    reason = f"Revision {revision.number} of {name} has no {what} {one_line(path)}."
    raise GateError("no-line", reason, Command("diff", name))


def removed_line(gate: Gate, revision: Revision, place: Place, context: int) -> list[tuple[bool, Line]]:
    """That line and its neighbours in the diff, each with whether it is the one. Empty if it is not removed."""
    file = _file(gate, revision, place)
    for hunk in file.hunks if file else []:
        for index, line in enumerate(hunk.lines):
            if (line.origin, line.old) == ("-", place.line):
                return [
                    (one is line, one) for one in hunk.lines[max(0, index - context) : index + context + 1]
                ]
    return []


def _has(gate: Gate, commit: str, path: str, line: int | None) -> bool:
    if (content := file_content(gate.git, commit, path)) is None:
        return False
    return line is None or 1 <= line <= content.count(b"\n") + (not content.endswith(b"\n"))


def _lines(gate: Gate, revision: Revision, place: Place) -> list[Line]:
    file = _file(gate, revision, place)
    return [line for hunk in file.hunks for line in hunk.lines] if file else []


def _file(gate: Gate, revision: Revision, place: Place) -> FileDiff | None:
    since = get_revision(gate, revision.ticket, place.since) if place.since else None
    files = diff_since(gate, since, revision) if since else diff_revision(gate, revision)
    return next((file for file in files if file.path == place.path), None)
