"""Small limits and small loads. Each load is bounded, so that a limit that fails harms nothing."""

import io
import os
import shlex
import sys
from types import SimpleNamespace

import psutil
import pytest

from gatekeeper.clones import workspace
from gatekeeper.core.config import SandboxConfig
from gatekeeper.sandbox import limits
from gatekeeper.sandbox.limits import Limits
from gatekeeper.sandbox.streaming import stream
from tests.support.sandbox import nap, running, write

SMALL = 'max_memory = "80MB"\nmax_processes = 20\nmax_disk = "5MB"'
MB = 10**6


def python(code):
    return shlex.join([sys.executable, "-ISc", f"import mmap, os, threading, time\n{code}"])


def ending(shop, ticket, script):
    confinement = workspace.ticket_confinement(shop.gate, ticket)
    return stream(confinement, script, io.BytesIO(), 200, lambda _: None)


def test_each_way_to_take_too_much_ends_the_whole_tree_with_its_cause(either_shop):
    shop, length = either_shop, nap()
    shop.configure(sandbox=SMALL)
    ticket, _ = shop.start()
    half = python("held = b'x' * 45_000_000; time.sleep(100)")
    loads = [
        ("max-memory", f"{half} & {half}"),
        ("max-memory", python("m = mmap.mmap(-1, 10**8); m[::4096] = b'x' * 24415; time.sleep(100)")),
        ("max-processes", f"for i in $(seq 40); do sleep {length} & done; wait"),
        (
            "max-processes",
            python("for _ in range(40): threading.Thread(target=time.sleep, args=[100]).start()"),
        ),
        (
            "max-disk",
            "mkdir -p a/b; for i in 1 2 3; do head -c 3000000 /dev/urandom >a/b/$i; done; sleep 100",
        ),
    ]
    for code, load in loads:
        ended = ending(shop, ticket, f"sleep {length} & {load}")
        assert ended.limit and ended.limit.code == code, (load, ended)
        assert f"config set sandbox.{code.replace('-', '_')} " in ended.limit.next_step
        assert running(length) == []


def test_files_count_wherever_they_hide(shop):
    shop.configure(sandbox=SMALL)
    ticket, _ = shop.start()
    loads = [
        (
            "max-memory",
            "for d in /tmp /var/tmp /dev/shm; do head -c 30000000 /dev/zero >$d/f; done; sleep 100",
        ),
        ("max-memory", "head -c 41000000 /dev/zero >/tmp/f; sleep 100"),
        ("max-disk", "head -c 9000000 /dev/urandom >~/f; touch -d 2001-01-01 ~/f; sleep 100"),
        ("max-disk", "exec 3>gone; rm gone; head -c 9000000 /dev/urandom >&3; sleep 100"),
        ("max-disk", "head -c 9000000 /dev/urandom >quick"),
    ]
    for code, load in loads:
        ended = ending(shop, ticket, load)
        assert ended.limit and ended.limit.code == code, (load, ended)


def test_what_is_shared_sparse_or_was_there_before_does_not_count(either_shop):
    shop = either_shop
    shop.configure(sandbox=SMALL)
    ticket, clone = shop.start()
    write(clone, {"old": os.urandom(9 * MB)})
    forks = python("held = b'x' * 30_000_000; os.fork(); os.fork(); time.sleep(0.8)")
    files = "truncate -s 1G holes; head -c 3000000 /dev/urandom >a; ln a b; ln a c"
    assert ending(shop, ticket, f"{files}; {forks}") == (ended := ending(shop, ticket, "true"))
    assert (ended.status, ended.limit) == (0, None)


def test_no_file_system_in_memory_is_left_without_a_size(shop):
    shop.configure(sandbox=f'{SMALL}\nwrite = ["{shop.root}"]')
    ticket, _ = shop.start()
    script = (
        'df -k -t tmpfs --output=size,target | while read k d; do [ -d "$d" -a -w "$d" ] && echo $k $d; done'
    )
    sizes = {
        line.partition(" ")[2]: int(line.split()[0]) for line in shop.inside(ticket, script)[1].splitlines()
    }
    assert {"/tmp", "/var/tmp", "/run", "/dev/shm", str(shop.repo)} <= set(sizes)
    assert max(sizes.values()) * 1024 < 41 * MB, sizes


def test_the_kernel_caps_a_users_processes_inside_and_for_good(shop):
    shop.configure(sandbox=SMALL)
    ticket, _ = shop.start()
    confinement = workspace.ticket_confinement(shop.gate, ticket)
    said = shop.inside(ticket, "grep 'Max processes' /proc/self/limits")[1].split()
    assert confinement.protection.caps_processes == (os.getuid() != 0)
    assert (said[2:4] == ["1020", "1020"]) == confinement.protection.caps_processes


@pytest.mark.parametrize(
    ("container", "free", "expected", "available"),
    [
        (None, 40_000, (12_000, 30_000), 9000),
        ("max", 10**6, (12_000, 100_000), 9000),
        (str(2000 * MB), 200, (1500, 1000), 1500),
    ],
)
def test_the_defaults_follow_the_machine_or_its_container(
    tmp_path, monkeypatch, container, free, expected, available
):
    monkeypatch.setattr(limits, "CGROUP", tmp_path)
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: SimpleNamespace(total=16_000 * MB, available=9000 * MB)
    )
    monkeypatch.setattr(limits.shutil, "disk_usage", lambda _: SimpleNamespace(free=free * MB))
    if container:
        write(
            tmp_path,
            {"memory.max": f"{container}\n", "memory.stat": f"anon {400 * MB}\nfile 9\nshmem {100 * MB}\n"},
        )
    assert Limits.of(SandboxConfig(), tmp_path) == Limits(expected[0] * MB, 4096, expected[1] * MB)
    assert limits.machine_memory()[1] == available * MB
