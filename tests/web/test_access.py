"""Tokens, roles, and what every request must pass."""

import re

import pytest

from gatekeeper.store.users import ROLES
from gatekeeper.web.address import Site
from gatekeeper.web.app import PAGES
from gatekeeper.web.routing import LARGEST_FORM
from tests.support.workbench import Workbench

ROUTES = [route for page in PAGES for route in page.routes]


def ask(client, route):
    path = re.sub(r"\{\w+\}", "1", route.path)
    return client.request("POST" if "POST" in route.methods else "GET", path)


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


def sign_in(bench, secret):
    return bench.client().post("/signin", data={"token": secret})


def test_no_route_answers_without_a_valid_token(bench, world):
    world.ticket({"a.txt": "a"}, "A private title")
    unused_link = bench.link().partition("#")[2]
    for client in (bench.client(), bench.client(token="gk_wrong"), bench.client(token=unused_link)):
        for response in [*(ask(client, route) for route in ROUTES), client.get("/no/such/page")]:
            assert response.status_code == 401, response.url
            assert "private" not in response.text
            assert "auth" not in response.text


def test_every_route_refuses_the_roles_below_its_own(bench, world):
    world.ticket({"a.txt": "a"})
    order = list(ROLES)
    clients = {role: bench.client(f"has-{role}", role) for role in order}
    for route in ROUTES:
        for role in order[: order.index(route.role)]:
            response = ask(clients[role], route)
            assert (response.status_code, "forbidden" in response.text) == (403, True), (route.path, role)


def test_what_each_role_may_change():
    posts = {role: {r.path for r in ROUTES if "POST" in r.methods and r.role == role} for role in ROLES}
    assert posts["read"] == {"/signout", "/tickets/{ticket}/revoke", "/tickets/{ticket}/viewed"}
    assert {path.rpartition("/")[2] for path in posts["review"]} == {
        *("approve", "request-changes", "dismiss", "waive", "merge", "pause", "resume", "next"),
        *("withdraw-landing", "merge-when-ready"),
    }
    assert all(route.role == "admin" for route in ROUTES if route.path.startswith("/people"))


def test_a_link_works_once_and_its_key_ends_at_sign_out(bench):
    secret = bench.link().partition("#")[2]
    first = sign_in(bench, secret)
    assert "set-cookie" not in first.headers
    assert code_of(sign_in(bench, secret)) == (401, "bad-token")
    key = first.json()["key"]
    assert code_of(sign_in(bench, key)) == (401, "bad-token")  # a key cannot renew itself
    browser = bench.client(token=key)
    assert browser.get("/").status_code == 200
    browser.post("/signout")
    assert browser.get("/").status_code == 401


def test_signing_in_again_replaces_the_browsers_key(bench):
    browser = bench.client(token=sign_in(bench, bench.token("member", "read")).json()["key"])
    newer = browser.post("/signin", data={"token": bench.link().partition("#")[2]}).json()["key"]
    assert [client.get("/").status_code for client in (browser, bench.client(token=newer))] == [401, 200]


def test_an_old_link_or_token_is_refused(bench, world):
    link, token = bench.link().partition("#")[2], bench.token("member", "read")
    with world.open() as gate:
        gate.db.execute("UPDATE tokens SET expires_at = '2020-01-01T00:00:00.000Z'")
    assert code_of(sign_in(bench, link)) == (401, "bad-token")
    assert bench.client(token=token).get("/").status_code == 401


def test_revoking_a_token_signs_out_its_browsers_and_ends_their_streams(bench, world, monkeypatch):
    monkeypatch.setattr("gatekeeper.web.routes.events.RECHECK_SECONDS", 0.05)
    issued = world.json("user", "add", "member")
    browser = bench.client(token=sign_in(bench, issued["token"]).json()["key"])
    with browser.stream("GET", "/events") as stream:
        chunks = stream.iter_text()
        assert "changed" in next(chunks)
        world.cli("user", "revoke", issued["id"])
        assert all("changed" in chunk for chunk in chunks)  # and it ends
    assert browser.get("/").status_code == 401


def test_a_new_role_or_a_removal_holds_from_the_next_request(bench, world):
    member = bench.client("member", "admin")
    assert member.get("/people").status_code == 200
    world.cli("user", "role", "member", "read")
    assert member.get("/people").status_code == 403
    world.cli("user", "remove", "member")
    world.cli("user", "add", "member")
    assert member.get("/").status_code == 401


