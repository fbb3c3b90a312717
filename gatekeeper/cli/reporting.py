"""Showing a long sequence as it goes: a spinner for the present step, and a line for each result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from gatekeeper.cli import output


class TerminalReport:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._spinner = ExitStack()
        self._update: Callable[[str], None] | None = None

    def __call__(self, message: str, *, fleeting: bool = False) -> None:
        if fleeting:
            self._update = self._update or self._spinner.enter_context(output.progress(message))
            self._update(message)
        elif not self._quiet:
            self.pause()
            output.say(message)

    def pause(self) -> None:
        """Clears the spinner, so that the caller can print. The next fleeting message brings it back."""
        self._spinner.close()
        self._update = None


@contextmanager
def reporting(title: str, *, quiet: bool = False) -> Iterator[TerminalReport]:
    """`quiet` keeps standard output free for JSON."""
    report = TerminalReport(quiet)
    try:
        report(title, fleeting=True)
        yield report
    finally:
        report.pause()
