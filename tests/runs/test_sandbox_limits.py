"""A limit as the user meets it: in a run, a set-up, a check, the queue and doctor."""

import json
import sys

from gatekeeper.jobs.dispatcher import Dispatcher
from gatekeeper.runs.start import start_run
from gatekeeper.sandbox import limits
from gatekeeper.store.tickets import get_ticket

MANY = "for i in $(seq 40); do sleep 100 & done; wait"


def test_a_run_past_a_limit_ends_alone_and_its_work_is_saved_without_the_bulk(bench):
    world = bench.world
    world.configure(sandbox__max_disk="5MB", sandbox__max_memory="80MB")
    hog, bystander = bench.ticket(), bench.ticket()
    other = bench.paused(bystander, "echo fine > b.txt")
    run = bench.run(hog, "echo half > a.txt; head -c 9000000 /dev/urandom > dump.bin; sleep 100")
    assert (run.outcome, run.error.code) == ("limit", "max-disk")
    assert world.show("a.txt", run.ref) == "half"
    assert "dump.bin" not in world.gate_git("ls-tree", run.ref)
    assert (bench.clone(hog) / "dump.bin").exists()
    assert "dump.bin" in world.cli("session", "show", hog).out.rpartition("sleep 100")[2]
    assert [entry["id"] for entry in world.json("status")["needs_you"]] == [hog]

    run = bench.run(
        hog, f"rm dump.bin; {sys.executable} -ISc 'import time; a = b\"x\" * 10**8; time.sleep(100)'"
    )
    assert (run.outcome, run.error.code) == ("limit", "max-memory")
    assert run.error.next_step.endswith(f"sandbox.max_memory 160MB && gatekeeper run-agent {hog} Continue")
    bench.release(bystander)
    assert bench.wait_until_done(other).outcome == "succeeded"


def test_set_up_and_checks_are_held_to_them_too(bench):
    world = bench.world
    world.configure(sandbox__max_processes=20, runner__setup=MANY)
    run = bench.run(bench.ticket(), "echo never > a.txt")
    assert (run.outcome, run.error.code) == ("limit", "max-processes")

    name = world.ticket({"a.txt": "a"})
    for setup, check, status in ((MANY, "true", "could-not-run"), ("", MANY, "failed")):
        world.configure(runner__setup=setup, checks__tests__run=check)
        assert world.try_cli("check", name).status == 1
        attempt = world.json("ticket", "show", name)["checks"][0]["attempts"][-1]
        assert attempt["status"] == status
        assert "sandbox.max_processes 40" in json.dumps(attempt)
    world.approve(name)
    world.refused("check-failed", "HEAD:main")
    summary = {topic["name"]: topic["summary"] for topic in world.json("doctor")["topics"]}["limits"]
    sampled, _, hard = summary.partition("Hard")
    assert "20 processes" in sampled
    assert "/tmp" in hard


def test_the_queue_starts_nothing_while_memory_is_short(bench, monkeypatch):
    gate = bench.gate
    run = start_run(gate, get_ticket(gate, bench.ticket()), "echo done > a.txt")
    dispatcher = Dispatcher(gate)
    monkeypatch.setattr(limits, "machine_memory", lambda: (16 * 10**9, 4 * 10**8))
    dispatcher._tick()
    queue = bench.world.json("queue")
    assert (queue["paused"]["code"], queue["jobs"][0]["state"]) == ("paused", "waiting")
    monkeypatch.setattr(limits, "machine_memory", lambda: (2 * 10**9, 4 * 10**8))
    dispatcher._tick()
    assert bench.world.json("queue")["paused"] is None
    gate.db.execute("DELETE FROM meta WHERE key = 'dispatcher'")  # this process has played it long enough
    assert bench.wait_until_done(run).outcome == "succeeded"
