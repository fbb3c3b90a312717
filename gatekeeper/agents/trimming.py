"""Cuts a turn's events to a size fit to store, and says where it did."""

from __future__ import annotations

import json
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from gatekeeper.agents.events import Answered, Asked, End, Event, Notice, Step, Text, Tool, Waiting
from gatekeeper.core.redact import redact
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import reword

# In characters. Once a turn has used up its share, each further part or call still gets a little.
PART_LIMIT = 1_000_000
FIELD_LIMIT = 16_000
TURN_LIMIT = 3_000_000
LITTLE = 1_000
_TAIL = 4_000
_PROGRESS_SECONDS = 1.0


def clip(text: str, limit: int = FIELD_LIMIT) -> str:
    text = storable(text)
    if len(text) > limit:
        half = limit // 2
        text = text[:half] + _cut_mark(len(text) - 2 * half) + text[-half:]
    return text


def _cut_mark(count: int) -> str:
    return f"\n[{count:,} characters cut]\n"


@dataclass
class _Overflow:
    """The end of a part that grew too long. Conclusions come last, so it is worth keeping."""

    like: Text
    tail: str = ""
    count: int = 0

    def event(self) -> Text:
        mark = _cut_mark(cut) if (cut := self.count - len(self.tail)) else ""
        return replace(self.like, text=mark + storable(self.tail))


class Trimmer:
    def __init__(self) -> None:
        self._text_left = self._tools_left = TURN_LIMIT
        self._lengths: Counter[str] = Counter()
        self._overflows: dict[str, _Overflow] = {}
        self._progress: dict[str, tuple[Tool, float]] = {}

    def trim(self, event: Event) -> list[Event]:
        if isinstance(event, Text):
            return self._text(event)
        if isinstance(event, Tool):
            return self._tool(event)
        tails: list[Event] = []
        if isinstance(event, End) or event == Step():
            tails += [overflow.event() for overflow in self._overflows.values()]
            self._overflows.clear()
        return [*tails, _clip_words(event)]

    def _text(self, event: Text) -> list[Event]:
        if event.replace:
            self._overflows.pop(event.part, None)
            self._lengths[event.part] = 0
        length = self._lengths[event.part]
        room = max(min(PART_LIMIT - length, self._text_left), LITTLE - length, 0)
        kept, excess = event.text[:room], event.text[room:]
        self._lengths[event.part] += len(kept)
        self._text_left -= len(kept)
        if excess:
            overflow = self._overflows.setdefault(
                event.part, _Overflow(replace(event, text="", replace=False))
            )
            overflow.tail = (overflow.tail + excess)[-_TAIL:]
            overflow.count += len(excess)
        if not kept and not event.replace:
            return []
        return [event if not excess and kept.isascii() else replace(event, text=storable(kept))]

    def _tool(self, event: Tool) -> list[Event]:
        limit = FIELD_LIMIT if self._tools_left > 0 else LITTLE
        running = event.status in ("pending", "running")
        event = replace(
            event,
            name=clip(event.name, 200),
            title=clip(event.title, 200),
            input=_clip_fields(event.input, limit),
            output=clip(event.output, LITTLE if running else limit),
        )
        if not running:
            self._progress.pop(event.id, None)
        elif self._is_news(event):
            self._progress[event.id] = (event, time.monotonic())
        else:
            return []
        self._tools_left -= len(event.output) + len(str(event.input))
        return [event]

    def _is_news(self, event: Tool) -> bool:
        """A running command reports every line that it prints, each time with all that came before."""
        if event.id not in self._progress:
            return True
        last, when = self._progress[event.id]
        if replace(last, output=event.output) != event:
            return True
        due = not last.output or time.monotonic() - when >= _PROGRESS_SECONDS
        return due and last.output != event.output and self._tools_left > TURN_LIMIT / 2


def _clip_fields(fields: dict[str, Any], limit: int) -> dict[str, Any]:
    clipped: dict[str, Any] = {}
    for name, value in fields.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        short = clip(text, limit)
        clipped[clip(name, 200)] = value if short == text else short
    whole = json.dumps(clipped, ensure_ascii=False)
    return clipped if len(whole) <= 4 * limit else {"json": clip(whole, limit)}


def _clip_words(event: Event) -> Event:
    """Providers quote API keys in their errors."""
    match event:
        case Notice() | Waiting():
            return replace(event, message=reword(event.message, redact, clip))
        case End(error=dict(error)):
            return replace(event, error={name: reword(text, redact, clip) for name, text in error.items()})
        case Asked():
            questions = [_clip_fields(question, FIELD_LIMIT) for question in event.questions]
            return replace(
                event, title=clip(event.title, LITTLE), detail=clip(event.detail), questions=questions
            )
        case Answered():
            return replace(event, text=clip(event.text))
    return event
