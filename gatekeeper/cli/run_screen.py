"""Where a live run is drawn: finished lines, text that is still arriving, and a passing status below them."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Iterable, Sequence

from gatekeeper.cli import output
from gatekeeper.cli.output import Span
from gatekeeper.core.text import one_line

_GUTTER = "  │ "  # so that no agent's text can pass for gatekeeper's own
_NOTE_GUTTER = "  ┆ "
_SLICE = 16_000  # a megabyte of short lines, styled at once, would take a hundred
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Screen:
    def __init__(self, err: bool = False) -> None:
        self._err = err
        self._animated = output.wants_color(sys.stderr) and sys.stderr.isatty()
        self._in_line = False
        self._status = ""
        self.prompting = False  # a prompt is the last thing that was drawn

    def line(self, *spans: Span) -> None:
        self.settle()
        output.say(*spans, err=self._err)

    def lines(self, lines: Iterable[Sequence[Span]]) -> None:
        for line in lines:
            self.line(*line)

    def prompt(self, text: str) -> None:
        """The user's Enter ends this line, or else the next thing that is drawn."""
        self.settle()
        output.say((text, "bold"), err=self._err, end="")
        self._in_line = self.prompting = True

    def entered(self) -> None:
        self._in_line = self.prompting = False

    def stream(self, text: str, *, note: bool) -> None:
        if self.prompting:
            self.settle()
        self._show_status("")
        gutter, style = (_NOTE_GUTTER, "dim") if note else (_GUTTER, "")
        text = text.replace("\r\n", "\n")
        for start in range(0, len(text), _SLICE):
            self._write(text[start : start + _SLICE], gutter, style)

    def _write(self, text: str, gutter: str, style: str) -> None:
        spans: list[Span] = []
        for position, piece in enumerate(text.split("\n")):
            if position:
                spans += ["\n"] if self._in_line else [(gutter.rstrip(), "dim"), "\n"]
                self._in_line = False
            if piece:
                spans += [(piece, style)] if self._in_line else [(gutter, "dim"), (piece, style)]
                self._in_line = True
        output.say(*spans, err=self._err, end="")

    def settle(self) -> None:
        """Leave the cursor at the start of an empty line."""
        self._show_status("")
        if self._in_line:
            self._in_line = self.prompting = False
            output.say(err=self._err)

    def status(self, text: str) -> None:
        """Shown on a terminal only, until anything else is."""
        if self._animated and not self._in_line and text:
            from rich.cells import set_cell_size

            frame = _SPINNER[int(time.monotonic() * 10) % len(_SPINNER)]
            width = shutil.get_terminal_size().columns - 1
            self._show_status(set_cell_size(f"  {frame} {one_line(text)}", width).rstrip())

    def _show_status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            sys.stderr.write("\r\x1b[K" + output.styled((text, "dim"), color=True))
            sys.stderr.flush()
