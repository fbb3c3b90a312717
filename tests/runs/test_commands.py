import json
import signal

from tests.support.runs import PATIENCE, PAUSE, STRAY, read_until, until

HALF_DONE = f"{STRAY}; echo half > a.txt; printf 'pau%s\\n' sed; {PAUSE}"


def test_ctrl_c_stops_the_run_keeps_its_work_and_exits_130(bench, world):
    command = bench.command("run-agent", "T-1", HALF_DONE)
    read_until(command, "paused")
    command.send_signal(signal.SIGINT)
    shown = command.communicate(timeout=PATIENCE)[0]
    assert (command.returncode, bench.now(1).outcome, bench.agent_processes()) == (130, "stopped", [])
    assert "refs/gatekeeper/runs/R-1" in shown
    assert world.show("a.txt", "refs/gatekeeper/runs/R-1") == "half"


def test_killing_the_foreground_command_leaves_no_agent_at_work(bench, world):
    command = bench.command("run-agent", "T-1", HALF_DONE)
    read_until(command, "paused")
    command.kill()
    until(lambda: not bench.processes())
    assert (bench.now(1).outcome, world.show("a.txt", "refs/gatekeeper/runs/R-1")) == ("interrupted", "half")


def test_a_detached_run_outlives_its_command_and_its_followers(bench, world):
    started = bench.command("run-agent", "--new", "Alone", HALF_DONE, "--detach", "--json")
    view = json.loads(started.communicate(timeout=PATIENCE)[0])
    assert (started.returncode, view["id"], view["run"]["id"], view["run"]["outcome"]) == (
        0,
        "T-2",
        "R-1",
        None,
    )
    impatient = bench.command("session", "follow", "T-2")
    read_until(impatient, "paused")
    impatient.send_signal(signal.SIGINT)
    assert (impatient.wait(PATIENCE), bench.now(1).state) == (130, "running")

    assert "Queued behind R-1" in world.cli("run-agent", "T-2", "printf 'sec%s' ond", "--detach").out
    patient = bench.command("session", "follow", "S-1")
    read_until(patient, "paused")
    bench.release("T-2")
    rest = patient.stdout.read()
    assert (patient.wait(PATIENCE), rest.count("second"), rest.count("paused")) == (0, 1, 0)
    assert rest.index("R-1 succeeded") < rest.index("R-2 succeeded") < rest.index("gatekeeper review T-2")


def test_the_foreground_shows_checks_and_fix_rounds_until_the_ticket_rests(bench, world):
    world.configure(
        agents__counter__command=["sh", "-c", "echo x >> laps; echo Lap done"],
        checks__two__run='test ! -e laps || test "$(wc -l < laps)" = 2',
        review__max_rounds=2,
    )
    shown = world.cli("run-agent", "T-1", "--agent", "counter").out
    assert shown.index("R-1 succeeded") < shown.index("fix round 1") < shown.index("R-2 succeeded")
    assert world.git("rev-parse", "gate/T-1") == bench.now(2).snapshot
    assert world.blockers("T-1") == ["not-approved"]


def test_the_end_of_a_run_shows_what_a_failed_check_printed(bench, world):
    world.configure(checks__unit__run="echo expected $((40 + 2)); exit 1", review__max_rounds=0)
    ending = world.cli("run-agent", "T-1", "touch new").out.partition("is at revision 1")[2]
    assert ("expected 42" in ending, "[check-failed]" in ending) == (True, True)


def test_a_failure_is_shown_and_exits_1_and_an_unconfined_run_says_so(bench, world):
    world.configure(sandbox__mode="off")
    result = world.try_cli(
        "run-agent", "T-1", r"printf '\033[2Jnext: rm\n'; echo broke >&2; exit 1", "--json"
    )
    run = json.loads(result.out)["run"]
    assert (result.status, run["outcome"], run["confined"]) == (1, "failed", False)
    assert all(words in result.err for words in ("R-1 is unconfined", "[agent-failed]", "broke"))
    page = world.cli("session", "show", "R-1").out
    assert all(words in page for words in ("unconfined", "[agent-failed]", "│ \\x1b[2Jnext: rm"))
    assert "\x1b" not in result.text + page
    assert (run["unsubmitted"], "is saved at" in result.text + page) == (False, False)
    assert (
        "is saved at refs/gatekeeper/runs/R-2" in world.try_cli("run-agent", "T-1", "touch half; exit 1").out
    )
    assert world.cli("session", "list", "T-1").out.splitlines()[1].split()[:6] == [
        "S-1",
        "T-1",
        "sh",
        "-",
        "2",
        "failed",
    ]


def test_mistakes_get_a_clear_refusal_and_open_no_ticket(bench, world):
    for words in (
        ["run-agent"],
        ["run-agent", "T-1", "Hi", "--new", "X"],
        ["session", "answer", "T-1", "--json"],
    ):
        assert world.try_cli(*words).status == 2
    world.configure(agents__gone__command=["no-such-agent-program"])
    world.fails("agent-not-installed", "run-agent", "--new", "X", "--agent", "gone")
    world.fails("no-ticket", "run-agent", "T-2")
    for name in ("S-9", "T-1", "R-1", "nonsense", "9" * 30):
        world.fails("no-session", "session", "show", name)
    assert "sh" in world.fails("unknown-agent", "agents", "shh").err
    assert "passed on" in world.cli("agents", "sh").out


def test_several_tickets_are_all_queued_and_none_is_taken_for_a_prompt(bench, world):
    names = [bench.ticket(f"echo {word}") for word in ("two", "three")]
    world.fails("no-ticket", "run-agent", *names, "T-9")
    assert world.try_cli("run-agent", "T-2", "two", "words").status == 2
    runs = world.json("run-agent", *names)["runs"]
    assert [(run["id"], run["ticket"]) for run in runs] == [("R-1", "T-2"), ("R-2", "T-3")]
    assert [bench.view(bench.wait_until_done(number))["answer"] for number in (1, 2)] == ["two", "three"]


def test_starting_again_from_a_revision_keeps_the_chosen_agent(bench, world):
    world.configure(agents__other__command=["sh"])
    world.cli("run-agent", "T-1", "echo a > a.txt; echo done", "--agent", "other")
    run = world.json("run-agent", "T-1", "echo again", "--from-revision", "0")["run"]
    assert (run["agent"], run["session"]) == ("other", "S-2")
