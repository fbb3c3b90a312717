"""The agent's tools, called by `sh` through the sandbox's `gatekeeper` command."""

import json

import pytest

from tests.support.programs import require
from tests.support.runs import until

ANYWHERE = 'gatekeeper() { "$GATEKEEPER_TOOLS" "$@"; }\n'  # with a sandbox or without
TRY = ANYWHERE + 'try() { echo "@@ $*"; gatekeeper "$@" 2>&1; echo "exit $?"; }\n'


def replies(bench, run):
    """What each `try` printed, in order."""
    assert run.outcome == "succeeded", bench.view(run)
    return [part.partition("\n")[2].strip() for part in bench.view(run)["answer"].split("@@ ")[1:]]


def standing(world, name="T-1"):
    status = world.json("status")
    sections = (each for each in ("needs_you", "running", "waiting", "in_review", "ready", "not_started"))
    return next((each, entry["code"]) for each in sections for entry in status[each] if entry["id"] == name)


def test_a_check_is_tried_on_todays_tip_and_counts_for_nothing(bench, world):
    world.configure(
        checks__tests__run="test -e landed.txt && test ! -e private.log && grep good work.py",
        checks__style__run="echo untidy; false",
        checks__style__required=False,
        checks__docs__run="false",
        checks__docs__paths=["docs/**"],
    )
    bench.ticket("Scoped", paths=["*.py"])
    script = """
    echo 'bad = 1  # noqa' > work.py; echo x > stray.txt; echo private.log >> .git/info/exclude; echo x > private.log
    before=$(git status --porcelain; git rev-parse HEAD)
    echo paused; while [ ! -e .git/go ]; do sleep 0.05; done
    try check T-2 tests
    echo 'good = 1' > work.py
    try check
    try check nonsense
    test "$before" = "$(git status --porcelain; git rev-parse HEAD)" || exit 3
    echo 'bad = 2' > work.py
    """
    run = bench.start("T-2", TRY + script)
    bench.until_said(run, "paused")
    world.configure(checks__tests__required=False)
    world.land({"landed.txt": "new\n"})
    world.configure(checks__tests__required=True)
    bench.release("T-2")
    failed, passed, unknown = replies(bench, bench.wait_until_done(run))

    assert failed.startswith("[check-failed] Check tests: failed.") and failed.endswith("exit 1")
    flags, _, signals = failed.partition("Signals")
    assert "- out-of-scope stray.txt" in flags and "- lint-silenced work.py:1" in signals
    verdicts = [line.split(".")[0] for line in passed.split("\n\n")[0].split("\n")]
    assert verdicts == ["Check tests: passed", "Check style: failed", "Check docs: skipped"]
    assert "untidy\n" in passed and "lint-silenced" not in passed and passed.endswith("exit 0")
    assert unknown.startswith("[no-check]") and "gatekeeper config" not in unknown

    ticket = world.json("ticket", "show", "T-2")
    tests = ticket["checks"][0]
    assert (len(ticket["revisions"]), tests["status"], len(tests["attempts"])) == (1, "failed", 1)
    assert bench.gate.db.execute(
        "SELECT count(*) FROM check_attempts WHERE status = 'passed'"
    ).fetchone() == (0,)


def test_a_conflict_and_a_failed_set_up_are_told_and_a_stop_ends_the_check(bench, world):
    world.configure(checks__tests__run="if [ -e slow ]; then sleep 600; fi", checks__tests__required=False)
    world.configure(runner__setup="test ! -e broken")
    script = """
    echo mine > lines.txt
    echo paused; while [ ! -e .git/go ]; do sleep 0.05; done
    try check; touch broken; try check; rm broken; touch slow; echo slowly; try check
    """
    run = bench.start("T-1", TRY + script)
    bench.until_said(run, "paused")
    world.land({"lines.txt": "theirs\n"})
    bench.release()
    bench.until_said(run, "slowly")
    until(lambda: "sleep" in bench.agent_processes() or bench.now(run).outcome)
    world.cli("session", "stop", "T-1")
    assert bench.wait_until_done(run).outcome == "stopped"
    until(lambda: not bench.agent_processes())
    _, conflict, set_up, stopped = (part.strip() for part in bench.view(run)["answer"].split("@@ check"))
    assert "passed" not in stopped
    assert conflict.startswith("[conflict] Check tests: passed.") and "lines.txt" in conflict
    assert set_up.startswith("[check-failed] Check tests: could-not-run.") and "runner.setup" in set_up


