"""OpenCode's event stream, read by a thread that reconnects whenever it drops or stalls."""

from __future__ import annotations

import json
import queue
import socket
import threading
from contextlib import suppress
from typing import Any

import httpx
from httpx_sse import connect_sse

from gatekeeper.agents.events import Notice
from gatekeeper.agents.opencode.api import connect
from gatekeeper.agents.opencode.server import Server

STALL_SECONDS = 30.0  # a heartbeat is due every 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0

Item = dict[str, Any] | Notice


class Stream:
    """Yields events, and a Notice for each lost connection. Each connection begins with server.connected."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._items: queue.Queue[Item] = queue.Queue(64)
        self._closed = threading.Event()
        self._socket: socket.socket | None = None
        self._last_id = ""
        self._pause = _FIRST_PAUSE
        threading.Thread(target=self._follow, daemon=True).start()

    def next(self, seconds: float) -> Item | None:
        try:
            return self._items.get(timeout=seconds)
        except queue.Empty:
            return None

    def close(self) -> None:
        self._closed.set()
        if connection := self._socket:
            with suppress(OSError):  # already closed
                connection.shutdown(socket.SHUT_RDWR)  # closing alone would not wake the reader

    def _follow(self) -> None:
        with connect(self._server) as client:
            while not self._closed.is_set():
                try:
                    self._read(client)
                    code, cause = "disconnect", "was closed"
                except httpx.ReadTimeout:
                    code, cause = "stall", f"was silent for {STALL_SECONDS:g} seconds"
                except (httpx.HTTPError, ValueError) as error:
                    code, cause = "disconnect", f"broke ({str(error) or type(error).__name__})"
                self._put(Notice(code, f"OpenCode's event stream {cause}. Reconnecting."))
                self._closed.wait(self._pause)
                self._pause = min(self._pause * 2, _LONGEST_PAUSE)

    def _read(self, client: httpx.Client) -> None:
        headers = {"Last-Event-ID": self._last_id} if self._last_id else {}
        with connect_sse(client, "GET", "/event", headers=headers, timeout=STALL_SECONDS) as source:
            if not source.response.is_success:
                raise ValueError(f"status {source.response.status_code}")
            self._socket = source.response.extensions["network_stream"].get_extra_info("socket")
            for count, frame in enumerate(source.iter_sse()):
                if self._closed.is_set():
                    return
                self._last_id = frame.id or self._last_id
                if count:  # a connection that only says hello has not proved itself
                    self._pause = _FIRST_PAUSE
                if frame.data:
                    self._put(json.loads(frame.data))

    def _put(self, item: Item) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._items.put(item, timeout=0.2)
                return
