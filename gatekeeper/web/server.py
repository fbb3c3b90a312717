"""Starting and stopping the workbench."""

from __future__ import annotations

import asyncio
import logging
import os
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn

from gatekeeper.core.layout import Layout
from gatekeeper.core.log import Log
from gatekeeper.store.gate import Gate
from gatekeeper.store.users import local_user
from gatekeeper.web.address import Address, Site, listen, note_served, sign_in_link, site_of
from gatekeeper.web.app import create_app
from gatekeeper.web.changes import Changes
from gatekeeper.web.connections import IDLE_SECONDS, Connection
from gatekeeper.web.relay import Relay
from gatekeeper.web.rendering import compile_templates

_GRACE_SECONDS = 10


class Server(uvicorn.Server):
    def __init__(self, site: Site) -> None:
        self.changes = Changes(Layout(site.repo))
        self._relay = Relay(site.repo, self.changes)
        config = uvicorn.Config(
            create_app(site, self.changes, self._relay),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            http=Connection,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._relaying = asyncio.create_task(self._relay.run())
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.changes.close()  # event streams would otherwise hold the server open
        self._relaying.cancel()
        await super().shutdown(sockets)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Unlike uvicorn's, does not raise the signal again: being asked to stop is a server's normal end."""
        stops = (
            (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        )
        before = {number: signal.signal(number, self.handle_exit) for number in stops}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def serve(
    repo: str | os.PathLike[str],
    *,
    host: str = "127.0.0.1",
    port: int | None = None,
    url: str | None = None,
    open_browser: bool = True,
    link: bool = True,
    announce: Callable[[Address], None],
) -> None:
    """Returns after Ctrl-C or SIGTERM."""
    # This connection stays open, or SQLite would fold its write-ahead log back after every request.
    with Gate(repo) as gate, listen(host, port) as listener:
        site = site_of(gate.layout.repo, listener, host, url)
        server = Server(site)
        note_served(gate, site.url)
        logging.getLogger("uvicorn").addHandler(_ToGateLog(gate.log))
        gate.log.info("serving", url=site.url, exposed=site.exposed, actor=gate.actor)
        with server.capture_signals():
            printed = sign_in_link(gate, site.url, local_user(gate)) if link else None
            announce(Address(site.url, site.git_url(), printed, site.exposed))
            if link and open_browser and _has_desktop():
                # A link of its own: it stays on the browser's command line, where it is soon used up.
                own = sign_in_link(gate, site.url, local_user(gate))
                threading.Thread(target=webbrowser.open, args=(own,), daemon=True).start()
            compile_templates()
            server.run([listener])
        gate.log.info("stopped-serving", url=site.url)


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


class _ToGateLog(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__(logging.WARNING)
        self.log = log

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and record.exc_info[1]:
            self.log.failure("server-failed", record.exc_info[1])
        else:
            self.log.warning("server-warning", message=record.getMessage())
