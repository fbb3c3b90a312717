import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil

from gatekeeper.core.evidence import active_run
from gatekeeper.core.liveness import is_alive
from gatekeeper.jobs.watch import nap_file
from gatekeeper.runs.control import stop_run
from gatekeeper.runs.start import start_run
from gatekeeper.runs.views import ticket_activity
from gatekeeper.store.runs import list_runs
from gatekeeper.store.tickets import get_ticket
from tests.support.runs import pid_of, until


def test_queued_prompts_run_in_order_and_the_ticket_never_looks_idle(bench, world):
    first = bench.paused("T-1", "echo 1 > order")
    second = bench.start("T-1", "echo 2 >> order")
    assert (second.state, second.waiting["message"]) == ("queued", "Queued behind R-1.")
    activity = ticket_activity(bench.gate, [1])[1]
    assert (activity.active.id, [run.id for run in activity.queued], activity.last) == (1, [2], None)
    world.fails("run-active", "submit", "T-1")
    bench.release()
    until(lambda: active_run(bench.gate.db.conn, 1) is None)
    assert [bench.now(run).revision for run in (first, second)] == [1, 2]
    assert world.show("order", second.ref) == "1\n2"


def test_parallel_is_never_exceeded_by_runs_started_at_once(bench, world):
    world.configure(runner__parallel=2)
    names = ["T-1", bench.ticket(), bench.ticket(), "T-1"]

    def start(name):
        with world.open() as gate:
            return start_run(gate, get_ticket(gate, name), "sleep 0.3")

    with ThreadPoolExecutor() as pool:
        runs = [bench.wait_until_done(run) for run in list(pool.map(start, names))]
    assert [run.outcome for run in runs] == ["succeeded"] * 4
    for run in runs:
        beside = [other for other in runs if other.started_at <= run.started_at < other.ended_at]
        assert len({other.ticket for other in beside}) == len(beside) <= 2


def test_a_run_waits_for_the_ticket_that_it_comes_after_without_taking_a_place(bench, world):
    world.configure(runner__parallel=1)
    late = bench.start(bench.ticket(after=["T-1"]), "cat a.txt")
    assert late.waiting == {"kind": "after", "message": "Waiting for T-1 to land."}
    assert bench.run("T-1", "echo landed > a.txt").outcome == "succeeded"
    assert bench.now(late).state == "queued"
    world.approve("T-1")
    world.cli("merge", "T-1")
    assert bench.view(bench.wait_until_done(late))["answer"] == "landed"


def test_a_run_that_waits_for_a_closed_ticket_fails_and_says_so(bench, world):
    late = bench.start(bench.ticket(after=["T-1"]), "echo never")
    world.cli("ticket", "close", "T-1")
    late = bench.wait_until_done(late)
    assert (late.outcome, late.error.code, late.started_at) == ("failed", "depends-on", None)
    world.fails("depends-on", "run-agent", "T-2")
    assert len(list_runs(bench.gate)) == 1


def test_which_session_a_prompt_joins(bench, world):
    world.configure(agents__other__command=["sh"])
    name = bench.ticket(after=["T-1"])  # so that none of these starts

    def session(**options):
        return bench.start(name, ":", keep_warm=True, **options).session

    assert [session(), session(), session(new_session=True)] == [1, 1, 2]
    assert [session(agent="other"), session(), session(agent="sh")] == [3, 3, 4]
    assert session(new_session=True) == 5
    world.configure(runner__agent="other")
    assert (session(), list_runs(bench.gate)[-1].agent) == (6, "other")
    assert len({run.process for run in list_runs(bench.gate)}) == 1


def test_a_warm_worker_takes_follow_ups_with_current_settings_and_then_leaves(bench, world):
    first = bench.run("T-1", "echo one", keep_warm=True)
    world.configure(agents__sh__model="newer")
    second = bench.run("T-1", 'echo "$GATEKEEPER_MODEL"', keep_warm=True)
    assert (second.process, bench.view(second)["answer"]) == (first.process, "newer")
    world.configure(runner__keep_warm="0.1s")
    until(lambda: not bench.processes())


def test_a_queue_outlasts_a_slip_in_the_settings(bench, world):
    late = bench.start(bench.ticket(after=["T-1"]), "echo fine")
    good = world.config_file.read_text()
    world.config_file.write_text(good + "\n[runner")
    until(
        lambda: "corrected" in (bench.now(late).waiting or {}).get("message", "") or bench.now(late).outcome
    )
    world.config_file.with_suffix(".new").write_text(good)
    world.config_file.with_suffix(".new").replace(world.config_file)
    world.cli("ticket", "edit", "T-2", "--no-after")
    assert bench.wait_until_done(late).outcome == "succeeded"


def test_queued_runs_sleep_but_for_one_and_go_on_when_that_one_is_killed(bench):
    first = bench.paused("T-1")
    queued = [bench.start("T-1", f"echo {number} >> order") for number in range(4)]

    def awake():
        return [run for run in queued if "gatekeeper.jobs.nap" not in psutil.Process(pid_of(run)).cmdline()]

    (watcher,) = until(lambda: len(found := awake()) == 1 and found)
    queued.remove(watcher)
    os.kill(pid_of(watcher), signal.SIGKILL)
    error = bench.wait_until_done(watcher).error
    assert "never sent" in error["message"]
    assert error["next"] == f"gatekeeper run-agent T-1 --again {watcher.name}"
    (watcher,) = until(awake)
    stopped = next(run for run in queued if run != watcher)
    queued.remove(stopped)
    stop_run(bench.gate, stopped)
    assert not nap_file(bench.gate.layout, stopped.worker).exists()
    until(lambda: not is_alive(stopped.process))
    assert awake() == [watcher]

    bench.release()
    assert [bench.wait_until_done(run).outcome for run in (first, *queued)] == ["succeeded"] * 3
    assert (bench.clone() / "order").read_text().split() == [run.prompt.split()[1] for run in queued]
    until(lambda: not bench.processes())
    assert not list(nap_file(bench.gate.layout, "any").parent.iterdir())
