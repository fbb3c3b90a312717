"""`install --recommended`. The project's `npm test` is real, and needs no package."""

import json
import tomllib
from ipaddress import ip_address

import pytest

from gatekeeper.sandbox import dialing
from tests.support import hosts
from tests.support.installs import codes
from tests.support.programs import require


def node_project(site, **scripts):
    require("npm")
    site.commit({"package.json": json.dumps({"name": "p", "version": "1.0.0", "scripts": scripts})})


def test_a_new_gate_gets_checks_and_the_rest_but_still_needs_a_person(site):
    site.write({".husky/pre-commit": "git diff --cached --check\n", ".githooks/pre-commit": "not executable"})
    node_project(site, test="test ! -e bad")
    report = site.install(site.gate, "--recommended")
    written = tomllib.loads(site.config_file.read_text())
    assert (written["checks"]["tests"]["run"], written["checks"]["tests"]["probe"]) == ("npm test", True)
    assert (written["sandbox"]["network"], written["receipts"]["sign"]) == ("listed", True)
    assert {"runner.setup", "checks.tests.cache", "runner.resume", "checks.husky.run"} < {*report["settings"]}
    assert set(written["checks"]) == {"tests", "husky"} and codes(report["notes"]) == ["left-off"]
    assert [(each["name"], each["status"]) for each in report["checks"]] == [("tests", "passed")]

    name = site.ticket({"a": "a\n"})
    site.cli("check", name)
    site.refused("not-approved", "HEAD:main")


def test_what_the_user_had_set_stays_and_a_failing_branch_is_told(gated):
    gated.configure(
        checks__own__run="echo broken before; false", runner__resume=False, sandbox__network="open"
    )
    said = gated.cli("install", "--recommended").out
    assert "The check own already fails on main" in said and "│ broken before" in said
    assert "review.max_rounds = 2" in said.partition("Left as you had set it")[0]
    before = gated.config_file.read_bytes()
    report = gated.install("--recommended")
    assert report["own_settings"] == {"runner.resume": False, "sandbox.network": "open"}
    assert (report["settings"], gated.config_file.read_bytes()) == ({}, before)
    assert "check-failed" in codes(report["warnings"])


def test_without_a_sandbox_the_network_stays_open_and_no_tests_are_told(gated):
    gated.configure(sandbox__mode="off")
    report = gated.install("--recommended")
    assert "sandbox.network" not in report["settings"] and "left-off" in codes(report["notes"])
    assert "no-checks" in codes(report["warnings"])


@pytest.mark.offline
def test_a_package_host_at_a_private_address_is_listed_and_no_other(gated, tmp_path, monkeypatch):
    monkeypatch.setattr(dialing, "look_up", lambda _: [ip_address("127.0.0.1")])
    fetch = f"{require('curl')} -sf --proxytunnel"
    gated.configure(
        runner__setup=f"{fetch} http://pypi.org:443/ && {fetch} http://other.example:443/",
        checks__own__run="true",
    )
    with hosts.Site(tmp_path, ("127.0.0.1", 443)) as mirror:
        report = gated.install("--recommended")
    assert (report["settings"]["sandbox.allow"], len(mirror.seen)) == (["pypi.org:443"], 1)
    assert any("sandbox.allow other.example" in each["next"] for each in report["warnings"])
