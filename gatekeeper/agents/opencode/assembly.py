"""Turns what OpenCode streams and what it has stored into one turn's events. Pure.

The two sources overlap and either may be behind the other, so everything here only ever moves forward.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from gatekeeper.agents import events
from gatekeeper.agents.opencode import parts
from gatekeeper.agents.opencode.parts import Json

_TOOL_STAGES = {"pending": 0, "running": 1, "completed": 2, "error": 2}


@dataclass
class Message:
    """One of this turn's assistant messages."""

    info: Json
    subagent: bool
    attempts: set[str] = field(default_factory=set)
    used_tools: bool = False
    complete: bool = False


@dataclass
class _OpenText:
    like: events.Text
    chunks: list[str] = field(default_factory=list)
    live: bool = False  # we have seen every delta so far, so the next one continues our text


class Assembler:
    def __init__(
        self, session: str, prompt: str, since: float, emit: Callable[[events.Event], None], asks: set[str]
    ) -> None:
        """`prompt` is our message's id, sent at `since` (epoch ms). `asks` holds those of earlier turns."""
        self.session = session
        self.sessions = {session}
        self.messages: dict[str, Message] = {}
        self.last: Message | None = None
        self.open_asks: dict[str, events.Asked] = {}
        self.busy = self.was_busy = False
        self.error: Json | None = None
        self.broken_steps = 0
        self._prompt, self._since, self._emit, self._known_asks = prompt, since, emit, asks
        self._texts: dict[str, _OpenText] = {}
        self._finished: set[str] = set()
        self._tool_stages: dict[str, int] = {}
        self._model: events.Model | None = None
        self.retry: Json | None = None  # the last wait that OpenCode announced

    def streamed(self, event: Json, now: float) -> bool:
        """Says whether the event was about this turn's sessions."""
        kind, data = event.get("type"), event.get("properties") or {}
        if kind == "session.created" and data["info"].get("parentID") in self.sessions:
            self.sessions.add(data["info"]["id"])
        elif kind == "server.connected":
            for text in self._texts.values():
                text.live = False
        elif kind == "session.error" and not data.get("sessionID") and data.get("error"):
            self._emit(events.Notice("agent-warning", parts.error_text(data["error"])))
        if data.get("sessionID") not in self.sessions:
            return False
        match kind:
            case "message.part.delta" if data.get("field") == "text":
                self._delta(data["partID"], data["delta"])
            case "message.part.updated":
                self._part(data["part"], from_stream=True)
            case "message.updated":
                self._message(data["info"], ())
            case "session.status":
                self.status(data["sessionID"], data["status"], now)
            case "session.error" if data["sessionID"] == self.session:
                self.error = self.error or data.get("error")  # of several, the first is the readable one
            case "permission.asked" | "question.asked":
                self._ask(data)
            case "permission.replied":
                self.answered(data["requestID"], data["reply"] != "reject")
            case "question.replied" | "question.rejected":
                self.answered(data["requestID"], kind == "question.replied")
        return True

    def stored(self, messages: Iterable[Json]) -> None:
        for message in sorted(messages, key=lambda message: message["info"]["time"]["created"]):
            self._message(message["info"], message["parts"])

    def stored_asks(self, requests: list[Json]) -> None:
        for gone in self.open_asks.keys() - {request["id"] for request in requests}:
            self.answered(gone, False, "The agent is no longer waiting for an answer.")
        for request in requests:
            self._ask(request)

    def has_all_up_to(self, info: Json) -> bool:
        """Whether nothing older than this message needs to be read."""
        if known := self.messages.get(info["id"]):
            return known.complete
        return bool(info["id"] == self._prompt or info["time"]["created"] < self._since)

    def status(self, session: str, status: Json, now: float) -> None:
        if session == self.session:
            self.busy = status["type"] != "idle"
            self.was_busy |= self.busy
        if status["type"] == "retry" and status != self.retry:
            self.retry = status
            seconds = round(max(status["next"] - now, 0) / 1000, 1)
            self._emit(events.Waiting(status["message"], status["attempt"], seconds))

    def answered(self, ask: str, allowed: bool, text: str = "") -> None:
        if self.open_asks.pop(ask, None):
            self._emit(events.Answered(ask, allowed, text))

    def _message(self, info: Json, stored_parts: Iterable[Json]) -> None:
        message = self.messages.get(info["id"]) or self._adopt(info)
        if message is None or message.complete:
            return
        for part in stored_parts:
            self._part(part, from_stream=False)
        message.info = info
        message.complete = bool(info["time"].get("completed"))
        if message.complete:
            self._emit(parts.usage(info))
            broken = info.get("finish") == "unknown" and not message.used_tools
            self.broken_steps = self.broken_steps + 1 if broken else 0

    def _adopt(self, info: Json) -> Message | None:
        # After compacting, OpenCode answers a prompt of its own, and so do sub-agents: hence the time.
        ours = info.get("parentID") == self._prompt or info["time"]["created"] >= self._since
        if info["role"] != "assistant" or not ours:
            return None
        summary = info.get("summary") is True
        message = self.messages[info["id"]] = Message(info, summary or info["sessionID"] != self.session)
        if info["sessionID"] == self.session:
            self.last = message
        if summary:
            self._emit(events.Notice("compacted", "The conversation grew too long, so the agent sums it up."))
        model = events.Model(f"{info['providerID']}/{info['modelID']}", info.get("variant") or "")
        if not message.subagent and model != self._model:
            self._model = model
            self._emit(model)
        self._emit(events.Step(message.subagent))
        return message

    def _part(self, part: Json, from_stream: bool) -> None:
        message = self.messages.get(part["messageID"])
        if message is None or part["id"] in self._finished:
            return
        if part["type"] in ("text", "reasoning"):
            self._text(part, message, from_stream)
        elif part["type"] == "tool":
            self._tool(part, message)
        elif part["type"] == "step-start" and part["id"] not in message.attempts:
            # A retry streams into the same message, and what the failed attempt said is not the answer.
            if message.attempts:
                self._emit(events.Step(message.subagent))
            message.attempts.add(part["id"])

    def _text(self, part: Json, message: Message, from_stream: bool) -> None:
        text = self._texts.get(part["id"])
        if text is None:
            like = events.Text(part["id"], "", part["type"], subagent=message.subagent)
            text = self._texts[part["id"]] = _OpenText(like)
        whole, shown = part["text"], "".join(text.chunks)
        finished = "end" in (part.get("time") or {"end": 0})
        if not finished and not whole:
            # It reads as empty for as long as it streams. On the stream, that is its beginning.
            text.live |= from_stream and not shown
            return
        if whole != shown:
            continues = whole.startswith(shown)
            self._say(text, whole[len(shown) :] if continues else whole, replace=not continues)
        if finished:
            del self._texts[part["id"]]
            self._finished.add(part["id"])

    def _delta(self, part: str, delta: str) -> None:
        if (text := self._texts.get(part)) and text.live:
            self._say(text, delta, replace=False)

    def _say(self, text: _OpenText, words: str, replace: bool) -> None:
        if replace:
            text.chunks.clear()
        text.chunks.append(words)
        self._emit(events.Text(text.like.part, words, text.like.channel, replace, text.like.subagent))

    def _tool(self, part: Json, message: Message) -> None:
        message.used_tools = True
        if child := parts.child_session(part):
            self.sessions.add(child)
        stage = _TOOL_STAGES[part["state"]["status"]]
        if stage < self._tool_stages.get(part["id"], 0):
            return
        self._tool_stages[part["id"]] = stage
        if stage == _TOOL_STAGES["completed"]:
            self._finished.add(part["id"])
        self._emit(parts.tool_call(part, message.subagent))

    def _ask(self, request: Json) -> None:
        # The asks of an aborted turn stay in OpenCode's list.
        ours = "tool" not in request or request["tool"]["messageID"] in self.messages
        if ours and request["sessionID"] in self.sessions and request["id"] not in self._known_asks:
            self._known_asks.add(request["id"])
            self.open_asks[request["id"]] = parts.ask(request, request["sessionID"] != self.session)
            self._emit(self.open_asks[request["id"]])
