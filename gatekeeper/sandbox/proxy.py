"""The HTTP proxy that is a listed network's way out. It does not look into TLS."""

from __future__ import annotations

import socket
from typing import TYPE_CHECKING

import h11

from gatekeeper.core.hosts import Host, host_of, parse_host
from gatekeeper.policy.problem import GateError
from gatekeeper.sandbox.dialing import cause_of, dial, dial_proxy, proxy_for
from gatekeeper.sandbox.exchange import Caller, end_to_end, onward, tunnel
from gatekeeper.sandbox.ports import join

if TYPE_CHECKING:
    from gatekeeper.sandbox.network import ListedNetwork


def attend(network: ListedNetwork, connection: socket.socket) -> None:
    caller = Caller(connection)
    if not (request := caller.request()):
        return
    if not (wanted := _destination(request)):
        return caller.refuse(400, "gatekeeper's proxy takes CONNECT host:port, or a whole http:// address.")
    try:
        (_tunnel if request.method == b"CONNECT" else _fetch)(network, caller, request, wanted)
    except GateError as refusal:
        caller.refuse(403, f"{refusal.message} Only a person can change that.")
    except (OSError, h11.ProtocolError) as error:
        network.log.warning("network.failed", host=str(wanted), message=cause_of(error))
        caller.fail(f"gatekeeper cannot reach {wanted}: {cause_of(error)}.")


def _destination(request: h11.Request) -> Host | None:
    target = request.target.decode()
    if request.method != b"CONNECT":
        return host_of(target) if target.startswith("http://") else None
    try:
        wanted = parse_host(target)
    except ValueError:
        return None
    return wanted if wanted.port and "*" not in wanted.name else None


def _tunnel(network: ListedNetwork, caller: Caller, request: h11.Request, wanted: Host) -> None:
    proxy = proxy_for("https", wanted)
    addresses = network.judge(wanted, is_proxied=bool(proxy))
    far, greeting = tunnel(proxy, wanted) if proxy else (dial(addresses, wanted.port), b"")
    with far:
        caller.send(h11.Response(status_code=200, reason=b"Connected", headers=[]))
        caller.socket.sendall(greeting)
        far.sendall(caller.http.trailing_data[0])
        join(caller.socket, far, lambda: network.heard_from(wanted))


def _fetch(network: ListedNetwork, caller: Caller, request: h11.Request, wanted: Host) -> None:
    proxy = proxy_for("http", wanted)
    addresses = network.judge(wanted, is_proxied=bool(proxy))
    # Spelled anew, so that no server reads another host out of it than the one that was judged.
    authority = str(Host(wanted.name) if wanted.port == 80 else wanted)
    target = "/" + request.target.decode().removeprefix("http://").partition("/")[2]
    headers = end_to_end(request.headers.raw_items())
    if proxy:
        target, headers = f"http://{authority}{target}", headers + proxy.headers
    with dial_proxy(proxy) if proxy else dial(addresses, wanted.port) as far:
        caller.relay(onward(request, target, authority, headers), far, lambda: network.heard_from(wanted))
