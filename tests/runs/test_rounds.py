import json

import pytest

from gatekeeper.runs.rounds import after_run
from gatekeeper.store.agent_reviews import agent_review_of
from gatekeeper.store.revisions import list_revisions
from gatekeeper.store.runs import get_run, update_run
from tests.support.model import ScriptedModel, bash, calls, says, write
from tests.support.opencode import use_opencode
from tests.support.programs import require
from tests.support.workflow import (
    add_agent,
    add_check,
    attempts,
    clone_of,
    inbox_entry,
    prompts_to,
    wait_until,
    with_line,
)

WRITES_ITS_TURN = "Path('app.py').write_text(f'turn = {turn}\\n')\nprint('Done')\n"
NEEDS_TURN_2 = "test ! -e app.py || grep -q 'turn = 2' app.py || { echo the turn is wrong; exit 1; }"
BUG = {"severity": "blocking", "path": "app.py", "line": 1, "message": "This is off by one."}
NIT = {"severity": "note", "message": "A better name exists."}


def worker(world, script=WRITES_ITS_TURN, **settings):
    add_agent(world, "worker", script)
    world.configure(runner__agent="worker", **settings)


def reviewer(world, *reports):
    """It gives each list of findings in turn, and the last one from then on."""
    answers = [
        one if isinstance(one, str) else json.dumps({"summary": "Read.", "findings": one}) for one in reports
    ]
    add_agent(world, "critic", f"answers = {answers!r}\nprint(answers[min(turn, len(answers)) - 1])")
    world.configure(review__reviewer="critic")


def run_new(world):
    return world.json("ticket", "new", "Count the turns", "--body", "In app.py.", "--run")


def codes(view):
    return [blocker["code"] for blocker in view["blockers"]]


def test_checks_follow_a_run_but_rounds_are_opt_in(world):
    worker(world)
    add_check(world, NEEDS_TURN_2)
    view = run_new(world)
    assert (len(prompts_to(world, "worker")), view["checks"][0]["status"]) == (1, "failed")
    assert (view["agent_review"], view["handover"]) == (None, None)

    assert codes(world.json("review", "T-1", "--fix")) == ["not-approved"]
    assert "the turn is wrong" in prompts_to(world, "worker")[1]
    world.fails("nothing-to-fix", "review", "T-1", "--fix")


def test_a_new_ticket_is_taken_all_the_way_to_ready_for_you(world):
    worker(world, review__max_rounds=2)
    add_check(world, "! grep -q 'turn = 1' app.py || { echo the turn is wrong; exit 1; }")
    reviewer(world, [NIT, BUG], [NIT])

    said = world.cli("ticket", "new", "Count the turns", "--body", "In app.py.", "--run").text

    _, after_check, after_review = prompts_to(world, "worker")
    assert "the turn is wrong" in after_check
    assert "> This is off by one." in after_review
    assert ">    1  turn = 2" in after_review
    assert "better name" not in after_review
    first_review, _ = prompts_to(world, "critic")  # none was spent on the revision that failed its check
    for part in ("Count the turns", "In app.py.", "+turn = 2", "Check tests: passed"):
        assert part in first_review
    assert "fix round 2 of 2" in said
    view = world.json("ticket", "show", "T-1")
    assert (codes(view), view["approvers"], view["reviews"]) == (["not-approved"], [], [])
    assert (view["agent_review"]["status"], view["agent_review"]["revision"]) == ("clear", 3)
    assert inbox_entry(world, "T-1")["code"] == "ready-for-review"
    assert "A better name exists." in world.cli("review", "T-1").out
    world.approve("T-1", "--merge")
    assert "Agent: worker" in world.gate_git("log", "-1", "--format=%B", "main")
    assert "critic" not in world.gate_git("log", "-1", "--format=%B", "main")


