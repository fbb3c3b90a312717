"""HTTP/1.1 on a socket, for the proxy and the key forwarder. A connection carries one request."""

from __future__ import annotations

import socket
from collections.abc import Callable, Iterable
from contextlib import suppress

import h11

from gatekeeper.core.hosts import Host
from gatekeeper.sandbox.dialing import CONNECT_SECONDS, OwnProxy, dial_proxy
from gatekeeper.sandbox.ports import CHUNK

Headers = Iterable[tuple[bytes, bytes]]

_HEAD_SECONDS = 60
_LONGEST_HEAD = 100_000
_FOR_ONE_HOP = {b"connection", b"keep-alive", b"upgrade", b"te", b"expect", b"host"}
_CLOSE = (b"Connection", b"close")


class Peer:
    def __init__(self, connection: socket.socket, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.socket = connection
        self.http = h11.Connection(role, _LONGEST_HEAD)

    def read(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(self.socket.recv(CHUNK))
        return event

    def send(self, *events: h11.Event) -> None:
        for event in events:
            if data := self.http.send(event):
                self.socket.sendall(data)

    def pass_body(self, to: Peer) -> None:
        while isinstance(event := self.read(), h11.Data):
            to.send(event)
        to.send(h11.EndOfMessage())


class Caller(Peer):
    """A program in the sandbox."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection, h11.SERVER)

    def request(self) -> h11.Request | None:
        """None if no sound one came."""
        self.socket.settimeout(_HEAD_SECONDS)
        try:
            event = self.read()
        except TimeoutError:
            return None
        except h11.RemoteProtocolError as error:
            self.refuse(error.error_status_hint, "This is not a request that gatekeeper can read.")
            return None
        self.socket.settimeout(None)
        return event if isinstance(event, h11.Request) else None

    def refuse(self, status: int, why: str) -> None:
        """Some programs show only the reason phrase, and others only the body."""
        body = f"{why}\n".encode()
        headers = [(b"Content-Type", b"text/plain"), (b"Content-Length", b"%d" % len(body)), _CLOSE]
        reason = " ".join(why.split()).encode("ascii", "replace")
        head = self.http.send(h11.Response(status_code=status, reason=reason, headers=headers))
        self.socket.sendall(head + body)
        # Closing with the request's body unread would reset the connection, and lose this reply.
        self.socket.settimeout(1)
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
            while self.socket.recv(CHUNK):
                pass

    def relay(self, request: h11.Request, far: socket.socket, on_reply: Callable[[], None]) -> None:
        """Sends `request` and the caller's body, and passes the reply back as it comes. Follows no redirect."""
        server = Peer(far, h11.CLIENT)
        if self.http.they_are_waiting_for_100_continue:
            self.send(h11.InformationalResponse(status_code=100, headers=[]))
        server.send(request)
        with suppress(ConnectionError):  # a server may answer without reading it all
            self.pass_body(server)
        reply = _final_reply(server)
        on_reply()
        headers = [*end_to_end(reply.headers.raw_items()), _CLOSE]
        self.send(h11.Response(status_code=reply.status_code, reason=reply.reason, headers=headers))
        server.pass_body(self)

    def fail(self, why: str) -> None:
        """Once a reply has begun, breaking it off is the only way to say so."""
        if self.http.our_state is h11.SEND_RESPONSE:
            self.refuse(502, why)


def end_to_end(headers: Headers) -> list[tuple[bytes, bytes]]:
    lowered = ((name.lower(), name, value) for name, value in headers)
    kept = [each for each in lowered if each[0] not in _FOR_ONE_HOP and not each[0].startswith(b"proxy-")]
    # With both, two servers might disagree on where the body ends.
    is_chunked = any(key == b"transfer-encoding" for key, _, _ in kept)
    return [(name, value) for key, name, value in kept if not (is_chunked and key == b"content-length")]


def onward(request: h11.Request, target: str, authority: str, headers: Headers) -> h11.Request:
    headers = [(b"Host", authority.encode()), *headers, _CLOSE]
    return h11.Request(method=request.method, target=target, headers=headers)


def tunnel(proxy: OwnProxy, wanted: Host) -> tuple[socket.socket, bytes]:
    """A connection through the user's own proxy, and what the far end has said already."""
    server = Peer(dial_proxy(proxy), h11.CLIENT)
    try:
        server.socket.settimeout(CONNECT_SECONDS * 2)
        headers = [(b"Host", str(wanted).encode()), *proxy.headers]
        server.send(h11.Request(method="CONNECT", target=str(wanted), headers=headers), h11.EndOfMessage())
        if not 200 <= (status := _final_reply(server).status_code) < 300:
            raise OSError(f"your proxy at {proxy.host} answered with status {status}")
        server.socket.settimeout(None)
    except BaseException:
        server.socket.close()
        raise
    return server.socket, bytes(server.http.trailing_data[0])


def _final_reply(server: Peer) -> h11.Response:
    while isinstance(reply := server.read(), h11.InformationalResponse):
        pass
    if not isinstance(reply, h11.Response):
        raise ConnectionResetError("it hung up without a reply")
    return reply
