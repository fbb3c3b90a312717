"""Connections from the gate's machine outward, directly or through the user's own proxy."""

from __future__ import annotations

import base64
import os
import socket
from collections.abc import Iterable, Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import psutil

from gatekeeper.core.hosts import Address, Host, host_of
from gatekeeper.policy.problem import GateError

CONNECT_SECONDS = 30


class OwnProxy(NamedTuple):
    host: Host
    headers: list[tuple[bytes, bytes]]  # its login, which stays outside too


def own_proxy(scheme: str, env: Mapping[str, str] = os.environ) -> OwnProxy | None:
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    if not (name := next((name for name in names if env.get(name)), None)):
        return None
    url = env[name] if "://" in env[name] else f"http://{env[name]}"
    if not url.lower().startswith("http://") or not (host := host_of(url)):
        message = f"A listed network can go only through an http:// proxy, and ${name} is not one."
        raise GateError("bad-proxy", message, "Set http_proxy and https_proxy to your proxy's HTTP port.")
    login = unquote(urlsplit(url).netloc.rpartition("@")[0]).encode()
    return OwnProxy(host, [(b"Proxy-Authorization", b"Basic " + base64.b64encode(login))] if login else [])


def proxy_for(scheme: str, wanted: Host, env: Mapping[str, str] = os.environ) -> OwnProxy | None:
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if wanted.is_loopback or not (proxy := own_proxy(scheme, env)):
        return None
    exceptions = env.get("no_proxy") or env.get("NO_PROXY") or ""
    for word in exceptions.split(",") if (address := wanted.address) else ():
        with suppress(ValueError):  # a name, and not a range of addresses
            if address in ip_network(word.strip(), strict=False):
                return None
    return None if proxy_bypass_environment(str(wanted), {"no": exceptions.replace("*.", ".")}) else proxy


def look_up(host: Host) -> list[Address]:
    found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(ip_address(each[4][0]) for each in found))


def own_addresses() -> set[Address]:
    every = (each for card in psutil.net_if_addrs().values() for each in card)
    families = (socket.AF_INET, socket.AF_INET6)
    return {ip_address(each.address.partition("%")[0]) for each in every if each.family in families}


def dial(addresses: Iterable[Address], port: int | None) -> socket.socket:
    """The first that answers. They are never looked up again, so a name cannot change after it was judged."""
    failure = OSError("it has no address")
    for address in addresses:
        try:
            connection = socket.create_connection((str(address), port), CONNECT_SECONDS)
        except OSError as error:
            failure = error
        else:
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            return connection
    raise failure


def dial_proxy(proxy: OwnProxy) -> socket.socket:
    try:
        return dial(look_up(proxy.host), proxy.host.port)
    except OSError as error:
        raise OSError(f"your proxy at {proxy.host} does not answer ({cause_of(error)})") from error


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
