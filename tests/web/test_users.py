"""`gatekeeper user`, `gatekeeper serve` and the People page."""

import re
import signal
import socket

import httpx
import psutil
import pytest

from tests.support.runs import until
from tests.support.workbench import ServeCommand


def test_people_and_tokens_from_the_command_line(world):
    assert "No users yet" in world.cli("user", "list").out
    first = re.search(r"gk_\w+", world.cli("user", "add", "评审员", "--role", "review").out)[0]
    second = world.json("user", "token", "评审员", "--label", "laptop", "--days", "30")
    assert second["token"] != first
    assert second["expires_at"] > second["created_at"]
    listing = world.cli("user", "list").out
    assert "laptop" in listing
    assert "gk_" not in listing
    world.cli("user", "revoke", second["id"])
    (user,) = world.json("user", "list")
    assert (user["name"], user["role"], len(user["tokens"])) == ("评审员", "review", 1)
    world.fails("no-token", "user", "revoke", second["id"])
    world.fails("no-user", "user", "token", "nobody")
    world.fails("not-served", "user", "link")


def test_names_that_could_pass_for_someone_else_are_refused(world):
    for name in (
        "agent:opencode",
        "Agent:x",
        "a:b",
        "",
        "a\nReviewed-by",
        "a\u202eb",
        "x" * 65,
        "Gatekeeper",
    ):
        world.fails("bad-user-name", "user", "add", name)
    world.cli("user", "add", "member")
    for name in ("member", "MEMBER", "ｍｅｍｂｅｒ"):
        world.fails("user-exists", "user", "add", name)


def test_an_admin_manages_people_but_cannot_lock_themselves_out(bench):
    admin = bench.client("dev", "admin")
    member = bench.client(
        token=admin.post("/people", data={"name": "member", "role": "read"}).json()["secret"]
    )
    assert member.get("/people").status_code == 403
    admin.post("/people/role", data={"name": "member", "role": "admin"})
    assert "member" in member.get("/people").text
    assert member.post("/people/remove", data={"name": "MEMBER"}).json()["error"]["code"] == "own-account"
    admin.post("/people/remove", data={"name": "member"})
    assert member.get("/").status_code == 401


def test_serve_listens_on_loopback_and_gives_the_browser_a_link_of_its_own(world, tmp_path, monkeypatch):
    opened, fake_browser = tmp_path / "opened", tmp_path / "browser"
    fake_browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    fake_browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(fake_browser))
    monkeypatch.setattr(ServeCommand, "options", ())
    with ServeCommand(world) as served:
        listening = [one.laddr.ip for one in psutil.Process(served.process.pid).net_connections()]
        assert listening == ["127.0.0.1"]
        links = {
            re.search(r"http\S+#\w+", served.printed)[0],
            until(lambda: opened.exists() and opened.read_text().strip()),
            world.cli("user", "link").out.strip(),
        }
        assert len(links) == 3
        for link in links:
            address, _, secret = link.partition("#")
            key = httpx.post(address, data={"token": secret}, trust_env=False, timeout=60).json()["key"]
        with served.client(token=key).stream("GET", "/events") as stream:
            served.process.send_signal(signal.SIGINT)
            stream.read()  # an open page must not keep it running
        assert served.process.wait(60) == 0
    assert [(user["name"], user["role"]) for user in world.json("user", "list")] == [("dev", "admin")]


def test_a_taken_port_is_refused(world):
    with socket.create_server(("127.0.0.1", 0)) as other:
        world.fails("port-taken", "serve", "--port", other.getsockname()[1])


@pytest.mark.parametrize("url", ["gate.example.com", "https://example.com/gate", "https://a:b@example.com"])
def test_a_public_address_must_be_an_origin(world, url):
    world.fails("bad-url", "serve", "--port", "0", "--url", url)
