import json
import os
import sys

import pytest

from gatekeeper.agents.events import Notice
from gatekeeper.policy.problem import GateError
from gatekeeper.runs.activity import ticket_activity
from gatekeeper.runs.recorder import Recorder
from gatekeeper.store.jobs import jobs_of_run
from gatekeeper.store.runs import list_runs
from gatekeeper.store.sessions import list_sessions
from tests.support.programs import require
from tests.support.runs import STRAY, until


def test_success_with_changes_makes_a_revision_and_leaves_nothing_running(bench, world):
    require("bwrap")
    run = bench.run(
        "T-1", f"{STRAY}; echo hi > a.txt; git add a.txt; git commit -qm A; echo b > b.txt; echo Did it"
    )
    assert (run.outcome, run.error, run.revision, run.confined) == ("succeeded", None, 1, True)
    (revision,) = world.json("ticket", "show", "T-1")["revisions"]
    assert (revision["author"], revision["run"], revision["flags"]) == ("agent:sh", "R-1", [])
    assert world.gate_git("rev-parse", "refs/gatekeeper/runs/R-1") == revision["commit"]
    assert (world.show("a.txt", run.ref), world.show("b.txt", run.ref)) == ("hi", "b")
    assert bench.view(run)["answer"] == "Did it"
    assert bench.agent_processes() == []
    assert {"run.queued", "run.started", "run.finished", "run.persisted"} <= set(bench.logged(run))

    again = bench.run("T-1", "echo Nothing to add")
    assert (again.outcome, again.revision, again.snapshot) == ("succeeded", None, revision["commit"])
    assert again.session == run.session
    until(lambda: not bench.processes())
    assert not list((world.gate / "gatekeeper/logs/workers").iterdir())


def test_the_agent_is_told_its_ticket(bench, world):
    world.configure(
        agents__echo__command=["sh", "-c", 'cat; echo; echo "$GATEKEEPER_INSTRUCTIONS"'],
        checks__tests__run="pytest -q",
    )
    name = bench.ticket("Greet $branch 世界", body="Say ${hello} `date`", paths=["src/**"])
    view = bench.view(bench.run(name, agent="echo"))
    assert view["prompt"] == "Greet $branch 世界\n\nSay ${hello} `date`"
    assert view["answer"].count(view["prompt"]) == 2
    assert all(words in view["answer"] for words in ("ticket T-2", "src/**", "pytest -q"))
    assert (view["outcome"], view["revision"]) == ("succeeded", None)


def test_a_failed_run_keeps_its_work_unsubmitted_and_its_error_without_secrets(bench, world):
    world.cli("config", "set", "agents.sh.env", '{ MY_API_KEY = "hunter2hunter2" }')
    run = bench.run("T-1", 'echo half > a.txt; echo "bad key $MY_API_KEY" >&2; exit 3')
    assert (run.outcome, run.error.code, run.revision) == ("failed", "agent-failed", None)
    assert "bad key [redacted]" in run.error.message
    assert "hunter2" not in json.dumps([bench.events(run), world.log()])
    assert world.show("a.txt", run.ref) == "half"
    assert any(entry.get("code") == "agent-failed" and entry["level"] == "error" for entry in world.log())
    assert ticket_activity(bench.gate, [1, 2])[1].last == run

    world.cli("session", "delete", "S-1")  # which must not launder the work
    assert [flag["code"] for flag in world.json("submit", "T-1")["revisions"][0]["flags"]] == ["run-failed"]


def test_work_that_cannot_be_submitted_is_no_success(bench, world):
    run = bench.run("T-1", "echo kept > a.txt; git init -q inner; echo x > inner/x; echo Done")
    assert (run.outcome, run.error.code) == ("failed", "nested-repository")
    assert world.show("a.txt", "refs/gatekeeper/saved/T-1/1") == "kept"


def test_the_time_limit_really_ends_the_agent(bench, world):
    world.configure(runner__max_time="1s")
    run = bench.run("T-1", f"{STRAY}; trap '' TERM; sleep 600")
    assert (run.outcome, run.error.code, run.revision) == ("limit", "max-time", None)
    assert bench.agent_processes() == []


def test_a_failing_set_up_is_the_runs_error(bench, world):
    world.configure(runner__setup="echo no compiler; exit 7")
    run = bench.run("T-1", "echo never > a.txt")
    assert run.outcome == "failed"
    assert "no compiler" in run.error.message
    assert not (bench.clone() / "a.txt").exists()


def break_program(module, monkeypatch, folder):
    (folder / "sitecustomize.py").write_text(
        f"import sys\nif {module!r} in sys.orig_argv:\n    sys.path.insert(0, {str(folder / 'broken')!r})"
    )
    (folder / "broken").mkdir()
    (folder / "broken" / "psutil.py").write_text("raise ImportError('half-installed')")
    monkeypatch.setenv("PYTHONPATH", str(folder))


def test_a_queue_that_fails_at_each_start_is_not_waited_for(bench, world, monkeypatch, tmp_path):
    break_program("gatekeeper.jobs.dispatcher", monkeypatch, tmp_path)
    assert "half-installed" in world.fails("worker-failed", "run-agent", "T-1").err
    assert bench.now(1).state == "queued"


