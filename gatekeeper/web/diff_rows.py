"""A file's diff as rows to draw, unified or side by side."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile, zip_longest

from markupsafe import Markup

from gatekeeper.core.text import printable
from gatekeeper.repo.diffs import FileDiff, Hunk, Line
from gatekeeper.web.highlight import Piece, as_html, color_lines, lexer_for

_KINDS = {"+": "add", "-": "del", " ": "same", "\\": "meta"}
_WORDS = re.compile(r"[A-Za-z0-9_]+|.")
_INVISIBLE = {code: f"\\u{code:04x}" for code in (0x200B, 0x2028, 0x2029, 0x2060, 0xFEFF)}


@dataclass
class Row:
    kind: str
    old: int | None
    new: int | None
    pieces: list[Piece]

    @property
    def html(self) -> str:
        return as_html(self.pieces)


Pair = tuple[Row | None, Row | None]


def hunk_rows(file: FileDiff, hunk: Hunk, *, colored: bool) -> list[Row]:
    lexer = lexer_for(file.path) if colored else None
    pieces: dict[int, list[Piece]] = {}
    # Each side is lexed apart: interleaved, they are not a program.
    for origins in ("- ", "+ ") if any(line.origin == "-" for line in hunk.lines) else ("+ ",):
        side = {index: _visible(line) for index, line in enumerate(hunk.lines) if line.origin in origins}
        pieces.update(zip(side, color_lines(list(side.values()), lexer), strict=True))
    rows = [
        Row(_KINDS[line.origin], line.old, line.new, pieces.get(index, [("", line.text)]))
        for index, line in enumerate(hunk.lines)
    ]
    for line, row in zip(hunk.lines, rows, strict=True):
        if line.text.endswith("\r"):
            row.pieces = [*row.pieces, ("c", "␍")]
    for before, after in side_by_side(rows):
        if before and after and before is not after:
            _mark_difference(before, after)
    return rows


def side_by_side(rows: list[Row]) -> Iterator[Pair]:
    for unchanged, group in groupby(rows, lambda row: row.kind == "same"):
        block = list(group)
        if unchanged:
            yield from zip(block, block, strict=True)
        else:
            added = next((index for index, row in enumerate(block) if row.kind == "add"), len(block))
            yield from zip_longest(block[:added], block[added:])


def cells(left: Row | None, right: Row | None, split: bool) -> Markup:
    """Not in the template, whose macros are slow over thousands of rows."""
    old, new = _number(left, left.old if left else None), _number(right, right.new if right else None)
    return Markup(f"{old}{_code(left) if split else ''}{new}{_code(right)}")


def _number(row: Row | None, number: int | None) -> str:
    if row and number:
        side = "" if row.new else ' data-side="old"'
        return f'<td class="no {row.kind}" data-line="{row.new or row.old}"{side}>{number}</td>'
    return f'<td class="no {row.kind if row else "gap"}"></td>'


def _code(row: Row | None) -> str:
    return f'<td class="code {row.kind}">{row.html}</td>' if row else '<td class="gap"></td>'


def _visible(line: Line) -> str:
    """Characters that could make code read differently from how it runs are spelled out."""
    if line.text.isprintable():
        return line.text
    return printable(line.text.removesuffix("\r")).translate(_INVISIBLE)


def _mark_difference(before: Row, after: Row) -> None:
    """Marks what lies between the words that two versions of a line begin and end with."""
    if "meta" in (before.kind, after.kind):
        return
    old, new = (_WORDS.findall("".join(text for _, text in row.pieces)) for row in (before, after))
    head = _shared_start(old, new)
    tail = _shared_start(old[len(head) :][::-1], new[len(head) :][::-1])
    start, kept = len("".join(head)), len("".join(tail))
    if len("".join([*head, *tail]).strip()) * 3 < len("".join(new).strip()):
        return  # a different line, not an edited one
    for row, words in ((before, old), (after, new)):
        row.pieces = list(_marked(row.pieces, start, len("".join(words)) - kept))


def _shared_start(one: list[str], other: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]


def _marked(pieces: list[Piece], start: int, end: int) -> Iterator[Piece]:
    for name, text in pieces:
        first, last = max(start, 0), max(end, 0)
        parts = (name, text[:first]), (f"{name} changed", text[first:last]), (name, text[last:])
        yield from (part for part in parts if part[1])
        start, end = start - len(text), end - len(text)
