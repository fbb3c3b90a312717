"""Silent clients are let go, and the nginx example of the manual works."""

import os
import re
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from httpx_sse import connect_sse
from playwright.sync_api import expect

from tests.support.programs import require
from tests.support.runs import PATIENCE, PAUSE, until
from tests.support.workbench import Workbench, send

HOST = "gate.localhost"  # curl and Chromium take this to loopback without asking DNS


def test_idle_and_half_sent_connections_are_closed_but_streams_are_not(bench, world, monkeypatch):
    for limit in ("connections.HEAD_SECONDS", "routing.FORM_SECONDS", "git_http.SILENCE_SECONDS"):
        monkeypatch.setattr(f"gatekeeper.web.{limit}", 4)
    host, body = "HTTP/1.1\r\nHost: localhost\r\n", "Content-Length: 100\r\n\r\n00"
    pusher = f"Authorization: Bearer {bench.token('member', 'push')}\r\n"
    pack = "Content-Type: application/x-git-receive-pack-request\r\n"
    last_words = {
        "": b"",
        f"GET / {host}": b"",
        f"GET /static/icon.svg {host}\r\nGET / HT": b"200 OK",
        f"POST /signin {host}{body}": b"too-slow",
        f"POST /auth.git/git-receive-pack {host}{body}": b"sign-in",
        f"POST /auth.git/git-receive-pack {host}{pusher}{pack}{body}": b"too-slow",
    }
    with connect_sse(bench.client("member", "push"), "GET", "/events") as stream:
        clients = []
        for sent in last_words:
            clients.append(socket.create_connection(("127.0.0.1", bench.port), PATIENCE))
            clients[-1].sendall(sent.encode())
        for client, words in zip(clients, last_words.values(), strict=True):
            with client, client.makefile("rb") as answer:
                assert words in answer.read()  # which ends only when the server closes
        bench.token("peer", "read")
        messages = stream.iter_sse()
        assert [next(messages).event for _ in range(2)] == ["changed"] * 2


@pytest.fixture
def proxied(world, tmp_path, monkeypatch):
    """The manual's server block, with only its name, ports and certificate changed."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    program, folder = require("nginx"), tmp_path / "nginx"
    folder.mkdir()
    certificate = f"req -x509 -newkey rsa:2048 -nodes -keyout gate.key -out gate.pem -subj /CN={HOST}"
    subprocess.run([require("openssl"), *certificate.split()], cwd=folder, check=True, capture_output=True)
    manual = (Path(__file__).parents[2] / "docs" / "teams.md").read_text()
    server = textwrap.dedent(re.search(r"(?s)    # nginx\n(.*?\n    }\n)", manual)[1])
    with socket.socket() as reserved:
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        if sys.platform != "linux":  # only Linux lets nginx listen on a port that stays reserved
            reserved.close()
        with Workbench(world, f"https://{HOST}:{port}") as bench:
            for example, real in (
                ("443", f"127.0.0.1:{port}"),
                ("127.0.0.1:7420", f"127.0.0.1:{bench.port}"),
                ("gate.example.com", HOST),
                ("/etc/ssl", str(folder)),
            ):
                server = server.replace(example, real)
            kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
            paths = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
            process = "daemon off; master_process off; pid nginx.pid; events {}"
            (folder / "nginx.conf").write_text(f"{process} http {{ access_log off; {paths} {server} }}")
            with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
                try:
                    until(lambda: (folder / "nginx.pid").exists() or nginx.poll() is not None)
                    assert nginx.poll() is None
                    yield bench, folder / "gate.pem"
                finally:
                    nginx.terminate()


def test_the_nginx_example_carries_a_push_and_live_events_over_tls(proxied, world, browser, shell_agent):
    bench, certificate = proxied
    page = bench.page(browser, None, ignore_https_errors=True)
    page.goto(bench.link().replace(bench.url, bench.public_url))
    expect(page.get_by_text("No tickets yet")).to_be_visible()

    remote = bench.public_url.replace("//", f"//git:{bench.token('member', 'push')}@") + "/auth.git"
    trusting = {"GIT_SSL_CAINFO": str(certificate), "no_proxy": "*"}
    world.start()
    world.commit({"large.bin": os.urandom(3_000_000)}, "Through the proxy")  # past git's and nginx's 1 MB
    world.git("push", remote, "HEAD:refs/for/main", env=trusting)
    assert world.json("ticket", "show", "T-1")["author"] == "member"
    world.git("clone", remote, str(world.root / "again"), env=trusting)

    page.get_by_text("Through the proxy").click()
    page.get_by_role("link", name="Conversation").click()
    send(page, "true")
    expect(page.locator("#R-1")).to_be_visible()
    send(page, f"echo streamed; {PAUSE}")
    expect(page.locator("#R-2-answer")).to_have_text("streamed")
    shell_agent.release()
    expect(page.locator("#R-2-head")).to_contain_text("Succeeded")
    assert bench.page_errors == []
