import configparser
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

from gatekeeper.core.database import get_meta
from gatekeeper.core.evidence import active_run
from gatekeeper.jobs.control import queue_view
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.runs.activity import ticket_activity
from gatekeeper.runs.start import start_run
from gatekeeper.store.gate import Gate
from gatekeeper.store.jobs import unfinished_jobs
from gatekeeper.store.runs import list_runs
from gatekeeper.store.tickets import get_ticket
from tests.support.runs import kill, kill_everything, until
from tests.support.workflow import approved, inbox_entry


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
            run = start_run(gate, get_ticket(gate, name), "sleep 0.3")
            wake_queue(gate)
            return run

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


def test_a_run_that_waits_for_a_closed_ticket_needs_a_person_and_goes_on_when_that_is_undone(bench, world):
    late = bench.start(bench.ticket(after=["T-1"]), "echo at last")
    assert inbox_entry(world, "T-2")["section"] == "waiting"
    world.cli("ticket", "close", "T-1")
    entry = until(lambda: (found := inbox_entry(world, "T-2"))["section"] == "needs_you" and found)
    assert entry["code"] == "depends-on"
    world.fails("depends-on", "run-agent", "T-2")
    world.cli("ticket", "edit", "T-2", "--no-after")
    assert (bench.wait_until_done(late).outcome, len(list_runs(bench.gate))) == ("succeeded", 1)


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


def test_waiting_work_is_one_process_and_all_of_it_survives_a_reboot(bench, world):
    world.configure(
        runner__parallel=1, checks__slow__run=f"test -e {world.root}/go || sleep 600", sandbox__mode="off"
    )
    bench.start("T-1", "echo a > a.txt")
    until(lambda: "sleep" in bench.agent_processes())
    cut = bench.paused(bench.ticket(), "echo half > half.txt")
    waiting = [bench.start(bench.ticket(), "echo once >> sent.txt") for _ in range(3)]
    programs = [process.cmdline()[3] for process in bench.processes() if process.name().startswith("python")]
    assert sorted(programs) == [
        "gatekeeper.jobs.dispatcher",
        "gatekeeper.jobs.worker",
        "gatekeeper.jobs.worker",
    ]

    kill_everything(bench.gate)
    (world.root / "go").touch()
    world.cli("ticket", "list")

    until(lambda: not bench.processes())
    assert (bench.now(cut).outcome, world.show("half.txt", cut.ref)) == ("interrupted", "half")
    assert [world.show("sent.txt", run.ref) for run in waiting] == ["once"] * 3
    assert world.blockers("T-1") == ["not-approved"], "its check was run again"
    assert list((world.gate / "gatekeeper" / "environments").iterdir()) == []


def test_a_run_that_was_cut_off_is_continued_once_if_that_is_set(bench, world):
    world.configure(runner__resume=True)
    first = bench.paused("T-1", "echo try >> tries.txt")
    kill(first.process)
    until(lambda: len(list_runs(bench.gate)) == 2)
    bench.until_said(bench.now(2), "paused")
    kill(bench.now(2).process)
    until(lambda: not bench.processes())
    runs = world.json("session", "show", "T-1")["runs"]
    assert [(run["outcome"], run["retry_of"]) for run in runs] == [
        ("interrupted", None),
        ("interrupted", "R-1"),
    ]

    (bench.clone() / ".git" / "go").touch()
    assert list(world.json("queue", "retry", "--all")["retried"]) == ["T-1"]
    assert world.show("tries.txt", bench.wait_until_done(3).ref) == "try\ntry\ntry"
    assert world.blockers("T-1") == ["not-approved"]


def test_killing_the_dispatcher_loses_nothing(bench):
    first, second = bench.paused("T-1"), bench.start("T-1", "echo second")
    kill(get_meta(bench.gate.db.conn, "dispatcher"))
    bench.release()
    assert [bench.wait_until_done(run).outcome for run in (first, second)] == ["succeeded"] * 2


