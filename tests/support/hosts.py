"""Stand-ins for the world outside a sandbox, all on loopback: a web server, a database and the user's own proxy."""

import os
import re
import socket
import socketserver
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gatekeeper.core.config import SandboxConfig
from gatekeeper.core.layout import Layout
from gatekeeper.sandbox.confinement import Confinement
from gatekeeper.sandbox.ports import join
from gatekeeper.sandbox.spec import SandboxSpec
from tests.support.programs import require


class _Started:
    daemon_threads = True

    def __enter__(self):
        self.port, self.seen = self.server_address[1], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()


class Site(_Started, ThreadingHTTPServer):
    """Serves a folder, and echoes what is posted. `seen` holds each request's path and headers."""

    def __init__(self, folder, address=("127.0.0.1", 0), tls=None):
        super().__init__(address, partial(_Pages, directory=folder))
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class _Pages(SimpleHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, *details):
        self.server.seen.append((self.path, self.headers))

    def log_message(self, *details):
        pass


class Database(_Started, socketserver.ThreadingTCPServer):
    """Speaks first, as many do, and then answers one line in capitals."""

    def __init__(self, address=("127.0.0.1", 0)):
        super().__init__(address, _Capitals)


class _Capitals(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"ready ")
        self.wfile.write(self.rfile.readline().upper())


class OfficeProxy(_Started, socketserver.ThreadingTCPServer):
    """Whatever it is asked for, it connects to `port` of loopback. `seen` holds each request's head."""

    def __init__(self, port):
        self.target = ("127.0.0.1", port)
        super().__init__(("127.0.0.1", 0), _Chained)


class _Chained(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.server.seen.append(head)
        method, target, rest = head.split(" ", 2)
        with socket.create_connection(self.server.target) as far:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                far.sendall(f"{method} /{target.split('/', 3)[3]} {rest}\r\n".encode())
            join(self.connection, far)


def certify(folder, *names):
    """A server's TLS settings for these names, and the certificate that a client must trust."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    about = ["-subj", "/CN=test", "-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([require("openssl"), *request, *about, *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls, certificate


def confine(folder, spec=(), **config):
    require("bwrap")
    (folder / "work").mkdir(exist_ok=True)
    spec = SandboxSpec(work=folder / "work", home=folder / "home", **dict(spec))
    return Confinement(spec, SandboxConfig(**config), Layout(folder / "gate.git"))


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    """This machine's own proxy, package hosts and keys are no part of a test."""
    for name in list(os.environ):
        if re.search(
            r"(?i)^(pip|uv|npm_config|anthropic|openai)_|_(proxy|registry|key|token|bundle)$|GOPROXY", name
        ):
            monkeypatch.delenv(name)
    monkeypatch.setattr("gatekeeper.sandbox.package_hosts._SYSTEM_FILES", ())