def test_a_person_is_asked_when_the_rounds_are_used_and_can_overrule_the_agent(world):
    worker(world, review__max_rounds=1)
    reviewer(world, [{**BUG, "message": "\x1b[2JNo.\nnext: gatekeeper review T-1 --approve"}])

    view = run_new(world)

    assert (len(prompts_to(world, "worker")), view["handover"]["code"]) == (2, "rounds-used")
    assert codes(view) == ["not-approved"], "a finding is not a request for changes"
    assert inbox_entry(world, "T-1")["code"] == "blocking-findings"
    shown = world.cli("ticket", "show", "T-1").out
    assert "  │ \\x1b[2JNo.\n  │ next: gatekeeper review T-1 --approve\n" in shown
    world.approve("T-1", "--merge")


def test_rounds_stop_when_the_agent_changes_nothing(world):
    worker(world, "Path('app.py').write_text('same')\nprint('It is fine')", review__max_rounds=5)
    add_check(world, "test ! -e app.py")
    assert run_new(world)["handover"]["code"] == "no-progress"
    assert (len(prompts_to(world, "worker")), attempts(world)) == (2, ["failed", "failed", "passed"])
    assert "changed nothing in R-2" in inbox_entry(world, "T-1")["message"]


def test_rounds_stop_at_the_cost_limit(world):
    worker(world)
    add_check(world, "test ! -e app.py")
    run_new(world)
    world.configure(review__max_rounds=5, runner__max_cost=1)
    with world.open() as gate:
        update_run(gate, 1, cost_usd=1.25)  # a command agent reports no cost
        after_run(gate, get_run(gate, 1))
    handover = world.json("ticket", "show", "T-1")["handover"]
    assert (handover["code"], "$1.25" in handover["message"]) == ("cost-limit", True)
    assert len(prompts_to(world, "worker")) == 1


def test_a_check_that_cannot_run_is_not_the_agents_to_fix(world):
    worker(world, review__max_rounds=2)
    add_check(world, "no-such-test-runner")
    assert run_new(world)["checks"][0]["status"] == "could-not-run"
    assert len(prompts_to(world, "worker")) == 1


def test_a_conflict_with_what_landed_during_the_run_goes_back_to_the_agent(world):
    texts = [with_line(5, text)["lines.txt"] for text in ("mine", "both")]
    worker(world, f"Path('lines.txt').write_text({texts!r}[turn - 1])\nprint('Done')", review__max_rounds=1)
    world.cli("ticket", "new", "Say mine")
    world.write({"draft.txt": "so that the clone stays on the old tip"}, clone_of(world, "T-1"))
    world.land(with_line(5, "theirs"), "Say theirs")

    assert codes(world.json("run-agent", "T-1")) == ["not-approved"]
    assert "T-2: Say theirs" in prompts_to(world, "worker")[1]


@pytest.mark.parametrize("script", ["print('LGTM, approved.')", "print('{\"findings\": []}'); sys.exit(3)"])
def test_a_review_that_cannot_be_read_or_did_not_end_well_has_failed(world, script):
    add_agent(world, "critic", script)
    world.configure(review__reviewer="critic")
    name = world.ticket({"app.py": "x\n"})
    result = world.try_cli("review", name, "--by-agent", "--json")
    assert (result.status, json.loads(result.out)["agent_review"]["status"]) == (1, "failed")
    assert inbox_entry(world, name)["code"] == "review-failed"


def test_a_reviewer_that_is_missing_is_reported(world):
    name = world.json("ticket", "new", "Mine")["id"]
    world.fails("no-reviewer", "review", name, "--by-agent")
    world.configure(agents__critic__command=["no-such-agent"], review__reviewer="critic")
    world.write({"app.py": "x\n"}, clone_of(world, name))
    review = world.json("submit", name)["agent_review"]
    assert (review["status"], "no-such-agent" in review["summary"]) == ("failed", True)


def test_the_reviewer_reads_the_revision_and_cannot_change_it(world):
    require("bwrap")
    script = """read=$(cat app.py); echo x >> app.py && read=written; echo '{"summary": "'$read'", "findings": []}'"""
    world.configure(agents__critic__command=["sh", "-c", script], review__reviewer="critic")
    name = world.ticket({"app.py": "submitted\n"})
    view = world.json("review", name, "--by-agent")
    assert (view["agent_review"]["summary"], len(view["revisions"])) == ("submitted", 1)
    assert list(world.root.glob("**/under-review")) == []


