"""Passes an agent's requests to one fixed provider, with the real key where the placeholder was."""

from __future__ import annotations

import functools
import os
import re
import socket
import ssl
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

import h11

from gatekeeper.core.hosts import WEB_PORTS, Host, host_of
from gatekeeper.policy.problem import Problem
from gatekeeper.sandbox.dialing import CONNECT_SECONDS, cause_of, dial, dial_proxy, look_up, proxy_for
from gatekeeper.sandbox.exchange import Caller, end_to_end, onward, tunnel
from gatekeeper.sandbox.network import ListedNetwork

# In no other header: a provider may quote one that it does not understand.
_KEY_HEADERS = (b"authorization", b"x-api-key", b"x-goog-api-key", b"api-key")
# What a model is asked. The same key would also open the account's files, batches and settings.
_ENDPOINTS = re.compile(
    r"(?:/v\d\w*)?(?:/openai)?(?:/deployments/[\w.-]+)?/(?:messages(?:/count_tokens)?|chat(?:/completions)?"
    r"|completions|responses(?:/compact|/input_tokens)?|embeddings|models(?:/[\w@.:-]+){0,2})"
)


def forward(network: ListedNetwork, url: str, keys: Mapping[str, str], connection: socket.socket) -> None:
    """`keys` leads from each placeholder to its key."""
    caller, provider = Caller(connection), host_of(url)
    if not (request := caller.request()) or not provider:
        return
    path = request.target.decode().partition("?")[0]
    if any(name == b"upgrade" and value.lower() == b"websocket" for name, value in request.headers):
        return caller.refuse(426, "gatekeeper forwards no WebSockets.")  # on which Codex turns to plain HTTP
    if not asks_a_model(path, urlsplit(url).path):
        message = f"gatekeeper adds your key only to requests for a model, and {path[:200]} is not one."
        if request.method != b"HEAD":  # by which agents only warm a connection
            network.tell(Problem("request-refused", message))
        return caller.refuse(404, message)
    try:
        _send(caller, request, url, provider, keys, network)
    except (OSError, h11.ProtocolError) as error:
        # h11 would quote a header that it cannot send.
        cause = "the key or the request is malformed" if isinstance(error, h11.LocalProtocolError) else ""
        network.log.warning("network.failed", host=str(provider), message=cause or cause_of(error))
        network.heard_from()
        caller.fail(f"gatekeeper cannot reach {provider}: {cause or cause_of(error)}.")


def asks_a_model(path: str, base: str) -> bool:
    base = base.rstrip("/")
    rest = unquote(path[len(base) :])
    return path.startswith(base) and ".." not in rest and bool(_ENDPOINTS.fullmatch(rest))


def _send(
    caller: Caller,
    request: h11.Request,
    url: str,
    provider: Host,
    keys: Mapping[str, str],
    network: ListedNetwork,
) -> None:
    scheme, target = urlsplit(url).scheme, request.target.decode()
    authority = str(Host(provider.name) if provider.port == WEB_PORTS[scheme] else provider)
    headers = [
        (name, _with_key(name, value, keys)) for name, value in end_to_end(request.headers.raw_items())
    ]
    if not (proxy := proxy_for(scheme, provider)):
        far = dial(look_up(provider), provider.port)
    elif scheme == "https":
        far = tunnel(proxy, provider)[0]
    else:
        far, target, headers = dial_proxy(proxy), f"http://{authority}{target}", headers + proxy.headers
    if scheme == "https":
        far.settimeout(CONNECT_SECONDS)
        far = _trust().wrap_socket(far, server_hostname=provider.name)
        far.settimeout(None)
    with far:
        caller.relay(onward(request, target, authority, headers), far, network.heard_from)


def _with_key(name: bytes, value: bytes, keys: Mapping[str, str]) -> bytes:
    scheme = b"Bearer " if value.startswith(b"Bearer ") else b""
    key = keys.get(value.removeprefix(scheme).decode("latin-1")) if name.lower() in _KEY_HEADERS else None
    return scheme + os.fsencode(key) if key else value


@functools.cache
def _trust() -> ssl.SSLContext:
    """The system's authorities or $SSL_CERT_FILE, and those that the agent would have added."""
    import certifi

    context = ssl.create_default_context()
    if not context.cert_store_stats()["x509_ca"]:
        context.load_verify_locations(certifi.where())
    if os.path.isfile(extra := os.environ.get("NODE_EXTRA_CA_CERTS", "")):
        context.load_verify_locations(extra)
    return context
