"""Follows one prompt to its end. The stream makes it live; what OpenCode has stored decides."""

from __future__ import annotations

import secrets
import time
from contextlib import closing
from typing import Any

from gatekeeper.agents.base import TICK_SECONDS, Answer
from gatekeeper.agents.endings import OTHER_MODEL, RUN_AGAIN
from gatekeeper.agents.events import Asked, Notice, ProviderFailure
from gatekeeper.agents.live import LiveTurn
from gatekeeper.agents.opencode.api import Api, Unreachable
from gatekeeper.agents.opencode.assembly import Assembler
from gatekeeper.agents.opencode.parts import Json, child_session
from gatekeeper.agents.opencode.stream import Stream
from gatekeeper.agents.opencode.verdict import limit_behind
from gatekeeper.policy.problem import GateError

IDLE_SECONDS = 30.0  # how long OpenCode may be idle with our prompt unanswered
BROKEN_STEPS = 5
_SUBSCRIBE_SECONDS = 10.0
_POLL_SECONDS = {True: 5.0, False: 0.5}  # with and without a stream
_REPEAT_SECONDS = 0.25
_REFUSED = "The user does not allow this. Go on without it, or explain why you cannot."
_UNANSWERED = "The user gave no answer. Decide for yourself, and say what you assumed."


