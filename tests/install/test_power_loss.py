"""What must be on the disk before what, seen in real system calls; and what doctor makes of a lost write."""

import re
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from gatekeeper.core.database import connect, set_meta
from gatekeeper.core.layout import Layout
from tests.support.installs import Site, codes
from tests.support.programs import require

OBJECT = r"sync .*/objects/.*tmp_obj_"
ROW = r"sync .*/gate\.db-wal"
GATEKEEPER = (sys.executable, "-m", "gatekeeper")
traces = pytest.mark.skipif(sys.platform != "linux", reason="strace is Linux's")


def traced(world, *command):
    """A line for each sync and rename that the command and its children made."""
    log, calls = world.root / "trace", "trace=fsync,fdatasync,/^rename"
    strace = [require("strace"), "-fyqq", "--seccomp-bpf", "-e", calls, "-o", log]
    # SQLite syncs of its own accord when it begins its log, and when the last connection closes.
    with closing(connect(Layout(world.gate).database)) as other:
        set_meta(other, "traced", " ".join(command))
        done = subprocess.run([*strace, *command], cwd=world.checkout, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = re.findall(r'sync\(\d+<(.*?)>|rename\w*\(.*?"(.*?)"', log.read_text())
    return [f"sync {synced}" if synced else f"rename {renamed}" for synced, renamed in found]


def assert_in_order(calls, *patterns):
    rest = iter(calls)
    for pattern in patterns:
        assert any(re.match(pattern, call) for call in rest), "\n".join(
            [f"No {pattern} in its turn:", *calls]
        )


def moved(folder, name):
    lock = rf".*auth\.git/(\./)?{folder}/{name}\.lock"
    return f"sync {lock}", f"rename {lock}", rf"sync .*auth\.git/{folder}$"


def as_released(world):
    for key in ("core.fsync", "core.fsyncMethod"):
        world.gate_git("config", "--unset", key)


def squashed(world):
    """An approved ticket, and in the checkout a landing commit that the gate does not have yet."""
    world.approve(world.ticket({"a.txt": "a"}))
    world.git("commit", "-q", "--amend", "-m", "Squashed\n\nTicket: T-1")


@traces
def test_a_landing_syncs_its_objects_then_its_claim_then_its_ref(world):
    squashed(world)
    calls = traced(world, "git", "push", "gate", "HEAD:main")
    assert_in_order(calls, OBJECT, ROW, *moved("refs/heads", "main"))
    calls = traced(world, *GATEKEEPER, "status")
    assert_in_order(calls, r"sync .*auth\.git/refs/heads$", ROW)
    assert world.state("T-1") == "merged"


@traces
def test_a_revision_is_on_the_disk_before_its_row(world):
    world.commit({"a.txt": "a"})
    calls = traced(world, "git", "push", "gate", "HEAD:refs/for/main")
    assert_in_order(calls, OBJECT, *moved("refs/gatekeeper/tickets/T-1", "1"), ROW)


@traces
def test_work_is_on_the_disk_before_its_clone_is_deleted(world):
    world.configure(sandbox__mode="off")
    world.cli("ticket", "new", "Some work")
    world.write({"work.txt": "the only copy"}, cwd=world.root / "auth.clones" / "T-1")
    world.cli("ticket", "close", "T-1")
    as_released(world)
    calls = traced(world, *GATEKEEPER, "gc")
    saved = moved("refs/gatekeeper/saved/T-1", "[^/]*")
    assert_in_order(calls, r"sync .*auth\.git/objects/", *saved, r"rename .*auth\.clones/T-1$")


@traces
def test_the_first_push_to_an_older_gate_turns_syncing_on(world):
    squashed(world)
    as_released(world)
    calls = traced(world, "git", "push", "gate", "HEAD:main")
    assert_in_order(calls, r"sync .*incoming.*/[0-9a-f]{38}$", ROW, r"rename .*/main\.lock")
    assert world.gate_git("config", "core.fsync") == "all"


def empty(path):
    path.unlink()
    path.touch()


@pytest.mark.parametrize("name", ["main", "main:a.txt"])
def test_doctor_leads_from_an_empty_object_to_a_whole_gate(world, name):
    world.land({"a.txt": "a"})
    site, sha = Site(world.root), world.gate_git("rev-parse", name)
    empty(world.gate / "objects" / sha[:2] / sha[2:])
    assert codes(site.doctor()["problems"])[0] == "empty-object"
    report = site.doctor("--fix")
    assert codes(report["problems"])[0] == "missing-object"
    site.obey(f"next: {report['next']}")
    assert site.doctor()["ok"]
    world.gate_git("fsck")
    world.land({"b.txt": "b"})


def test_an_empty_object_that_nothing_needs_is_cleared(gated):
    sha = gated.gate_git("hash-object", "-w", "--stdin", data=b"stray")
    empty(gated.gate / "objects" / sha[:2] / sha[2:])
    report = gated.doctor("--fix")
    assert (codes(report["fixed"]), report["ok"]) == (["empty-object"], True)


def test_doctor_leads_from_an_empty_ref_to_its_last_value(world):
    world.land({"a.txt": "a"})
    site, tip = Site(world.root), world.tip()
    empty(world.gate / "refs/heads/main")
    report = site.doctor("--fix")
    assert codes(report["problems"])[0] == "empty-ref"
    site.obey(f"next: {report['next']}")
    assert (site.doctor()["ok"], world.tip()) == (True, tip)


@pytest.mark.parametrize(("outer", "inner", "warns"), [("ext4", "nfs4", True), ("nfs4", "ext4", False)])
def test_a_network_file_system_is_named(site, monkeypatch, outer, inner, warns):
    kinds = {"/": outer, str(site.root): inner, str(site.root / "auth"): "fuse.sshfs"}
    mounts = [SimpleNamespace(mountpoint=place, fstype=kind, opts="rw") for place, kind in kinds.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    for report in (site.install(site.gate), site.doctor()):
        assert ("network-file-system" in codes(report["warnings"])) == warns
