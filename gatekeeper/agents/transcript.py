"""Folds a run's events into one reply. Pure, so the terminal and the browser show the same thing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from gatekeeper.agents import events
from gatekeeper.agents.events import TOKEN_KINDS, Event

_THINK_TAG = re.compile(r"</?think(?:ing)?>")


@dataclass
class _Part:
    step: int
    is_note: bool
    chunks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class GateSaid:
    """What the gate, not the agent, has told the run's followers."""

    reports: tuple[str, ...] = ()
    doing: str = ""
    unconfined: str = ""
    rested: bool = False


class Transcript:
    """Memory is bounded because agents cut their events to size (see `agents/trimming.py`)."""

    def __init__(self, earlier: Iterable[Event] = ()) -> None:
        self.session = ""
        self.model = ""
        self.effort = ""
        self.steps = 0
        self.cost_usd = 0.0
        self.cost_reported = False
        self.tokens = dict.fromkeys(TOKEN_KINDS, 0)
        self.open_asks: dict[str, events.Asked] = {}
        self.waiting: events.Waiting | None = None
        self.notices: list[events.Notice] = []
        self.end: events.End | None = None
        self.answered: list[tuple[str, events.Answered]] = []  # each with the title of what was asked
        self.gate = GateSaid()
        self._step = 0
        self._parts: dict[str, _Part] = {}
        self._tools: dict[str, events.Tool] = {}
        self._usage: dict[str, events.Usage] = {}
        for event in earlier:
            self.add(event)

    def read(self, data: dict[str, Any]) -> None:
        """Any stored event, the agent's or the gate's."""
        said, kind = self.gate, data["type"]
        if event := events.from_json(data):
            self.add(event)
            self.gate = replace(said, doing="") if said.doing else said
        elif kind == "progress" and data["fleeting"]:
            self.gate = replace(said, doing=data["message"])
        elif kind == "progress":
            self.gate = replace(said, doing="", reports=(*said.reports, data["message"]))
        elif kind == "started" and not data["confined"]:
            self.gate = replace(said, unconfined=data["reason"] or "No sandbox is in use.")
        elif kind == "rested":
            self.gate = replace(said, rested=True)
        elif kind == "finished" and not self.end:
            self.add(events.End("aborted"))  # so that no tool call of a killed run reads as still running

    def text_of(self, part: str) -> str:
        chunks = self._parts[part].chunks
        chunks[:] = ["".join(chunks)]
        return chunks[0]

    def add(self, event: Event) -> None:
        if not isinstance(event, events.Notice):
            self.waiting = event if isinstance(event, events.Waiting) else None
        match event:
            case events.Text():
                self._add_text(event)
            case events.Tool():
                self._tools[event.id] = event
            case events.Step():
                self.steps += 1
                self._step += not event.subagent
            case events.Usage():
                self._add_usage(event)
            case events.Session():
                self.session = event.id
            case events.Model():
                self.model, self.effort = event.model, event.effort
            case events.Asked():
                self.open_asks[event.id] = event
            case events.Answered():
                asked = self.open_asks.pop(event.id, None)
                self.answered.append((asked.title if asked else "", event))
            case events.Notice():
                self.notices.append(event)
            case events.End():
                self._finish(event)

    def reply(self) -> dict[str, Any]:
        """The reply so far. This takes time in proportion to its size, so do not call it per event."""
        answer, notes = self._answer_and_notes()
        return {
            "answer": answer,
            "notes": notes,
            "tool_calls": [dict(vars(tool)) for tool in self._tools.values()],
            "model": self.model or None,
            "effort": self.effort or None,
            "steps": self.steps,
            "tokens": dict(self.tokens),
            "cost_usd": round(self.cost_usd, 9),
            "cost_reported": self.cost_reported,
            "passing": bool(self.end and self.end.passing),
            "retry_at": self.end.retry_at if self.end else None,
            "asks": [dict(vars(ask)) for ask in self.open_asks.values()],
            "notices": [dict(vars(notice)) for notice in self.notices],
        }

    def _add_text(self, text: events.Text) -> None:
        part = self._parts.get(text.part)
        if part is None:
            part = self._parts[text.part] = _Part(self._step, text.subagent or text.channel == "reasoning")
        if text.replace:
            part.chunks.clear()
        part.chunks.append(text.text)

    def _add_usage(self, usage: events.Usage) -> None:
        before = self._usage.get(usage.id) or events.Usage(usage.id)
        self._usage[usage.id] = usage
        self.cost_usd += usage.cost_usd - before.cost_usd
        self.cost_reported |= usage.priced or usage.cost_usd > 0
        for kind in TOKEN_KINDS:
            self.tokens[kind] += usage.tokens.get(kind, 0) - before.tokens.get(kind, 0)

    def _finish(self, end: events.End) -> None:
        self.end = end
        self.open_asks.clear()
        for tool in self._tools.values():
            if tool.status in ("pending", "running"):
                output = f"{tool.output}\n[The turn ended before this call did.]".lstrip()
                self._tools[tool.id] = replace(tool, status="error", output=output)

    def _answer_and_notes(self) -> tuple[str, str]:
        answer: list[str] = []
        notes: list[str] = []
        for part in self._parts.values():
            thoughts, text = split_thinking("".join(part.chunks))
            notes += thoughts
            (notes if part.is_note or part.step < self._step else answer).append(text)
        return _paragraphs(answer), _paragraphs(notes)


def split_thinking(text: str) -> tuple[list[str], str]:
    """Take out <think> blocks. A tag in mid-line or in a code block is only being talked about."""
    thoughts: list[str] = []
    said: list[str] = []
    start = scanned = fences = 0
    thinking = False
    for tag in _THINK_TAG.finditer(text):
        between, scanned = text[scanned : tag.start()], tag.end()
        closes = tag[0][1] == "/"
        if thinking:
            if closes:
                thoughts.append(text[start : tag.start()])
                start, thinking = tag.end(), False
            continue
        fences += between.count("```")
        margin = between.rstrip(" \t")
        starts_line = margin.endswith("\n") or (not margin and tag.start() - len(between) == start)
        # Some models' chat templates write the opening tag for them, so only the closing one arrives.
        if starts_line and fences % 2 == 0 and not (closes and start):
            (thoughts if closes else said).append(text[start : tag.start()])
            start, thinking = tag.end(), not closes
    (thoughts if thinking else said).append(text[start:])
    return thoughts, "".join(said)


def _paragraphs(texts: list[str]) -> str:
    return "\n\n".join(text.lstrip("\r\n").rstrip() for text in texts if text.strip())
