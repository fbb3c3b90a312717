"""A session's transcript as parts of a page, brought up to date from its events.

The first page and the stream both come from here. A part is always sent whole, under a fixed id, so a
reload, a second tab or a reconnection cannot repeat or lose text.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from gatekeeper.agents.transcript import Transcript
from gatekeeper.core.formats import seconds_between
from gatekeeper.store.events import StoredEvent, read_events
from gatekeeper.store.gate import Gate
from gatekeeper.store.runs import Run, get_run
from gatekeeper.web.rendering import macro

_TEMPLATE = "bubble.html"


@dataclass(frozen=True)
class Part:
    id: str
    parent: str | None  # where to add it. Without one, it fills the slot that has its id
    html: str
    version: int  # the newest event that went into it


@dataclass(frozen=True)
class Drawn:
    """A bubble's parts at one moment."""

    version: int
    parts: list[Part]

    def news(self, cursor: int, *, joining: bool) -> list[Part]:
        """Someone who joins may have seen a state that was never drawn here, so they get every part."""
        if self.version <= cursor:
            return []
        return [part for part in self.parts if joining or part.version > cursor]


class Bubble:
    """One run: its prompt and its one reply."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self.version = 0
        self.parts: dict[str, Part] = {}
        self._sources: dict[str, object] = {}

    def add(self, stored: StoredEvent) -> None:
        self.version = stored.id
        if stored.data["type"] != "text":
            # These show the run's row, which can be ahead of its events: a killed run reads as interrupted
            # at once. Sent again with each such event, they reach a follower whose cursor lies in between.
            self._sources.pop("head", None)
            self._sources.pop("tail", None)
        self.transcript.read(stored.data)

    def draw(self, run: Run) -> None:
        reply, name = self.transcript.reply(), run.name
        if name not in self.parts:
            self.parts[name] = Part(name, "transcript", macro(_TEMPLATE, "turn", run, {}), self.version)
        self._set(name, "head", run.name, run.agent, run.model, run.effort, run.outcome or run.state)
        seconds = seconds_between(run.started_at, run.ended_at) if run.started_at and run.ended_at else None
        self._set(name, "notes", reply["notes"])
        for index, tool in enumerate(reply["tool_calls"]):
            self._set(name, "tool", f"{name}-tool-{index}", _tool_card(tool), index=index)
        self._set(name, "answer", reply["answer"], self.transcript.end is None)
        self._set(name, "asks", name, reply["asks"], list(self.transcript.answered))
        self._set(name, "tail", replace(run, active_at=""), reply["notices"], self.transcript.gate, seconds)

    def html(self, run: Run) -> Markup:
        slots = {part.id: Markup(part.html) for part in self.parts.values() if not part.parent}
        tools = f"{run.name}-tools"
        slots[tools] = Markup("".join(part.html for part in self.parts.values() if part.parent == tools))
        return macro(_TEMPLATE, "turn", run, slots)

    def _set(self, run: str, kind: str, *source: object, index: int | None = None) -> None:
        """Renders a part again only if what it shows has changed."""
        name, parent = (
            (f"{run}-{kind}", None) if index is None else (f"{run}-{kind}-{index}", f"{run}-{kind}s")
        )
        key = kind if index is None else name
        if self._sources.get(key) != source:
            self._sources[key] = source
            self.parts[name] = Part(name, parent, macro(_TEMPLATE, kind, *source), self.version)


class Conversation:
    def __init__(self, session: int) -> None:
        self.session = session
        self.cursor = 0
        self._bubbles: dict[int, Bubble] = {}

    def catch_up(self, gate: Gate) -> bool:
        """Whether there was anything new."""
        touched = set()
        while page := read_events(gate, self.cursor, session=self.session):
            for stored in page:
                if stored.run not in self._bubbles:
                    self._bubbles[stored.run] = Bubble()
                self._bubbles[stored.run].add(stored)
                touched.add(stored.run)
            self.cursor = page[-1].id
        for number in touched:
            self._bubbles[number].draw(get_run(gate, number))
        return bool(touched)

    def drawn(self) -> list[Drawn]:
        return [Drawn(bubble.version, list(bubble.parts.values())) for bubble in self._bubbles.values()]

    def html(self, gate: Gate) -> Markup:
        return Markup("").join(bubble.html(get_run(gate, number)) for number, bubble in self._bubbles.items())


def _tool_card(tool: dict[str, Any]) -> dict[str, Any]:
    given = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)
        for name, value in tool["input"].items()
    }
    words = (value for value in tool["input"].values() if isinstance(value, str))
    subject = given.get("command") or tool["title"] or next(words, "")
    return {**tool, "input": given, "subject": subject[:200]}
