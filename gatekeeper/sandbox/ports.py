"""A listening port whose connections this process serves, each in a thread."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from gatekeeper.core.log import Log

LOOPBACK = "127.0.0.1"
CHUNK = 262_144
# For all ports together. More wait their turn, so that a sandbox cannot use up this process's descriptors.
_CONNECTIONS = threading.BoundedSemaphore(256)
_LINGER_SECONDS = 300

Handler = Callable[[socket.socket], object]


class Port:
    def __init__(self, number: int, close: Callable[[], object]) -> None:
        self.number, self.close = number, close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def serve(listener: socket.socket, handle: Handler, log: Log, *, counted: bool = True) -> Port:
    """Only the gate's own connections are not `counted`: they must get through when a sandbox holds the rest."""
    closed, room = threading.Event(), _CONNECTIONS if counted else threading.Semaphore(256)

    def attend(connection: socket.socket) -> None:
        try:
            with connection, suppress(ConnectionError):  # the other side has hung up
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                handle(connection)
        except Exception as error:
            log.failure("port.connection-failed", error)
        finally:
            room.release()

    def accept() -> None:
        while not closed.is_set():
            try:
                connection, _ = listener.accept()
            except OSError as error:
                if not closed.wait(1):
                    log.failure("port.accept-failed", error)
                continue
            room.acquire()
            threading.Thread(target=attend, args=(connection,), daemon=True).start()

    def close() -> None:
        closed.set()
        _shut(listener, socket.SHUT_RDWR)  # closing alone would not wake `accept`
        listener.close()

    port = Port(listener.getsockname()[1], close)
    threading.Thread(target=accept, name=f"port {port.number}", daemon=True).start()
    return port


def join(near: socket.socket, far: socket.socket, on_reply: Callable[[], None] = lambda: None) -> None:
    """Copies bytes both ways until both have ended."""

    def copy(source: socket.socket, target: socket.socket, on_data: Callable[[], None]) -> None:
        try:
            while data := source.recv(CHUNK):
                on_data()
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
        except OSError:  # one side broke off, which the other learns in the same way
            _shut(near, socket.SHUT_RDWR)
            _shut(far, socket.SHUT_RDWR)

    replies = threading.Thread(target=copy, args=(far, near, on_reply), daemon=True)
    replies.start()
    copy(near, far, lambda: None)
    replies.join(_LINGER_SECONDS)
    _shut(far, socket.SHUT_RDWR)


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):  # it is closed already
        connection.shutdown(how)
