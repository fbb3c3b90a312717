"""An MCP server for one agent. It knows nothing of the gate: each turn gives it a function to call.

The official SDK takes longer to import than an agent takes to start, so the few methods are answered here.
"""

from __future__ import annotations

import json
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from gatekeeper import __version__
from gatekeeper.agents.events import Notice
from gatekeeper.core.log import Log
from gatekeeper.core.redact import redact, remember_secret
from gatekeeper.core.text import storable
from gatekeeper.policy.problem import GateError

Json = dict[str, Any]
Caller = Callable[[str, Json, Callable[[], bool]], str]  # name, arguments, whether it was cancelled

SERVER = "gatekeeper"
PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26")
# Agents give up on a silent request after five minutes, so a longer call is answered with "ask again".
ANSWER_SECONDS = 240.0
AGENT_TIMEOUT_SECONDS = 600
MOST_CALLS = 8
_POLL_SECONDS = 0.1
_NO_METHOD, _BAD_PARAMS, _BAD_REQUEST = -32601, -32602, -32600


@dataclass(frozen=True)
class Toolbox:
    instructions: str
    tools: list[Json]  # as `tools/list` gives them


@dataclass
class _Call:
    done: threading.Event = field(default_factory=threading.Event)
    cancelled: threading.Event = field(default_factory=threading.Event)
    result: Json = field(default_factory=dict)
    request: object = None  # the id of the request that waits for it
    outlasted: bool = False  # a request


class ToolServer:
    def __init__(self, toolbox: Toolbox, log: Log) -> None:
        self.toolbox = toolbox
        self.log = log
        # Without a sandbox, any program on the machine can reach the port.
        self.path = f"/mcp/{secrets.token_hex(16)}"
        remember_secret(self.path.removeprefix("/mcp/"))
        self._guard = threading.Lock()
        self._caller: Caller | None = None
        self._calls: dict[str, _Call] = {}  # whose results have not been taken, by name and arguments
        self._at_work: list[_Call] = []

    @contextmanager
    def offering(self, caller: Caller) -> Iterator[None]:
        """For the length of a turn. No call outlives it."""
        self._caller = caller
        try:
            yield
        finally:
            with self._guard:
                self._caller, self._calls, unfinished = None, {}, list(self._at_work)
            for call in unfinished:
                call.cancelled.set()
            for call in unfinished:
                call.done.wait()

    def attend(self, connection: socket.socket) -> None:
        """Answers one HTTP connection."""
        from gatekeeper.agents.mcp_http import answer_connection

        answer_connection(self, connection)

    def answer(self, message: object, hung_up: Callable[[], bool]) -> Json | None:
        """The reply to a JSON-RPC message, if it needs one."""
        if not isinstance(message, dict) or not isinstance(params := message.get("params") or {}, dict):
            return {"jsonrpc": "2.0", "id": None, **_error(_BAD_REQUEST, "Send one JSON-RPC message.")}
        if "id" not in message or "method" not in message:
            if message.get("method") == "notifications/cancelled":
                self._cancel(params.get("requestId"))
            return None
        match message["method"]:
            case "initialize":
                reply = {"result": self._greeting(params.get("protocolVersion"))}
            case "ping":
                reply = {"result": {}}
            case "tools/list":
                reply = {"result": {"tools": self.toolbox.tools}}
            case "tools/call":
                reply = self._call(message["id"], params, hung_up)
            case _:
                reply = _error(_NO_METHOD, "Method not found")
        return {"jsonrpc": "2.0", "id": message["id"], **reply}

    def _greeting(self, asked: object) -> Json:
        return {
            "protocolVersion": asked if asked in PROTOCOLS else PROTOCOLS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": SERVER, "version": __version__},
            "instructions": self.toolbox.instructions,
        }

    def _call(self, request: object, params: Json, hung_up: Callable[[], bool]) -> Json:
        name, arguments = params.get("name"), params.get("arguments") or {}
        names = [tool["name"] for tool in self.toolbox.tools]
        if name not in names or not isinstance(arguments, dict):
            return _error(_BAD_PARAMS, f"The tools are {', '.join(names)}. Each takes an object.")
        key = json.dumps([name, arguments], sort_keys=True)
        with self._guard:
            if self._caller is None:
                return {"result": _failure("no-turn", "The tools work only during a turn of the agent.")}
            if (call := self._calls.get(key)) is None or call.cancelled.is_set():
                if len(self._at_work) >= MOST_CALLS:
                    return {
                        "result": _failure("tools-busy", f"{MOST_CALLS} calls are running. Wait for them.")
                    }
                call = self._calls[key] = _Call()
                self._at_work.append(call)
                threading.Thread(target=self._work, args=(self._caller, name, arguments, call)).start()
            call.request = request
        return {"result": self._wait(key, call, hung_up)}

    def _wait(self, key: str, call: _Call, hung_up: Callable[[], bool]) -> Json:
        deadline = time.monotonic() + ANSWER_SECONDS
        while not call.done.wait(_POLL_SECONDS):
            if hung_up():
                call.cancelled.set()
            elif time.monotonic() > deadline:
                call.request, call.outlasted = None, True
                words = "It is still running. Make the same call again to wait for its result."
                return {**_result(words), "_meta": {"gatekeeper/running": True}}
        with self._guard:
            if self._calls.get(key) is call:
                del self._calls[key]
        return call.result

    def _work(self, caller: Caller, name: str, arguments: Json, call: _Call) -> None:
        try:
            call.result = _result(caller(name, arguments, call.cancelled.is_set))
        except GateError as error:
            call.result = _failure(error.code, f"{error.message} {error.next_step}".rstrip())
        except Exception as error:
            self.log.failure("tool.failed", error, tool=name)
            call.result = _failure("unexpected", f"The tool failed: {type(error).__name__}: {error}")
        finally:
            if call.outlasted and call.result:
                call.result["content"][0]["text"] += (
                    "\n\nWhat you have changed since the first call is not in this."
                )
            with self._guard:
                self._at_work = [other for other in self._at_work if other is not call]
            call.done.set()

    def _cancel(self, request: object) -> None:
        """OpenCode also cancels calls that have finished."""
        with self._guard:
            for call in self._at_work:
                if request is not None and call.request == request:
                    call.cancelled.set()


def no_tools(cause: str) -> Notice:
    return Notice("no-tools", f"The agent has not been given the gate's tools. {cause}")


def _result(text: str) -> Json:
    return {"content": [{"type": "text", "text": redact(storable(text))}], "isError": False}


def _failure(code: str, text: str) -> Json:
    return {**_result(f"[{code}] {text}"), "isError": True}


def _error(number: int, message: str) -> Json:
    return {"error": {"code": number, "message": message}}