def test_a_blocked_agent_needs_you_and_nothing_goes_on_until_you_answer(bench, world):
    told = world.root / "told"
    world.configure(checks__tests__run="test -e whole", review__max_rounds=2, runner__start_after="checked")
    world.configure(runner__notify=f"cat >> '{told}'")
    script = "echo half > half; gatekeeper finish blocked 'The 数据库 is down.'; echo Bye."
    bench.run("T-1", ANYWHERE + script)
    ticket = world.json("ticket", "show", "T-1")
    report, signals = ticket["revisions"][0]["report"], ticket["revisions"][0]["signals"]
    assert (report["status"], report["text"]) == ("blocked", "The 数据库 is down.")
    assert "unfinished" in [signal["code"] for signal in signals]
    assert (ticket["agent_needs"]["code"], ticket["checks"][0]["status"]) == ("agent-blocked", "failed")
    assert standing(world) == ("needs_you", "agent-blocked")
    assert world.cli("status").out.count("The 数据库 is down.") == 1
    assert "数据库" in json.loads(until(lambda: told.exists() and told.read_text()))["message"]
    assert bench.gate.db.execute("SELECT count(*) FROM runs").fetchone() == (1,)  # no fix round

    bench.run("T-1", ANYWHERE + "touch whole; echo 'Red or blue?' | gatekeeper finish needs-input -")
    bench.ticket("Child", after=["T-1"])
    child = bench.start("T-2", "touch child")
    world.cli("review", "T-1", "--comment", "-m", "Thinking about it.", actor="reviewer")
    assert standing(world) == ("needs_you", "agent-needs-input")
    assert [job["waiting"]["code"] for job in world.jobs() if job["ticket"] == "T-2"] == ["after"]

    script = "gatekeeper finish done 'Blue it is.'; echo 'The tests are still failing.'; touch blue"
    bench.run("T-1", ANYWHERE + script)
    assert standing(world) == ("needs_you", "ready-for-review")
    revision = world.json("ticket", "show", "T-1")["revisions"][-1]
    assert revision["report"]["status"] == "done"
    assert revision["report"]["text"].startswith("Blue it is.\n\n")
    assert "unfinished" in [signal["code"] for signal in revision["signals"]]
    assert bench.wait_until_done(child).outcome == "succeeded"


def test_a_question_with_no_change_needs_you_until_a_person_decides(bench, world):
    bench.run("T-1", "echo one > one")
    world.cli("review", "T-1", "--comment", "-m", "Why one?", "--at", "one:1", actor="reviewer")
    world.cli("ticket", "edit", "T-1", "--body", "Count in Welsh.")
    script = "try ticket show T-1; try finish later x; try finish done ' '; try finish needs-input 'Which dialect?'"
    ticket, wrong, empty, _ = replies(bench, bench.run("T-1", TRY + script))
    assert all(words in ticket for words in ("Count in Welsh.", "reviewer comments at one:1", "Why one?"))
    assert wrong.startswith("[bad-arguments]") and empty.startswith("[bad-arguments]")
    assert standing(world) == ("needs_you", "agent-needs-input")
    world.approve("T-1")
    assert standing(world) == ("ready", "ready")