def test_a_worker_that_has_lost_its_lease_writes_nothing_more(bench, world):
    run = bench.paused("T-1", "echo late > a.txt")
    bench.gate.db.execute("UPDATE jobs SET lease = lease + 1")
    bench.release()
    assert (bench.wait_until_done(run).outcome, bench.now(run).revision) == ("interrupted", None)
    assert world.show("a.txt", run.ref) == "late"


def test_each_job_has_the_variables_of_whoever_asked_for_it(bench, world, monkeypatch):
    world.configure(sandbox__pass_env=["WHO"])
    world.cli("queue", "pause")
    runs = []
    for who in ("first", "second"):
        monkeypatch.setenv("WHO", who)
        runs.append(bench.start("T-1", 'echo "$WHO"'))
    world.cli("queue", "resume")
    assert [bench.view(bench.wait_until_done(run))["answer"] for run in runs] == ["first", "second"]


def test_a_paused_queue_says_so_and_sends_the_text_as_it_is_when_it_goes_on(bench, world):
    world.cli("queue", "pause")
    bench.ticket("echo two")
    assert [run["ticket"] for run in world.json("run-agent", "--all")["runs"]] == ["T-1", "T-2"]
    assert world.json("run-agent", "--all")["runs"] == []
    view, status = world.json("queue"), world.json("status")
    assert [(job["kind"], job["waiting"]["code"]) for job in view["jobs"]] == [("run", "paused")] * 2
    assert [each["code"] for each in (view["paused"], *status["warnings"])] == ["paused"] * 2
    assert [entry["id"] for entry in status["waiting"]] == ["T-1", "T-2"]
    world.cli("ticket", "edit", "T-1", "--title", "echo edited")
    world.obey(world.cli("queue").out)
    assert [bench.view(bench.wait_until_done(number))["answer"] for number in (1, 2)] == ["edited", "two"]


def test_a_backup_does_not_send_the_prompts_that_the_original_has_queued(bench, world):
    bench.start(bench.ticket(after=["T-1"]), "echo never")
    world.cli("backup", world.root / "copy.git")
    assert not (world.root / "copy.git" / "gatekeeper" / "environments").exists()
    with Gate(world.root / "copy.git") as copy:
        assert queue_view(copy)["paused"]["code"] == "paused"
        world.cli("--gate", copy.layout.repo, "queue")
        assert get_meta(copy.db.conn, "dispatcher") is None


def test_a_copy_of_a_gate_does_not_wait_for_the_originals_dispatcher(bench, world):
    name = approved(world, {"a.txt": "a"})
    world.cli("queue", "pause")
    world.cli("merge", name, "--when-ready")
    until(lambda: "paused" in [job.waiting and job.waiting.code for job in unfinished_jobs(bench.gate)])
    copy = world.copy_to(world.root.parent / "copy")
    copy.cli("queue", "resume")
    until(lambda: copy.state(name) == "merged")
    assert world.state(name) == "open"


def test_a_merge_whose_command_was_killed_is_carried_on(bench, world):
    world.configure(checks__slow__run=f"test -e {world.root}/go || sleep 600", sandbox__mode="off")
    names = [approved(world, {f"{letter}.txt": letter}) for letter in "ab"]
    command = bench.command("merge", *names)
    until(lambda: "sleep" in bench.agent_processes())
    command.kill()
    command.wait()
    (world.root / "go").touch()
    until(lambda: not world.jobs())
    assert [world.state(name) for name in names] == ["merged"] * 2


def test_the_service_unit_runs_a_command_that_wakes_this_gate(world):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(world.cli("queue", "service").out)
    started = subprocess.run(
        shlex.split(unit["Service"]["ExecStart"]), cwd="/", capture_output=True, text=True
    )
    assert (started.returncode, started.stdout) == (0, world.cli("queue").out)
