"""The unchanged lines around a file's hunks, which a reader can unfold."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gatekeeper.repo.diffs import FileDiff, Hunk, Line, new_lines


class Stretch(NamedTuple):
    hidden: range  # the new side's lines that are left out before it
    hunk: Hunk | None  # None at the end of the file


def stretches(repo: str, diff: FileDiff, wanted: Sequence[range]) -> Iterator[Stretch]:
    """The file's hunks, widened and joined so that the wanted lines of the new side are among them."""
    following = 1
    for hunk in _widened(repo, diff, wanted) if wanted else diff.hunks:
        numbers = [line.new for line in hunk.lines if line.new] or [following]
        yield Stretch(range(following, numbers[0]), hunk)
        following = numbers[-1] + 1
    if rest := range(following, diff.new_length + 1):
        yield Stretch(rest, None)


def _widened(repo: str, diff: FileDiff, wanted: Sequence[range]) -> Iterator[Hunk]:
    asked = {number for lines in wanted for number in lines}
    whole = _whole(diff, new_lines(repo, diff))
    for shown, group in groupby(whole, lambda pair: pair[0] or pair[1].new in asked):
        if shown:
            lines = [line for _, line in group]
            old, new = [one.old for one in lines if one.old], [one.new for one in lines if one.new]
            yield Hunk(f"@@ -{min(old, default=0)},{len(old)} +{min(new, default=0)},{len(new)} @@", lines)


def _whole(diff: FileDiff, texts: list[str]) -> Iterator[tuple[bool, Line]]:
    """Every line of both sides, with whether a hunk has it."""
    old = new = 0  # the last of each side so far

    def unchanged(until: int) -> Iterator[tuple[bool, Line]]:
        return ((False, Line(" ", n + old - new, n, texts[n - 1])) for n in range(new + 1, until))

    for hunk in diff.hunks:
        yield from unchanged(next((line.new for line in hunk.lines if line.new), 0))
        for line in hunk.lines:
            old, new = line.old or old, line.new or new
            yield True, line
    yield from unchanged(len(texts) + 1)
