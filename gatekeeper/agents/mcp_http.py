"""MCP's streamable HTTP, in its plainest form: one POST and one JSON reply on each connection."""

from __future__ import annotations

import hmac
import json
import selectors
import socket
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from gatekeeper.agents.mcp import ToolServer

LARGEST_REQUEST = 1_000_000


def answer_connection(tools: ToolServer, connection: socket.socket) -> None:
    _Request(connection, ("", 0), cast(Any, tools))


class _Request(BaseHTTPRequestHandler):
    timeout = 30  # for sending the request and taking the reply, not for the work between them

    def do_POST(self) -> None:
        tools, length = cast("ToolServer", self.server), self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit()):
            return self._reply(HTTPStatus.LENGTH_REQUIRED)
        if len(length) > 20 or int(length) > LARGEST_REQUEST:
            return self._reply(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        body = self.rfile.read(int(length))
        if not hmac.compare_digest(self.path.encode(), tools.path.encode()):
            return self._reply(HTTPStatus.NOT_FOUND)
        try:
            message = json.loads(body)
        except (ValueError, RecursionError) as error:
            fault = {"code": -32700, "message": f"This is not JSON: {error}"}
            return self._reply(HTTPStatus.BAD_REQUEST, {"jsonrpc": "2.0", "id": None, "error": fault})
        reply = tools.answer(message, self._hung_up)
        self._reply(HTTPStatus.OK if reply else HTTPStatus.ACCEPTED, reply)

    def do_GET(self) -> None:
        """The server starts no stream of its own, and has no session to end."""
        self._reply(HTTPStatus.METHOD_NOT_ALLOWED)

    do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Calls are in the gate's log."""

    def _hung_up(self) -> bool:
        """Nothing more is due on this connection but its end."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.connection, selectors.EVENT_READ)
            return bool(selector.select(0))

    def _reply(self, status: HTTPStatus, content: object = None) -> None:
        body = json.dumps(content).encode() if content else b""
        self.send_response(status)
        if body:
            self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)
