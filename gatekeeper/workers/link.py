"""A worker's connections to its gate. All are outgoing."""

from __future__ import annotations

import json
import queue
import secrets
import threading
import time
from collections.abc import Callable
from typing import IO, Any

import httpx

from gatekeeper import __version__
from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import GateError, Problem
from gatekeeper.store.assignments import Json

_RETRY_SECONDS = 0.5
_SILENCE_SECONDS = 600.0  # git is silent while it packs a large history
_LARGEST_BATCH = 1_000_000  # bytes; one message may be larger


class Unreachable(GateError):
    """The same request may work soon."""


class Link:
    def __init__(self, url: str, token: str) -> None:
        self.url = url
        headers = {
            "Authorization": f"Bearer {token}",
            "Gatekeeper-Release": __version__,
            "Gatekeeper-Process": secrets.token_hex(8),
        }
        limits = httpx.Limits(max_connections=None, keepalive_expiry=4)
        self._client = httpx.Client(base_url=f"{url}/worker", headers=headers, limits=limits)

    def ask(self, path: str, seconds: float, *, into: IO[bytes] | None = None, **request: Any) -> Json:
        """With `into`, the answer is a file."""
        try:
            with self._client.stream("POST", path, timeout=seconds, **request) as response:
                if into and response.is_success:
                    into.seek(0)
                    into.truncate()
                    into.writelines(response.iter_bytes())
                    return {}
                return self._answer(response.status_code, response.read())
        except httpx.TransportError as error:
            raise self._unreachable(str(error) or type(error).__name__) from error

    def _answer(self, status: int, body: bytes) -> Json:
        try:
            answer: Json = json.loads(body)
            cause = None if status == 200 else Problem.from_json(answer["error"])
        except (ValueError, KeyError, TypeError):  # from a proxy, or from something that is no gate
            said = f"it answered {status}: {one_line(body.decode(errors='replace'))[:300]}"
            raise self._unreachable(said) from None
        if cause and (status >= 500 or status == 408):
            raise self._unreachable(cause.message)
        if cause:
            raise cause.error()
        return answer

    def _unreachable(self, cause: str) -> Unreachable:
        step = "Check --url, and that `gatekeeper serve` runs there."
        return Unreachable("gate-unreachable", f"The gate at {self.url} cannot be reached: {cause}", step)


class Lease:
    """One claimed assignment. Sending never waits, so a sandbox is watched also while the gate is away."""

    def __init__(self, link: Link, number: int, task: Json, until: float) -> None:
        self.number, self.task, self.until = number, task, until
        self.inbox: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self.leaving = False  # the worker was told to stop
        self.refusal: GateError | None = None
        self._link = link
        self._ended = threading.Event()
        self._outbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._sender = threading.Thread(target=self._attend, args=(self._send_all,), daemon=True)
        self._sender.start()
        threading.Thread(target=self._attend, args=(self._listen,), daemon=True).start()

    @property
    def is_lost(self) -> bool:
        """By the wall clock, which also counts the time that a machine sleeps."""
        if time.time() > self.until:
            self.end()
        return self._ended.is_set()

    def end(self) -> None:
        self._ended.set()

    def require(self) -> None:
        if self.is_lost:
            raise _lost()
        if self.leaving:
            raise GateError("worker-lost", "The worker was told to stop.")

    def send(self, **message: object) -> None:
        self._outbox.put(json.dumps(message))

    def finish(self) -> None:
        """Returns once the gate has all that was sent, or no longer wants it."""
        self._outbox.put(None)
        while self._sender.is_alive() and not self.is_lost:
            self._sender.join(0.1)
        self.end()

    def ask(
        self, what: str, seconds: float = _SILENCE_SECONDS, file: IO[bytes] | None = None, **request: Any
    ) -> Json:
        """Tries again for as long as the lease lasts."""
        while not self.is_lost:
            if file:
                file.seek(0)
                request["content"] = iter(lambda: file.read(262_144), b"")
            try:
                return self._link.ask(f"/assignments/{self.number}/{what}", seconds, **request)
            except Unreachable:  # the worker's own reports tell of that
                self._ended.wait(_RETRY_SECONDS)
        raise _lost()

    def _attend(self, work: Callable[[], None]) -> None:
        try:
            work()
        except GateError as error:
            self.refusal = self.refusal or error
            self.end()

    def _send_all(self) -> None:
        first, is_open = 1, True
        while is_open:
            batch, size = [], 0
            while (message := self._outbox.get()) is not None:
                batch.append(message)
                if (size := size + len(message)) > _LARGEST_BATCH or self._outbox.empty():
                    break
            is_open = message is not None
            if batch:
                self.ask("messages", 30, content=f'{{"first": {first}, "messages": [{",".join(batch)}]}}')
                first += len(batch)

    def _listen(self) -> None:
        read = 0
        while True:
            for message in self.ask("news", 30, json={"after": read})["messages"]:
                read += 1
                self.inbox.put(message)


def _lost() -> GateError:
    return GateError("lease-lost", "The gate has ended it, or could not be reached in time.")