def test_a_follow_up_waits_for_a_person(bench, world):
    script = """
    try propose 'Tidy <b>up</b>' 'Start at `a.py`.'
    try propose 'TIDY <b>up</b>'
    try propose 'touch elsewhere' --independent
    for n in 3 4 5 6 7 8 9 10; do gatekeeper propose "Idea $n"; done
    try propose 'One too many'
    touch work
    """
    first, again, _, last = replies(bench, bench.run("T-1", TRY + script))
    assert "F-1" in first and again.startswith("[already-proposed]")
    assert last.startswith("[too-many-follow-ups]")
    assert world.json("run-agent", "--all")["runs"] == []
    assert [each["id"] for each in world.json("ticket", "list", "--all")] == ["T-1"]
    assert len(world.json("status")["proposed"]) == 10 and "F-1  Tidy <b>up</b>" in world.cli("status").out
    assert "Start at `a.py`." in world.cli("ticket", "proposed").out

    world.fails("agent-cannot-review", "ticket", "take", "F-1", actor="agent:sh")
    world.fails("no-follow-up", "ticket", "take", "F-1", "F-99")
    world.cli("ticket", "drop", *(f"F-{number}" for number in range(2, 11)))
    assert [each["id"] for each in world.json("ticket", "proposed")] == ["F-1"]
    assert [each["id"] for each in world.json("ticket", "take", "F-1", "f-2")] == ["T-2", "T-3"]
    world.fails("already-taken", "ticket", "take", "F-1")
    world.fails("already-taken", "ticket", "drop", "F-1")
    tidy, other = (world.json("ticket", "show", name) for name in ("T-2", "T-3"))
    assert (tidy["body"], tidy["after"], tidy["author"], other["after"]) == (
        "Start at `a.py`.",
        ["T-1"],
        "dev",
        [],
    )
    assert world.json("status")["proposed"] == world.jobs() == []
    assert world.json("ticket", "show", "T-1")["follow_ups"][0]["taken_as"] == "T-2"


@pytest.mark.parametrize("network", ["open", "listed"])
def test_other_commands_in_a_sandbox_say_what_to_use(bench, world, network):
    require("bwrap")
    world.configure(sandbox__mode="required", sandbox__network=network, checks__tests__run="true")
    commands = ["check", "review T-1 --approve", "merge T-1", "install", "ticket new X", "check T-2"]
    script = "".join(f'echo "@@ "; gatekeeper {each} 2>&1; echo "exit $?"\n' for each in commands)
    checked, *refused = replies(bench, bench.run("T-1", script + 'echo "@@ \n$GATEKEEPER_INSTRUCTIONS"'))
    assert checked.startswith("Check tests: passed.") and checked.endswith("exit 0")
    assert "gatekeeper --help" in refused.pop()
    assert all("[in-sandbox]" in each and each.endswith("exit 1") for each in refused)

    world.configure(runner__tools=False)
    (off,) = replies(
        bench, bench.run("T-1", 'echo "@@ "; gatekeeper check 2>&1; echo "$GATEKEEPER_TOOLS_URL."')
    )
    assert "[in-sandbox]" in off and off.endswith("\n.")


def test_the_real_program_does_not_advise_a_new_gate_in_a_sandbox(world, tmp_path, monkeypatch):
    for name, value in (("GATEKEEPER_TICKET", "T-1"), ("GATEKEEPER_ACTOR", "agent:check")):
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert "install" not in world.fails("in-sandbox", "check", "T-1", cwd=tmp_path).text


def test_a_reviewer_can_only_read_and_a_planner_has_no_tools(bench, world):
    said = json.dumps({"summary": "%s", "findings": []})
    tries = "for each in ticket check 'finish done x' 'propose x'; do gatekeeper $each >/dev/null 2>&1; printf $?; done"
    world.configure(agents__critic__command=["sh", "-c", f"{ANYWHERE}printf '{said}' $({tries})"])
    world.configure(review__reviewer="critic", sandbox__mode="off")
    bench.run("T-1", "touch work")
    until(lambda: not world.jobs())
    assert world.json("ticket", "show", "T-1")["agent_review"]["summary"] == "0111"

    plan = json.dumps({"tickets": [{"title": "Tools: %s.", "body": "", "paths": [], "after": []}]})
    world.configure(agents__planner__command=["sh", "-c", f"printf '{plan}' $GATEKEEPER_TOOLS_URL"])
    assert "Tools: ." in world.cli("plan", "A goal", "--agent", "planner").out
