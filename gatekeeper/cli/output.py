"""All terminal output. Text is never read as markup, and control characters never reach the terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, TextIO

from gatekeeper.core.progress import Kind, Progress
from gatekeeper.core.text import printable
from gatekeeper.core.view import plain
from gatekeeper.policy.problem import Advice, Problem

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status

Span = str | tuple[str, str]  # plain text, or (text, rich style)
GATE_OPTION: ContextVar[str | None] = ContextVar("gate", default=None)


def wants_color(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")


def styled(*spans: Span, color: bool) -> str:
    """The spans as one safe string. rich is loaded only when there is color to show."""
    pairs = [_aimed(span, "") if isinstance(span, str) else _aimed(*span) for span in spans]
    return "".join(
        _paint(printable(text), style) if color and style else printable(text) for text, style in pairs
    )


def _aimed(text: str, style: str) -> tuple[str, str]:
    gate = GATE_OPTION.get()
    return text.aimed_at(gate) if gate and isinstance(text, Advice) else text, style


def say(*spans: Span, err: bool = False, end: str = "\n") -> None:
    stream = sys.stderr if err else sys.stdout
    stream.write(styled(*spans, color=wants_color(stream)) + end)
    stream.flush()


def done(*spans: Span) -> None:
    say(("✓ ", "green"), *spans)


def warn(*spans: Span) -> None:
    say(("warning: ", "yellow"), *spans, err=True)


def next_step(command: str, *, err: bool = False) -> None:
    say(("next: ", "dim"), (command, "bold cyan"), err=err)


def show_error(problem: Problem) -> None:
    say(("error", "bold red"), (f" [{problem.code}] ", "red"), problem.message, err=True)
    next_step(problem.next_step, err=True)


def print_json(value: object) -> None:
    sys.stdout.write(json.dumps(plain(value), indent=2, ensure_ascii=True) + "\n")
    sys.stdout.flush()


def table(rows: Sequence[Sequence[Span]], headings: Sequence[str] = (), indent: int = 0) -> None:
    """Aligned columns, one line for each row, so that pipes can read it."""
    from rich.cells import cell_len

    lines: list[Sequence[Span]] = [[(heading, "dim") for heading in headings]] if headings else []
    lines += rows
    sizes = [[cell_len(styled(cell, color=False)) for cell in line] for line in lines]
    widths = [max(column) for column in zip(*sizes, strict=True)]
    for line, used in zip(lines, sizes, strict=True):
        last = max((column for column, size in enumerate(used) if size), default=0)
        gaps = [" " * (width - size + 2) for width, size in zip(widths[:last], used, strict=False)] + [""]
        say(" " * indent, *(span for pair in zip(line, gaps, strict=False) for span in pair))


def page(lines: Iterable[Sequence[Span]]) -> None:
    """Through a pager on a terminal; otherwise straight out."""
    color = wants_color(sys.stdout)
    text = (styled(*line, color=color) + "\n" for line in lines)
    if not (sys.stdout.isatty() and sys.stdin.isatty()):
        sys.stdout.writelines(text)
        sys.stdout.flush()
        return
    import click

    os.environ.setdefault("LESS", "FRX")  # as git does: keep colors, and skip paging what fits
    click.echo_via_pager(text, color=color)


class TerminalProgress(Progress):
    """A spinner for the present step, on a terminal only, and a line for all that stays."""

    def __init__(self, quiet: bool) -> None:
        super().__init__(self._tell)
        self._quiet = quiet
        self._spinner: Status | None = None

    def pause(self) -> None:
        """Clears the spinner, so that the caller can print. The next step brings it back."""
        if self._spinner:
            self._spinner.stop()

    def _tell(self, kind: Kind, message: str) -> None:
        if kind == "warn" or (kind == "say" and not self._quiet):
            self.pause()
            (warn if kind == "warn" else say)(message)
        elif kind == "doing" and sys.stderr.isatty():
            from rich.text import Text

            self._spinner = self._spinner or console(err=True).status("")
            self._spinner.update(Text(printable(message)))
            self._spinner.start()


@contextmanager
def progress(title: str = "", *, quiet: bool = False) -> Iterator[TerminalProgress]:
    """`quiet` keeps standard output free for JSON. With no title, nothing is drawn before the first news."""
    shown = TerminalProgress(quiet)
    try:
        if title:
            shown.doing(title)
        yield shown
    finally:
        shown.pause()


def console(*, err: bool = False) -> Console:
    """For live displays. Give it only text that has been through `printable`."""
    from rich.console import Console

    return Console(stderr=err, markup=False, emoji=False, highlight=False)


def _paint(text: str, style: str) -> str:
    start, end = _escapes(style)
    return f"{start}{text}{end}" if text else ""


@cache
def _escapes(style: str) -> list[str]:
    from rich.style import Style

    return Style.parse(style).render("\0").split("\0")
