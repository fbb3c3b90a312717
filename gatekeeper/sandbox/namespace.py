"""One sandbox's private network, from outside. This process listens and connects in it, so nothing relays inside."""

from __future__ import annotations

import fcntl
import os
import select
import socket
import struct
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from gatekeeper.core.log import Log
from gatekeeper.sandbox import ports

PYTHON = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
_SET_ADDRESS = 0x8916  # SIOCSIFADDR
_ANSWER_SECONDS = 60

Doors = Mapping[tuple[str, int], ports.Handler]


class Namespace:
    """Start bubblewrap with `options`, `launcher` and `descriptors`, then call `open`, or else `close`."""

    def __init__(self, names: Mapping[str, str]) -> None:
        self._channel, self._theirs = socket.socketpair()
        self._channel.settimeout(_ANSWER_SECONDS)
        self._guard = threading.Lock()
        self._ports: list[ports.Port] = []
        self._hosts = open(os.memfd_create("hosts"), "w+b", buffering=0)  # noqa: SIM115
        lines = [f"127.0.0.1 localhost {socket.gethostname()}", "::1 localhost"]
        lines += [f"{address} {name}" for name, address in names.items()]
        self._hosts.write("".join(f"{line}\n" for line in lines).encode())
        self._hosts.seek(0)
        self.descriptors = (self._theirs.fileno(), self._hosts.fileno())
        self.options = ["--unshare-net", "--as-pid-1"]
        if os.path.isfile("/etc/hosts"):
            self.options += ["--ro-bind-data", str(self._hosts.fileno()), os.path.realpath("/etc/hosts")]
        source = Path(__file__).with_name("launcher.py").read_text(encoding="utf-8")
        self.launcher = [str(PYTHON), "-IS", "-c", source, str(self._theirs.fileno())]

    def open(self, doors: Doors, log: Log) -> None:
        """Listens at each address and port, and only then lets the program start."""
        self._theirs.close()
        self._hosts.close()
        try:
            for index, ((address, number), handle) in enumerate(doors.items()):
                self._ports.append(ports.serve(self._listen(address, number, f"lo:{index}"), handle, log))
            self._channel.sendall(b"g")
        except ConnectionError:  # the sandbox did not start, and its own output says why
            self.close()
        else:
            threading.Thread(target=self._close_at_its_end, daemon=True).start()

    def expose(self, number: int, log: Log) -> int:
        """A port of this machine's loopback that leads to one inside, for as long as the sandbox lasts."""

        def lead_in(connection: socket.socket) -> None:
            with self._socket() as inner:
                inner.connect((ports.LOOPBACK, number))
                ports.join(connection, inner)

        self._ports.append(
            ports.serve(socket.create_server((ports.LOOPBACK, 0)), lead_in, log, counted=False)
        )
        return self._ports[-1].number

    def close(self) -> None:
        for port in self._ports:
            port.close()
        with self._guard:
            for each in (self._channel, self._theirs, self._hosts):
                each.close()

    def _listen(self, address: str, number: int, alias: str) -> socket.socket:
        listener = self._socket()
        try:
            if not address.startswith("127."):
                request = struct.pack(
                    "16sH2x4s16x", alias.encode(), socket.AF_INET, socket.inet_aton(address)
                )
                fcntl.ioctl(listener, _SET_ADDRESS, request)
            listener.bind((address, number))
            listener.listen(socket.SOMAXCONN)
        except OSError as error:
            listener.close()
            raise OSError(
                error.errno, f"cannot listen at {address}:{number} inside ({error.strerror})"
            ) from error
        return listener

    def _socket(self) -> socket.socket:
        with self._guard:
            if self._channel.fileno() < 0:
                raise ConnectionResetError("the sandbox has ended")
            self._channel.sendall(b"s")
            numbers = socket.recv_fds(self._channel, 1, 1)[1]
        if not numbers:
            raise ConnectionResetError("the sandbox has ended")
        os.set_inheritable(numbers[0], False)
        fresh = socket.socket(fileno=numbers[0])
        if (fresh.family, fresh.type) != (socket.AF_INET, socket.SOCK_STREAM):
            fresh.close()
            raise ConnectionResetError("the sandbox sent something other than a TCP socket")
        fresh.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return fresh

    def _close_at_its_end(self) -> None:
        hang_up = select.poll()
        hang_up.register(self._channel, select.POLLHUP)
        hang_up.poll()
        self.close()