def test_no_secret_is_stored_or_logged(bench, world):
    token, link = bench.token("member", "push"), bench.link().partition("#")[2]
    keys = [sign_in(bench, secret).json()["key"] for secret in (token, link)]
    sign_in(bench, link)
    bench.client(token=token).get(f"/no/such/page?token={token}")
    world.git("ls-remote", f"http://git:{token}@127.0.0.1:{bench.port}/auth.git")
    stored = b"".join(path.read_bytes() for path in world.gate.rglob("*") if path.is_file())
    assert b"signed-in" in stored
    assert [secret for secret in (token, link, *keys) if secret.encode() in stored] == []


def test_what_a_browser_sends_unasked_proves_nothing(bench):
    token = bench.token("member", "admin")
    assert bench.client().post("/tickets", data={"title": "x"}, auth=("member", token)).status_code == 401
    assert bench.client().get("/", headers={"Cookie": f"key={token}"}).status_code == 401


def test_foreign_hosts_and_origins_are_refused_even_with_a_token(bench, world):
    member = bench.client("member", "admin")
    for header, value, code in (
        ("Host", "rebound.example", "bad-host"),
        ("Origin", "https://elsewhere.example", "bad-origin"),
        ("Origin", f"http://127.0.0.1:{bench.port + 1}", "bad-origin"),
        ("Origin", "null", "bad-origin"),
    ):
        response = member.post("/tickets", data={"title": "x"}, headers={header: value})
        assert (response.status_code, f"[{code}]" in response.text) == (403, True)
    assert world.json("ticket", "list") == []
    assert member.get("/", headers={"Origin": bench.url}).status_code == 200


@pytest.mark.parametrize(
    ("host", "on_loopback", "exposed"),
    [
        ("localhost:9000", True, True),
        ("[::1]:7420", True, True),
        ("gate.example.com", True, True),
        ("192.0.2.7:7420", False, True),
        ("localhost.example.com", False, False),
        ("example.com@localhost", False, False),
        ("localhost/x", False, False),
        ("localhost:x", False, False),
        ("[", False, False),
        ("", False, False),
    ],
)
def test_host_names(host, on_loopback, exposed):
    assert Site("auth.git", "https://gate.example.com").knows_host(host) == on_loopback
    assert Site("auth.git", "https://gate.example.com", exposed=True).knows_host(host) == exposed


def test_behind_a_proxy_the_public_address_is_accepted_and_shown(world):
    with Workbench(world, "https://Gate.example.com:443/") as bench:
        headers = {"Host": "gate.example.com", "Origin": "https://gate.example.com"}
        page = bench.client("member", "read").get("/", headers=headers)
    assert "git clone https://gate.example.com/auth.git" in page.text


def test_every_response_carries_a_strict_policy(bench):
    member = bench.client("member", "read")
    for response in (
        member.get("/"),
        member.get("/nothing"),
        bench.client().get("/"),
        member.get("/static/app.js"),
    ):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_large_bodies_are_refused_whether_or_not_they_state_their_length(bench, world):
    member = bench.client("member", "push")
    body = b"title=x&body=" + b"a" * LARGEST_FORM
    assert code_of(member.post("/tickets", content=body)) == (413, "too-large")
    assert code_of(member.post("/tickets", content=iter([body]))) == (413, "too-large")
    assert code_of(bench.client().post("/signin", content=body)) == (413, "too-large")
    assert world.json("ticket", "list") == []


def test_bad_input_gets_a_clear_error(bench, world):
    world.ticket({"a.txt": "a"})
    member = bench.client("member", "admin")
    without_input = ("/signout", "/review/next", "/queue/pause", "/queue/resume", "/attachments")
    for route in ROUTES:
        if "POST" in route.methods and route.path not in without_input:
            response = member.post(re.sub(r"\{\w+\}", "%FF-9", route.path), content=b"revision=%00&name=\xff")
            assert 400 <= response.status_code < 500, route.path
            assert response.json()["error"]["next"]
    for path in ("/?state=open&page=" + "9" * 30, "/tickets/1/review?revision=7", "/tickets/1/file?index=4"):
        assert member.get(path).status_code in (400, 404)
    assert member.get("/?q=%00%FF'%25&page=999999999999999").status_code == 200
