"""A run's events on the terminal, as they arrive."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from gatekeeper.agents.transcript import Transcript, split_thinking
from gatekeeper.cli import output, run_lines
from gatekeeper.cli.run_screen import Screen
from gatekeeper.core.text import one_line
from gatekeeper.runs.views import RunSummary, left_work_unsubmitted
from gatekeeper.store.events import StoredEvent
from gatekeeper.store.gate import Gate
from gatekeeper.store.revisions import get_revision
from gatekeeper.store.runs import Run, get_run

_PROMPT_LINES = 3
_HALF_A_TAG = re.compile(r"<[/a-z]{0,9}\Z")


@dataclass
class _Part:
    key: tuple[int, str]
    is_note: bool
    shown: str = ""
    folded: bool = False


class RunStream:
    """Thinking is folded into one line, unless `notes` asks for it."""

    def __init__(self, gate: Gate, screen: Screen, *, notes: bool = False) -> None:
        self.asks_shown: set[tuple[int, str]] = set()
        self._gate = gate
        self._screen = screen
        self._notes = notes
        self._status = ""
        self._runs: dict[int, Run] = {}
        self._transcripts: dict[int, Transcript] = defaultdict(Transcript)
        self._parts: dict[tuple[int, str], _Part] = {}
        self._part: _Part | None = None  # the one that is being written
        self._tools: set[tuple[int, str]] = set()

    def show(self, events: list[StoredEvent]) -> None:
        for event in events:
            if event.run not in self._runs:
                self._runs[event.run] = get_run(self._gate, event.run)
            self._transcripts[event.run].read(event.data)
            if event.data["type"] == "text":
                self._add_text(event.run, event.data)
            elif event.data["type"] not in ("usage", "session"):
                self._leave_part()
                self._show_event(self._runs[event.run], event.data)
        if events and self._part:
            self._write(self._part, whole=False)
        self._screen.status(self._status)

    def _show_event(self, run: Run, data: dict[str, Any]) -> None:
        screen = self._screen
        match data["type"]:
            case "queued":
                self._show_heading(run)
            case "started":
                self._status = f"Starting {run.agent}"
                if not data["confined"]:
                    screen.settle()
                    output.warn(run_lines.unconfined_warning(run.name, data["reason"]))
            case "step":
                self._status = "Working"
            case "held" | "progress":
                fleeting = data.get("fleeting")
                self._status = data["message"] if fleeting or data["type"] == "held" else "Working"
                screen.lines([] if fleeting else ([f"  {line}"] for line in data["message"].split("\n")))
            case "tool":
                self._show_tool(run, data)
            case "waiting":
                again = f"trying again in {data['seconds']:.0f}s (attempt {data['attempt']})"
                screen.line(
                    (f"  ! Rate-limited or unavailable; {again}: ", "yellow"), one_line(data["message"])
                )
            case "notice":
                screen.lines(run_lines.notice_lines(data["code"], data["message"]))
            case "asked":
                self.asks_shown.add((run.id, data["id"]))
                screen.lines(run_lines.ask_lines(data))
            case "answered":
                said = one_line(data["text"])
                verdict = (said or "allowed") if data["allowed"] else f"declined {said}".rstrip()
                screen.line((f"  → {verdict}", "dim"))
            case "end":
                self._status = "Saving the work"
            case "finished":
                self._status = "Finishing"
                self._show_ending(get_run(self._gate, run.id))

    def _show_heading(self, run: Run) -> None:
        if len(self._runs) > 1:
            self._screen.line()
        self._screen.line(*run_lines.heading_line(RunSummary(run)))
        if run.role == "work":
            self._screen.lines(run_lines.prompt_lines(run.prompt, _PROMPT_LINES))
        self._status = "Starting"

    def _show_tool(self, run: Run, tool: dict[str, Any]) -> None:
        if tool["status"] == "pending":
            return
        if (run.id, tool["id"]) not in self._tools:
            self._tools.add((run.id, tool["id"]))
            self._screen.line(*run_lines.tool_line(tool, run.workdir or self._gate.layout.clone(run.ticket)))
        if tool["status"] == "error":
            self._screen.line(*run_lines.tool_failure_line(tool))
        last_words = tool["output"].rstrip().rpartition("\n")[2]
        self._status = (last_words or f"Running {tool['name']}") if tool["status"] == "running" else "Working"

    def _show_ending(self, run: Run) -> None:
        screen = self._screen
        screen.line(*run_lines.outcome_line(RunSummary(run)))
        if run.revision:
            revision = get_revision(self._gate, run.ticket, run.revision)
            screen.line(f"  revision {revision.number}  ", (revision.sha[:12], "yellow"))
        elif run.outcome == "succeeded" and run.role == "work":
            screen.line("  No new changes, so no new revision.")
        elif left_work_unsubmitted(self._gate, run):
            screen.line((f"  The clone's work is saved at {run.ref}, and was not submitted.", "dim"))
        if run.error and run.outcome != "stopped":
            output.show_error(run.error)

    def _add_text(self, run: int, data: dict[str, Any]) -> None:
        key = (run, data["part"])
        if self._part and self._part.key != key:
            self._leave_part()
        is_note = data["subagent"] or data["channel"] == "reasoning" or self._runs[run].role != "work"
        self._part = self._parts.setdefault(key, _Part(key, is_note))

    def _leave_part(self) -> None:
        if self._part:
            self._write(self._part, whole=True)
            self._screen.settle()
            self._part = None

    def _write(self, part: _Part, *, whole: bool) -> None:
        text = self._transcripts[part.key[0]].text_of(part.key[1])
        if not self._notes:
            thoughts, text = ([text], "") if part.is_note else split_thinking(text)
            if any(thought.strip() for thought in thoughts) and not part.folded:
                part.folded = True
                self._screen.line(("  ┆ thinking", "dim"))
            if not whole and (half := _HALF_A_TAG.search(text, max(len(text) - 10, 0))):
                text = text[: half.start()]
        text = _without_margins(text)
        if not text.startswith(part.shown) and not part.shown.startswith(text):
            self._screen.settle()  # the agent took back what it had said
            part.shown = ""
        if len(text) > len(part.shown):
            self._screen.stream(text[len(part.shown) :], note=part.is_note)
            part.shown = text


def _without_margins(text: str) -> str:
    """No blank lines before or after. A last line's end stays, because pipes are read by the line."""
    words = text.strip()
    start = text.find(words)
    end = start + len(words)
    return text[text.rfind("\n", 0, start) + 1 : max(end, text.find("\n", end) + 1)] if words else ""