class Follower:
    def __init__(self, api: Api, session: str, live: LiveTurn, known_asks: set[str]) -> None:
        now = int(_epoch_ms())
        self._prompt_id = f"msg_{now * 4096 % 2**48:012x}{secrets.token_hex(7)}"  # sorts like OpenCode's own
        self.turn = Assembler(session, self._prompt_id, now, live.emit, known_asks)
        self._api, self._live = api, live
        self._connected = self._behind = self._unreachable = False
        self._lost_stream = False
        self._read_at = self._heard_at = self._aborted_at = 0.0
        self._idle_since: float | None = None

    def follow(self, prompt: Json) -> None:
        """Returns when the turn is over. If it raises, OpenCode may still be working."""
        with closing(Stream(self._api.server)) as stream:
            self._subscribe(stream)
            if self._live.aborting:
                return
            self._send(prompt)
            while not self._advance(stream):
                if limit := limit_behind(self.turn.retry):
                    raise limit
                if self.turn.broken_steps >= BROKEN_STEPS:
                    message = f"The provider broke off {BROKEN_STEPS} replies in a row."
                    raise ProviderFailure("agent-looping", message, OTHER_MODEL, passing=True)

    def _subscribe(self, stream: Stream) -> None:
        """Events may come before the prompt call returns. With no stream at all, polling takes over."""
        deadline = time.monotonic() + _SUBSCRIBE_SECONDS
        while (
            not (self._connected or self._lost_stream or self._live.aborting) and time.monotonic() < deadline
        ):
            self._listen(stream)
        self._behind = False
        self._read_at = time.monotonic()

    def _send(self, prompt: Json) -> None:
        try:
            self._api.post(
                f"/session/{self.turn.session}/prompt_async", {**prompt, "messageID": self._prompt_id}
            )
        except Unreachable as error:
            self._note_unreachable(error)  # sending it again could run it twice

    def _advance(self, stream: Stream) -> bool:
        # After a gap, newer events wait until the missed ones have been read, so that order is kept.
        quiet = self._behind or not self._listen(stream)
        if quiet and not self._api.server.program.alive:
            raise self._api.server.crash()
        try:
            self._obey()
            return self._should_read(quiet) and self._read_state()
        except Unreachable as error:
            self._note_unreachable(error)
            return False

    def _listen(self, stream: Stream) -> bool:
        item = stream.next(TICK_SECONDS)
        if isinstance(item, Notice):
            if not self._lost_stream and not self._api.server.program.exits_within(0.1):
                self._live.emit(item)
            self._connected, self._lost_stream = False, True
        elif item is not None:
            if item.get("type") == "server.connected":
                self._connected = self._behind = True
            elif self._lost_stream:
                self._lost_stream = False
                self._live.emit(Notice("reconnect", "OpenCode's event stream is back; nothing was lost."))
            if self.turn.streamed(item, _epoch_ms()):
                self._heard_at = time.monotonic()
        return item is not None

    def _should_read(self, quiet: bool) -> bool:
        waited = time.monotonic() - self._read_at
        if self._behind or (not self.turn.busy and self._looks_over() and waited > TICK_SECONDS):
            return True
        return quiet and min(waited, time.monotonic() - self._heard_at) > _POLL_SECONDS[self._connected]

    def _looks_over(self) -> bool:
        if self.turn.last:
            return self.turn.last.complete
        return self.turn.error is not None or (self._live.aborting and self.turn.was_busy)

    def _read_state(self) -> bool:
        """Catch up with OpenCode, which replays nothing, and say whether the turn is over."""
        # Idle also means "not begun yet", so it counts only if the turn had begun before we asked.
        begun = self.turn.last is not None or self._looks_over()
        statuses = self._api.get("/session/status")
        self.turn.stored(self._unread_messages())
        for session in self.turn.sessions:
            self.turn.status(session, statuses.get(session, {"type": "idle"}), _epoch_ms())
        if self.turn.busy:
            self.turn.stored_asks(self._api.get("/permission") + self._api.get("/question"))
        self._behind = self._unreachable = False
        self._read_at = time.monotonic()
        self._idle_since = None if self.turn.busy else self._idle_since or self._read_at
        if self._idle_since is None:
            return False
        if begun and self._looks_over():
            return True
        if self._read_at - self._idle_since > IDLE_SECONDS:
            message = self._api.server.with_log("OpenCode is idle, but never finished its reply.")
            raise GateError("no-reply", message, RUN_AGAIN)
        return False

    def _unread_messages(self) -> list[Json]:
        found: list[Json] = []
        unread, read = set(self.turn.sessions), set()
        while unread:
            session = unread.pop()
            read.add(session)
            messages = self._newest(session)
            found += messages
            children = {child_session(part) for message in messages for part in message["parts"]}
            unread |= {child for child in children if child} - read
        return found

    def _newest(self, session: str) -> list[Json]:
        found: list[Json] = []
        cursor = ""
        while True:
            page, cursor = self._api.messages(session, cursor)
            for message in reversed(page):
                if self.turn.has_all_up_to(message["info"]):
                    return found[::-1]
                found.append(message)
            if not cursor:
                return found[::-1]

    def _obey(self) -> None:
        while self._live.answers:
            name, answer = self._live.answers[0]
            if ask := self.turn.open_asks.get(name):
                self._api.find("POST", f"/{ask.kind}/{ask.id}/reply", _reply(ask, answer))
                self.turn.answered(name, answer.allow, "; ".join(answer.texts))
            self._live.answers.popleft()
        # Repeated, because an abort that comes before the turn has begun does nothing.
        if self._live.aborting and time.monotonic() - self._aborted_at > _REPEAT_SECONDS:
            self._api.post(f"/session/{self.turn.session}/abort")
            self._aborted_at = time.monotonic()

    def _note_unreachable(self, error: Unreachable) -> None:
        if not self._unreachable:
            self._live.emit(Notice("disconnect", f"{error.message}. Trying again."))
        self._unreachable = self._behind = True


def _reply(ask: Asked, answer: Answer) -> dict[str, Any]:
    """A refusal always carries words: without them OpenCode ends the turn instead of telling the model."""
    if ask.kind == "question":
        texts = [*answer.texts, *[_UNANSWERED] * len(ask.questions)]
        return {"answers": [[text] for text in texts[: len(ask.questions)]]}
    if answer.allow:
        return {"reply": "always" if answer.always else "once"}
    return {"reply": "reject", "message": " ".join(answer.texts) or _REFUSED}


def _epoch_ms() -> float:
    return time.time() * 1000
