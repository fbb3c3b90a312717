import os
import signal
import subprocess

import pytest

from gatekeeper.jobs import run_control
from gatekeeper.sandbox.registry import Entry, Registry
from gatekeeper.sandbox.trees import MARKER
from gatekeeper.store.events import read_events
from gatekeeper.store.runs import list_runs, unfinished_runs
from tests.support.runs import STRAY, kill, pid_of, until
from tests.support.workflow import attempts

WORK = f"{STRAY}; echo half > a.txt"


@pytest.mark.parametrize(
    "command", ["session stop T-1", "session archive S-1", "session delete S-1", "ticket close T-1"]
)
def test_each_way_of_stopping_releases_the_whole_tree_and_keeps_the_work(bench, world, command):
    world.configure(sandbox__mode="off")  # where no PID namespace does it for us
    run, queued = bench.paused("T-1", WORK), bench.start("T-1", "echo never > b.txt")
    assert "sleep" in bench.agent_processes()
    world.cli(*command.split())
    assert bench.agent_processes() == []
    run, queued = bench.now(run), bench.now(queued)
    assert (run.outcome, run.revision, world.show("a.txt", run.ref)) == ("stopped", None, "half")
    assert (queued.outcome, queued.started_at) == ("stopped", None)
    until(lambda: not bench.processes())
    if "delete" in command:
        assert (read_events(bench.gate), bench.now(run).prompt) == ([], "")
        world.fails("no-session", "session", "show", "S-1")
    elif "archive" in command:
        assert world.json("session", "list") == []
        assert world.json("session", "show", "T-1")["runs"][0]["answer"] == "paused"


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_killed_run_reads_interrupted_and_the_next_command_saves_its_work(bench, world, sandbox):
    world.configure(sandbox__mode=sandbox)
    run = bench.paused("T-1", WORK)
    kill(run.process)
    (shown,) = world.json("session", "show", "S-1")["runs"]
    assert (shown["outcome"], shown["error"]["code"], shown["answer"]) == (
        "interrupted",
        "interrupted",
        "paused",
    )
    until(lambda: not bench.processes())
    assert world.show("a.txt", run.ref) == "half"
    assert [event["type"] for event in bench.events(run)][-2:] == ["finished", "rested"]
    assert world.jobs() == []


def test_a_queued_prompt_starts_only_once_the_killed_runs_work_is_saved(bench, world):
    run, queued = bench.paused("T-1", WORK), bench.start("T-1", "echo whole > a.txt")
    kill(run.process)
    assert bench.wait_until_done(queued).revision == 1
    assert (world.show("a.txt", run.ref), world.show("a.txt", queued.ref)) == ("half", "whole")


def test_a_shutdown_signal_saves_the_work_at_once(bench, world):
    run = bench.paused("T-1", WORK)
    kill(run.process, signal.SIGTERM)
    assert (bench.now(run).outcome, bench.now(run).follow_up_done) == ("interrupted", True)
    assert (world.show("a.txt", run.ref), bench.agent_processes()) == ("half", [])


def test_a_worker_that_does_not_heed_a_stop_is_killed(bench, world, monkeypatch):
    run = bench.paused("T-1", WORK)
    monkeypatch.setattr(run_control, "STOP_SECONDS", 0.2)
    with bench.gate.transaction():  # so that it is not frozen in the middle of a write
        os.kill(pid_of(run), signal.SIGSTOP)
    assert run_control.stop_run(bench.gate, run).outcome == "stopped"
    assert world.show("a.txt", run.ref) == "half"


def test_a_stop_reaches_a_long_set_up(bench, world):
    world.configure(runner__setup="sleep 600")
    run = bench.start("T-1", "echo never > a.txt")
    until(lambda: "sleep" in bench.agent_processes())
    assert run_control.stop_run(bench.gate, run).outcome == "stopped"
    assert (bench.agent_processes(), "run.killed" in bench.logged(run)) == ([], False)


def test_a_stop_during_the_checks_ends_them_and_no_fix_round_follows(bench, world):
    world.configure(checks__slow__run="sleep 600", review__max_rounds=3)
    bench.start("T-1", "echo a > a.txt")
    until(lambda: "sleep" in bench.agent_processes())
    assert "already ended as succeeded" in world.cli("session", "stop", "T-1").out
    until(lambda: not bench.processes())
    assert (unfinished_runs(bench.gate), len(list_runs(bench.gate))) == ([], 1)
    assert attempts(world) == ["could-not-run"]


def test_closing_saves_work_done_by_hand(bench, world):
    assert world.cli("ticket", "new", "By hand")
    (bench.clone("T-2") / "mine.txt").write_text("mine")
    world.cli("ticket", "close", "T-2")
    (ref,) = world.gate_git("for-each-ref", "--format=%(refname)", "refs/gatekeeper/saved/T-2").split()
    assert world.show("mine.txt", ref) == "mine"
    world.fails("ticket-closed", "run-agent", "T-2")


def test_what_a_killed_warm_worker_held_is_swept_by_the_next_command(bench, world):
    run = bench.run("T-1", "echo done", keep_warm=True)
    entry = Entry(ticket=1, purpose="agent", owner=run.process)  # as for a server, which `sh` does not keep
    with subprocess.Popen(["sleep", "600"], env={**os.environ, MARKER: entry.marker}) as server:
        Registry(bench.gate.layout).save(entry)
        kill(run.process)
        world.cli("ticket", "list")
        status = server.poll()
        server.kill()
    assert status is not None
