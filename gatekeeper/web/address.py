"""Where the workbench listens, and the names under which it may be reached."""

from __future__ import annotations

import errno
import ipaddress
import os
import socket
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from gatekeeper.core.database import get_meta, set_meta
from gatekeeper.core.text import one_line
from gatekeeper.policy.problem import Command, GateError
from gatekeeper.store.gate import Gate
from gatekeeper.store.tokens import issue_link
from gatekeeper.store.users import User

USUAL_PORTS = range(7420, 7440)
_SERVED_AT = "workbench_url"


@dataclass(frozen=True)
class Address:
    url: str
    git_url: str
    link: str | None
    exposed: bool


@dataclass(frozen=True)
class Site:
    """One served gate."""

    repo: str
    url: str
    exposed: bool = False  # listening beyond loopback

    @property
    def name(self) -> str:
        return one_line(os.path.basename(self.repo).removesuffix(".git")) or "gate"

    def knows_host(self, header: str) -> bool:
        """A foreign name means DNS rebinding. An IP address cannot be rebound; a tunnel may change the port."""
        try:
            parts = urlsplit(f"//{header}")
            if parts.netloc != header or "@" in header or parts.port == 0:
                return False
            if parts.hostname in ("localhost", urlsplit(self.url).hostname):
                return True
            return ipaddress.ip_address(parts.hostname or "").is_loopback or self.exposed
        except ValueError:
            return False

    def url_for(self, host: str) -> str:
        """As seen by a client that came by the name `host`."""
        return f"http://{host}" if host and self.url.startswith("http:") else self.url

    def git_url(self, host: str = "") -> str:
        return f"{self.url_for(host)}/{quote(self.name)}.git"


def listen(host: str, port: int | None) -> socket.socket:
    """A port that was asked for is never swapped for another."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for attempt in USUAL_PORTS if port is None else [port]:
        try:
            listener = socket.create_server((host, attempt), family=family)
        except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                reason = f"Cannot listen on {one_line(host)}, port {attempt}: {error}."
                raise GateError("cannot-listen", reason, Command("serve")) from error
        else:
            # Connections inherit this. Without it a small write waits 40 ms for the one before.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    taken = f"Port {port} is" if port else f"Ports {USUAL_PORTS[0]} to {USUAL_PORTS[-1]} are"
    raise GateError("port-taken", f"{taken} in use by another program.", Command("serve --port 0"))


def site_of(repo: str, listener: socket.socket, host: str, url: str | None) -> Site:
    bound, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(bound)
    name = socket.gethostname() if address.is_unspecified else f"[{host}]" if ":" in host else host
    return Site(repo, _origin(url or f"http://{name}:{port}"), not address.is_loopback)


def note_served(gate: Gate, url: str) -> None:
    with gate.transaction():
        set_meta(gate.db.conn, _SERVED_AT, url)


def served_url(gate: Gate) -> str:
    if url := get_meta(gate.db.conn, _SERVED_AT):
        return url
    raise GateError("not-served", "This gate's workbench has never been started.", Command("serve"))


def sign_in_link(gate: Gate, url: str, user: User) -> str:
    """The secret is in the fragment, which browsers send to no server or proxy."""
    return f"{url}/signin#{issue_link(gate, user)}"


def _origin(url: str) -> str:
    problem = GateError(
        "bad-url",
        "--url takes only a scheme, a host and perhaps a port.",
        "Write it like: --url https://gate.example.com",
    )
    try:
        parts = urlsplit(url.lower().rstrip("/"))
        port = parts.port
    except ValueError as error:
        raise problem from error
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in url or any(parts[2:]):
        raise problem
    usual = {"http": 80, "https": 443}[parts.scheme]
    return f"{parts.scheme}://{parts.netloc.removesuffix(f':{port}') if port == usual else parts.netloc}"
