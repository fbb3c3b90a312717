"""Troubles that must neither hold up other work, nor repeat it, nor go on unseen."""

import errno
import json
import time

import pytest

from gatekeeper.core.database import set_meta
from gatekeeper.core.liveness import process_token
from gatekeeper.jobs import dispatcher, worker
from gatekeeper.jobs.control import failed_jobs, queue_view, retry_tickets
from gatekeeper.jobs.recovery import recover, wake_queue
from gatekeeper.policy.problem import Problem
from gatekeeper.runs.recorder import Ending, record_ending
from gatekeeper.runs.retries import try_again
from gatekeeper.store import jobs
from gatekeeper.store.holds import list_holds
from gatekeeper.store.runs import list_runs
from gatekeeper.store.tickets import get_ticket
from tests.support.runs import read_until


@pytest.fixture
def gate(bench):
    """This process stands in for the dispatcher, so nothing starts."""
    set_meta(bench.gate.db.conn, "dispatcher", process_token())
    yield bench.gate
    let_go(bench.gate)


@pytest.fixture
def heard(bench, world):
    file = world.root / "heard"
    file.touch()
    world.configure(runner__notify=f"cat >> {file}")
    return lambda: [json.loads(line)["event"] for line in file.read_text().splitlines()]


def let_go(gate):
    gate.db.execute("DELETE FROM meta WHERE key = 'dispatcher' AND value = ?", [process_token()])


def test_a_queued_prompt_whose_terminal_is_lost_ends_without_waiting_for_the_run_ahead(bench):
    first = bench.paused("T-1")
    command = bench.command("run-agent", "T-1", "echo second")
    read_until(command, "R-1")
    command.kill()
    assert (bench.wait_until_done(2).outcome, bench.now(first).state) == ("interrupted", "running")


def test_a_run_that_succeeded_just_before_a_kill_is_not_retried(bench, gate):
    run = bench.start("T-1", "echo once")
    jobs.move_job(gate, jobs.jobs_of_run(gate, run.id)[0], "start", sent=True)
    record_ending(gate, run, Ending("succeeded"))
    let_go(gate)
    wake_queue(gate)
    assert bench.wait_until_done(run).outcome == "succeeded"
    assert failed_jobs(gate) == []
    assert retry_tickets(gate, [get_ticket(gate, 1)])["retried"] == {}
    assert len(list_runs(gate)) == 1


def test_a_usage_limit_that_outlasts_its_named_end_is_tried_ever_more_slowly(bench, gate):
    ending = Ending("failed", Problem("usage-limit", "No more.", ""), retry_at=1.0)
    bench.start("T-1", "echo try")
    for least in (5, 20, 80, 320, 1280, 1800):
        run, before = list_runs(gate)[-1], time.time()
        with gate.transaction():
            try_again(gate, record_ending(gate, run, ending), ending)
        assert before + least <= list_holds(gate)["sh"].until <= time.time() + least


def test_a_shortage_that_only_one_job_meets_is_shown_told_once_and_tried_ever_more_slowly(gate, heard):
    def work():
        raise OSError(errno.ENOSPC, "No space left on device", "/another/disk")

    job = jobs.add_job(gate, 1, jobs.CHECK)
    for least in (2, 4, 8, 16, 32, 64, 128, 256, 300):
        before = time.time()
        worker._attend(gate, jobs.move_job(gate, job, "start", process=process_token()), work)
        job = jobs.get_job(gate, job.id)
        assert before + least <= job.due <= time.time() + least
    assert "/another/disk" in queue_view(gate)["jobs"][0]["waiting"]["message"]
    assert heard() == ["paused"]


def test_a_dispatcher_that_fails_says_so_once_and_the_next_one_carries_on(bench, gate, heard, monkeypatch):
    run = bench.start("T-1", "echo done")
    monkeypatch.setattr(dispatcher, "find_footings", lambda gate: 1 / 0)
    for _ in range(2):
        with pytest.raises(SystemExit):
            dispatcher.main(gate.layout.repo)
    assert "ZeroDivisionError" in queue_view(gate)["paused"]["message"]
    assert heard() == ["paused"]
    let_go(gate)
    wake_queue(gate)
    assert (bench.wait_until_done(run).outcome, queue_view(gate)["paused"]) == ("succeeded", None)


def test_a_job_that_dies_during_the_sweep_is_left_to_the_next_recovery(gate, monkeypatch):
    dead, dying = (
        jobs.move_job(gate, jobs.add_job(gate, 1, jobs.CHECK), "start", process=process)
        for process in ("0-none", process_token())
    )
    monkeypatch.setattr(
        "gatekeeper.sandbox.registry.Registry.sweep", lambda _: jobs.update_job(gate, dying, process="0-none")
    )
    recover(gate)
    assert [jobs.get_job(gate, job.id).state for job in (dead, dying)] == ["waiting", "running"]
    jobs.move_job(gate, dying, "cancel")
