"""A turn in progress: where the thread that talks to the agent meets the caller."""

from __future__ import annotations

import threading
import time
from collections import deque
from dataclasses import replace
from itertools import groupby

from gatekeeper.agents.base import Answer
from gatekeeper.agents.events import End, Event, Notice, Text
from gatekeeper.agents.transcript import Transcript
from gatekeeper.agents.trimming import Trimmer

SILENCE_SECONDS = 300.0


class LiveTurn:
    def __init__(self) -> None:
        self.answers: deque[tuple[str, Answer]] = deque()
        self.aborted_at: float | None = None
        self.transcript = Transcript()
        self._ended = threading.Event()
        self._lock = threading.Lock()
        self._trimmer = Trimmer()
        self._pending: list[Event] = []
        self._heard_at = time.monotonic()
        self._silences = 0

    @property
    def aborting(self) -> bool:
        return self.aborted_at is not None

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def emit(self, *events: Event) -> None:
        """Whatever comes after the first `End` is too late, and is dropped."""
        with self._lock:
            for event in events:
                if self.ended:
                    return
                self._heard_at, self._silences = time.monotonic(), 0
                for trimmed in self._trimmer.trim(event):
                    self.transcript.add(trimmed)
                    self._pending.append(trimmed)
                if isinstance(event, End):
                    self._ended.set()

    def collect(self, seconds: float) -> list[Event]:
        """All that happens in the next `seconds`, or until the end."""
        self._ended.wait(seconds)
        with self._lock:
            events, self._pending = self._pending, []
            return _merge_deltas(events) or self._mention_silence()

    def _mention_silence(self) -> list[Event]:
        """Only the user's limits end a turn, but they should hear that nothing is happening."""
        silent = time.monotonic() - self._heard_at
        if self.transcript.open_asks or silent < SILENCE_SECONDS * 2**self._silences:
            return []
        self._silences += 1
        return [
            Notice("silent", f"The agent is running, but has said nothing for {silent / 60:.0f} minutes.")
        ]


def _merge_deltas(events: list[Event]) -> list[Event]:
    merged: list[Event] = []
    for part, group in groupby(events, _delta_part):
        run = list(group)
        first = run[0]
        if part is not None and isinstance(first, Text):
            run = [replace(first, text="".join(event.text for event in run if isinstance(event, Text)))]
        merged += run
    return merged


def _delta_part(event: Event) -> str | None:
    return event.part if isinstance(event, Text) and not event.replace else None