def test_a_worker_that_cannot_start_is_stored_shown_and_logged(bench, world, monkeypatch, tmp_path):
    break_program("gatekeeper.jobs.worker", monkeypatch, tmp_path)
    assert "half-installed" in world.fails("worker-failed", "run-agent", "T-1").err
    run = bench.now(1)
    assert (run.outcome, run.follow_up_done) == ("failed", True)
    assert any("Traceback" in entry.get("output", "") for entry in world.log())


def test_a_queue_that_cannot_be_started_says_so_and_keeps_the_run(bench, world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", sys.executable + "-gone")
        world.fails("system-error", "run-agent", "T-1", "echo done")
        assert "[system-error]" in world.cli("status").err
    world.cli("status")
    assert bench.wait_until_done(1).outcome == "succeeded"


def test_the_projects_own_modules_never_run_in_the_worker(bench, world):
    world.write({"psutil.py": "raise SystemExit(9)", "gatekeeper/__init__.py": "raise SystemExit(9)"})
    world.cli("run-agent", "T-1", "echo fine")


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("empty-prompt", {"prompt": " \n"}),
        ("too-large", {"prompt": "x" * 200_001}),
        ("unknown-agent", {"agent": "nobody"}),
        ("no-revision", {"from_revision": 4}),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_stored(bench, code, options):
    with pytest.raises(GateError) as refusal:
        bench.start("T-1", **options)
    assert refusal.value.code == code
    assert (list_runs(bench.gate), list_sessions(bench.gate)) == ([], [])


def test_no_run_starts_on_a_gate_that_is_switched_off(bench, world):
    os.remove(world.gate / "hooks" / "pre-receive")
    world.fails("hook-missing", "run-agent", "T-1")
    world.fails("hook-missing", "run-agent", "--new", "Another")
    assert (list_runs(bench.gate), len(world.json("ticket", "list"))) == ([], 1)


def test_rewinding_tries_again_from_an_earlier_revision_and_loses_nothing(bench, world):
    first = bench.run("T-1", "echo one > a.txt")
    bench.run("T-1", "echo two > b.txt")
    (bench.clone() / "mine.txt").write_text("by hand")
    third = bench.run("T-1", 'echo "$GATEKEEPER_MODEL" > c.txt', from_revision=1, model="other")
    files = world.gate_git("ls-tree", "--name-only", "refs/gatekeeper/tickets/T-1/3").split()
    assert files == ["README.md", "a.txt", "c.txt", "lines.txt"]
    assert (world.show("c.txt", third.ref), third.model) == ("other", "other")
    assert third.session != first.session
    assert world.show("mine.txt", "refs/gatekeeper/saved/T-1/1") == "by hand"
    assert "refs/gatekeeper/saved/T-1/1" in bench.view(third)["reports"][0]


def test_a_reviewer_cannot_write_and_saves_nothing(bench, world, tmp_path):
    require("bwrap")
    checkout = tmp_path / "to review"
    world.write({"a.txt": "look"}, checkout)
    run = bench.run("T-1", "cat a.txt; touch b.txt || echo ' no'", role="review", workdir=checkout)
    assert (run.outcome, run.snapshot, bench.view(run)["answer"]) == ("succeeded", None, "look no")
    assert os.listdir(checkout) == ["a.txt"]
    assert "refs/gatekeeper/runs" not in world.refs()


def test_notify_hears_of_the_result_after_the_checks_and_never_runs_an_agents_text(bench, world, tmp_path):
    heard = tmp_path / "heard"
    notify = f'cat >> {heard}; echo "$GATEKEEPER_MESSAGE" >/dev/null; test $GATEKEEPER_OUTCOME = succeeded'
    world.configure(runner__notify=notify, checks__lint__run="false")
    bench.run("T-1", "echo a > a.txt")
    failed = bench.run("T-1", f"echo '$(touch {tmp_path}/owned)' >&2; exit 1")
    good, bad = map(json.loads, heard.read_text().splitlines())
    assert (good["event"], good["ticket"], good["run"], good["outcome"]) == (
        "finished",
        "T-1",
        "R-1",
        "succeeded",
    )
    assert "revision 1" in good["message"]
    assert "lint" in good["message"]
    assert (bad["outcome"], "$(touch" in bad["message"]) == ("failed", True)
    assert not (tmp_path / "owned").exists()
    assert [notice["code"] for notice in bench.view(failed)["notices"]] == ["notify-failed"]


def test_stream_faults_and_refusals_reach_the_log(bench, world):
    run = bench.start(bench.ticket(after=["T-1"]), ":")
    Recorder(bench.gate, jobs_of_run(bench.gate, run.id)[0], run).add(
        [Notice(code, "The stream broke.") for code in ("disconnect", "stall")]
    )
    assert {"run.disconnect", "run.stall"} <= {
        entry["event"] for entry in world.json("log", "--run", run.name)
    }
    world.fails("unknown-agent", "run-agent", "T-1", "--agent", "nobody")
    assert world.log()[-1]["code"] == "unknown-agent"
