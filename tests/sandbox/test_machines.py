"""Machines that are not like this one."""

import os
import subprocess

import pytest

from gatekeeper.clones import workspace
from gatekeeper.core.config import SandboxConfig
from gatekeeper.sandbox import mounts, probe
from tests.support.programs import require
from tests.support.sandbox import write


def put_on_path(monkeypatch, folder, **scripts):
    write(folder, {name: f"#!/bin/sh\n{script}\n" for name, script in scripts.items()})
    for name in scripts:
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_where_apparmor_forbids_bubblewrap_the_step_writes_and_loads_its_profile(tmp_path, monkeypatch):
    refuse = "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    put_on_path(
        monkeypatch, tmp_path / "my bin", bwrap=refuse, sudo='"$@"', apparmor_parser='echo "$1"; cat "$2"'
    )
    write(tmp_path, {"switch": "1\n", "profiles/other": ""})
    monkeypatch.setattr(probe, "APPARMOR_SWITCH", tmp_path / "switch")
    monkeypatch.setattr(probe, "APPARMOR_PROFILES", tmp_path / "profiles")
    monkeypatch.setattr(os, "getuid", lambda: 1000)

    def loaded():
        probe._try.cache_clear()
        found = probe.probe(SandboxConfig())
        assert found.state == "forbidden"
        said = subprocess.run(found.next_step.partition(": ")[2], shell=True, capture_output=True, text=True)
        return said.stdout.partition("-r\n")[2]

    assert loaded() == (
        "abi <abi/4.0>,\ninclude <tunables/global>\n"
        f'profile bwrap "{tmp_path}/my bin/bwrap" flags=(unconfined) {{\n  userns,\n}}\n'
    )
    write(tmp_path, {"profiles/bwrap-userns-restrict": "Ubuntu's own"})
    assert loaded() == "Ubuntu's own"
    write(tmp_path, {"switch": "0\n"})
    assert loaded() == ""


def test_a_bubblewrap_too_old_to_size_tmp_still_confines(shop, monkeypatch):
    old = f'case "$*" in *--size*) echo "bwrap: Unknown option --size" >&2; exit 1; esac; exec {require("bwrap")} "$@"'
    put_on_path(monkeypatch, shop.root / "old", bwrap=old)
    ticket, _ = shop.start()
    protection = workspace.ticket_confinement(shop.gate, ticket).protection
    assert (protection.confined, protection.sizes_scratch) == (True, False)
    assert shop.inside(ticket, f"test -e '{shop.repo}' || echo hidden") == (0, "hidden\n")


@pytest.mark.parametrize(
    "links",
    [
        {"etc/resolv.conf": "../run/resolve/stub.conf"},
        {"etc/resolv.conf": "{root}/var/run/resolve/stub.conf"},
        {"etc/resolv.conf": "../var/run/other.conf", "run/other.conf": "resolve/stub.conf"},
        {"etc/resolv.conf": "resolvconf/run/stub.conf", "etc/resolvconf/run": "{root}/var/run/resolve"},
    ],
    ids=["direct", "through /var/run", "two links", "a linked folder"],
)
def test_name_servers_are_found_however_resolv_conf_is_linked(shop, monkeypatch, links):
    root = shop.root / "system"
    write(root, {"run/resolve/stub.conf": "nameserver 192.0.2.1\n", "run/resolve/private": "x"})
    for name, target in {"var/run": "../run", **links}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(target.format(root=root))
    ticket, _ = shop.start()
    monkeypatch.setattr(mounts, "SYSTEM", (*mounts.SYSTEM, root / "etc"))
    monkeypatch.setattr(mounts, "RESOLVER", root / "etc/resolv.conf")
    script = f"cat {root}/etc/resolv.conf; find {root} -name private"
    assert shop.inside(ticket, script) == (0, "nameserver 192.0.2.1\n")
