"""A loopback proxy that breaks connections to a server of the test's own on demand."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy:
    """`requests` holds the first bytes of each request. Streams are connections that asked for /event."""

    def __init__(self, target):
        self.requests = []
        self.refuse_streams = False
        self.rewrite_stream = lambda data: data
        self.lose_reply_to = None
        self._target = ("127.0.0.1", urlsplit(target).port)
        self.streams = []
        self._stalled = set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_streams(self):
        for client in self.streams:
            _hang_up(client)

    def stall_streams(self):
        self._stalled.update(self.streams)

    def close(self):
        self.cut_streams()
        _hang_up(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):  # closed
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(self._target) as server:
            doomed = threading.Event()
            threading.Thread(target=self._reply, args=(server, client, doomed), daemon=True).start()
            while data := client.recv(65536):
                self.requests.append(data)
                if data.startswith(b"GET /event"):
                    if self.refuse_streams:
                        break
                    self.streams.append(client)
                if self.lose_reply_to and self.lose_reply_to in data:
                    doomed.set()
                server.sendall(data)
            _hang_up(server)

    def _reply(self, server, client, doomed):
        with suppress(OSError):
            while (data := server.recv(65536)) and not doomed.is_set():
                if client not in self._stalled:
                    client.sendall(self.rewrite_stream(data) if client in self.streams else data)
        _hang_up(client)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