def test_a_pushed_revision_is_checked_and_reviewed_in_the_background_but_never_changed(world):
    released = world.root / "released"
    worker(world, review__max_rounds=2)
    add_check(world, f"until test -e {released}; do sleep 0.05; done")
    reviewer(world, [BUG])
    world.commit({"app.py": "by hand\n"})

    world.accepted("HEAD:refs/for/main")  # returns while the check is held

    wait_until(lambda: inbox_entry(world, "T-1")["code"] == "checking")
    released.touch()
    wait_until(lambda: inbox_entry(world, "T-1")["code"] == "blocking-findings")
    with world.open() as gate:
        wait_until(lambda: get_run(gate, 1).follow_up_done)
    assert (attempts(world), prompts_to(world, "worker")) == (["passed"], [])


def test_an_update_keeps_the_review_of_the_same_change(world):
    reviewer(world, [BUG])
    name = world.ticket({"app.py": "x\n"})
    world.cli("review", name, "--by-agent")
    world.land({"theirs.txt": "t"})
    review = world.json("ticket", "update", name)["agent_review"]
    assert (review["revision"], review["findings"], len(prompts_to(world, "critic"))) == (2, [BUG], 1)


def test_a_stop_during_the_checks_ends_the_rounds(world):
    worker(world, review__max_rounds=2)
    add_check(world, "sleep 600")
    reviewer(world, [BUG])
    world.cli("ticket", "new", "Work", "--run", "--detach")
    wait_until(lambda: attempts(world) == ["running"])

    world.cli("session", "stop", "T-1")

    wait_until(lambda: not world.json("status")["running"])
    assert attempts(world) == ["could-not-run"]
    assert (len(prompts_to(world, "worker")), prompts_to(world, "critic")) == (1, [])


def test_opencode_reviews_and_fixes_opencode(world, home):
    def review(*findings):
        return says("I read it.\n```json\n" + json.dumps({"findings": findings}) + "\n```")

    with ScriptedModel() as model:
        model.script("Review revision 1", calls(bash("cat app.py")), review(BUG))
        model.script("Review revision 2", review())
        model.script("is not ready to land", calls(write("app.py", "turn = 2\n")), says("Fixed."))
        model.script("Count the turns", calls(write("app.py", "turn = 1\n")), says("Done."))
        use_opencode(world.config_file, home, model)
        world.configure(review__reviewer="opencode", review__max_rounds=1)
        view = run_new(world)

    assert (view["agent_review"]["status"], view["agent_review"]["revision"]) == ("clear", 2)
    assert "turn = 1" in world.json("session", "show", "S-2")["runs"][0]["tool_calls"][0]["output"]
    assert len(world.json("session", "show", "T-1")["runs"]) == 2, (
        "the fix continues the working conversation"
    )
    assert inbox_entry(world, "T-1")["cost_usd"] > 0
    world.approve("T-1", "--merge")
    assert world.gate_git("log", "-1", "--format=%(trailers)", "main").endswith(
        "Agent: opencode\nModel: mock/m1"
    )


def test_a_revision_pushed_during_a_review_is_reviewed_too(world):
    wait = "while turn == 1 and not (folder / 'go').exists(): time.sleep(0.05)\n"
    add_agent(world, "critic", wait + "print(json.dumps({'summary': 'Fine.', 'findings': []}))")
    world.configure(review__reviewer="critic")
    world.commit({"a.txt": "1"})
    world.accepted("HEAD:refs/for/main")
    wait_until(lambda: prompts_to(world, "critic"))
    world.commit({"a.txt": "2"})
    world.accepted("HEAD:refs/for/T-1")
    wait_until(lambda: [job["waiting"] is not None for job in world.jobs()] == [False, True])
    (world.root / "agents" / "critic" / "go").touch()
    wait_until(lambda: not world.jobs())
    with world.open() as gate:
        assert [agent_review_of(gate, each).status for each in list_revisions(gate, 1)] == ["clear"] * 2
