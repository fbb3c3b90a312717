"""A shortage pauses the queue, tells of it once, fails nothing, and passes."""

import errno
import json
import threading
from contextlib import contextmanager

import pytest

from gatekeeper.core.database import set_meta
from gatekeeper.core.liveness import process_token
from gatekeeper.jobs import dispatcher
from gatekeeper.jobs.control import queue_view
from tests.support.runs import PATIENCE, until


@pytest.fixture
def heard(bench, world):
    file = world.root / "heard"
    file.touch()
    world.configure(runner__notify=f"cat >> {file}")
    return lambda: [json.loads(line)["event"] for line in file.read_text().splitlines()]


@contextmanager
def own_dispatcher(world):
    """In this process, where it can be given faults, and with little patience for a locked database."""
    ready = threading.Event()

    def serve():
        with world.open() as gate:
            gate.db.execute("PRAGMA busy_timeout = 200")
            ready.set()
            dispatcher.Dispatcher(gate).serve()

    thread = threading.Thread(target=serve, daemon=True)
    yield lambda: (thread.start(), ready.wait(PATIENCE))
    thread.join(PATIENCE)
    assert not thread.is_alive()


def queue_two(bench):
    set_meta(bench.gate.db.conn, "dispatcher", process_token())
    return [bench.start("T-1", "echo done") for _ in range(2)]


def assert_all_went_on(bench, runs, heard):
    assert [bench.wait_until_done(run).outcome for run in runs] == ["succeeded"] * len(runs)
    assert (heard().count("paused"), queue_view(bench.gate)["paused"]) == (1, None)


def test_low_disk_names_the_largest_clone(bench, world, heard):
    bench.run("T-1", "head -c 3000000 /dev/zero > .git/large; echo done")
    world.configure(limits__min_free_disk="1000000GB")
    runs = [bench.start(bench.ticket(), "echo done") for _ in range(2)]
    until(lambda: "paused" in heard())
    view = world.json("queue")
    assert [job["waiting"]["code"] for job in view["jobs"] if job["ticket"] != "T-1"] == ["low-disk"] * 2
    assert "T-1" in view["paused"]["message"]
    assert [warning["code"] for warning in world.json("status")["warnings"]] == ["low-disk"]
    world.configure(limits__min_free_disk="1MB")
    assert_all_went_on(bench, runs, heard)


def test_no_process_can_be_started(bench, world, heard, monkeypatch):
    """Root, as in CI, is exempt from the real limit."""
    tries = []

    def refuse(*_, **__):
        tries.append(1)
        raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    runs = queue_two(bench)
    with own_dispatcher(world) as start:
        with monkeypatch.context() as patch:
            patch.setattr(dispatcher, "start_detached", refuse)
            start()
            until(lambda: len(tries) > 3)
            assert queue_view(bench.gate)["paused"]["code"] == "paused"
        assert_all_went_on(bench, runs, heard)


def test_the_database_is_locked(bench, world, heard):
    runs = queue_two(bench)
    with own_dispatcher(world) as start:
        with bench.gate.transaction():
            start()
            until(lambda: "paused" in heard())
            assert queue_view(bench.gate)["paused"]["code"] == "paused"
        assert_all_went_on(bench, runs, heard)


def test_a_job_whose_process_keeps_dying_fails_with_its_last_words(bench, world, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\nif 'gatekeeper.jobs.worker' in sys.orig_argv:\n    os.write(2, b'broken')\n    os._exit(1)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    run = bench.run("T-1", "echo never")
    assert (run.outcome, run.error.code, run.error.message[-6:]) == (
        "failed",
        "worker-failed",
        "broken",
    )
