"""Keeps each followed conversation up to date once, however many people follow it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from gatekeeper.store.gate import Gate
from gatekeeper.web.bubbles import Conversation, Drawn
from gatekeeper.web.changes import Changes, Signal
from gatekeeper.web.failures import report

_QUICK_SECONDS = 0.02


@dataclass
class Feed:
    conversation: Conversation
    cursor: int = 0
    bubbles: list[Drawn] = field(default_factory=list)
    updated: Signal = field(default_factory=Signal)
    followers: int = 0
    due: float = 0.0


class Feeds:
    def __init__(self, repo: str, changes: Changes) -> None:
        self._repo = repo
        self._changes = changes
        self._feeds: dict[int, Feed] = {}
        self._task: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "feeds")  # the one thread that uses the pump's connection

    @property
    def working(self) -> bool:
        return self._task is not None

    @contextmanager
    def follow(self, session: int) -> Iterator[Feed]:
        feed = self._feeds.setdefault(session, Feed(Conversation(session)))
        feed.followers += 1
        self._task = self._task or asyncio.create_task(self._pump())
        self._changes.fire()
        try:
            yield feed
        finally:
            feed.followers -= 1
            if not feed.followers:
                del self._feeds[session]

    async def _pump(self) -> None:
        loop, gate = asyncio.get_running_loop(), None
        try:
            gate = await loop.run_in_executor(self._thread, Gate, self._repo)
            while self._feeds and not self._changes.closed:
                version, began = self._changes.version, time.monotonic()
                due = [feed for feed in self._feeds.values() if feed.due <= began]
                resting = len(due) < len(self._feeds)
                for feed, cursor, bubbles in await loop.run_in_executor(self._thread, _catch_up, gate, due):
                    feed.cursor, feed.bubbles = cursor, bubbles
                    feed.updated.fire()
                await self._changes.after(version, _QUICK_SECONDS if resting else 1)
        except Exception as error:  # followers see that the pump has stopped, and connect again
            report(self._repo, error, path="/events")
        finally:
            self._task = None
            if gate:
                self._thread.submit(gate.close)


def _catch_up(gate: Gate, feeds: list[Feed]) -> list[tuple[Feed, int, list[Drawn]]]:
    news = []
    for feed in feeds:
        began = time.thread_time()
        if feed.conversation.catch_up(gate):
            news.append((feed, feed.conversation.cursor, feed.conversation.drawn()))
        # A very long reply is drawn less often, so that it cannot hold up the others.
        if (took := time.thread_time() - began) > _QUICK_SECONDS:
            feed.due = time.monotonic() + 2 * took
    return news
