"""Work that a run's revision would leave out, and failures that a later run would hide."""

import json

import pytest


def flags(world):
    return [flag["code"] for flag in world.json("ticket", "show", "T-1")["revisions"][-1]["flags"]]


def test_a_file_beside_what_setup_made_is_submitted(bench, world):
    world.configure(runner__setup="mkdir -p api && echo generated > api/schema.py")
    run = bench.run("T-1", "echo work > api/handler.py; echo Done")
    assert world.gate_git("ls-tree", "-r", "--name-only", run.ref, "api") == "api/handler.py"


def test_writing_among_the_output_of_setup_is_named(bench, world):
    world.configure(runner__setup="mkdir -p vendor; (cd vendor; seq 300 | xargs touch); echo 1 > deps.lock")
    assert "git add -f" not in json.dumps(bench.events(bench.run("T-1", "echo Nothing")))
    run = bench.run("T-1", "echo work > vendor/mine; echo 2 >> deps.lock; echo Done")
    assert "nor submitted: deps.lock, vendor/mine." in json.dumps(bench.events(run))


@pytest.mark.parametrize(
    "aside",
    ["git switch -qc fix; git commit -qm B; git switch -q -", "git stash -q"],
    ids=["branch", "stash"],
)
def test_work_on_another_branch_or_in_a_stash_is_saved_and_named_once(bench, world, aside):
    run, ref = (
        bench.run("T-1", f"echo b > b.txt; git add b.txt; {aside}; echo Done"),
        "refs/gatekeeper/saved/T-1/1",
    )
    assert (ref in json.dumps(bench.events(run)), world.show("b.txt", ref)) == (True, "b")
    bench.run("T-1", "echo Nothing")
    assert world.json("ticket", "show", "T-1")["saved"] == [ref]


def test_a_prompt_that_was_already_queued_does_not_clear_a_failure(bench, world):
    bench.paused("T-1", "echo half > half; trap 'exit 1' EXIT")
    queued = bench.start("T-1", "echo docs > docs; echo Done")
    bench.release()
    bench.wait_until_done(queued)
    assert flags(world) == ["run-failed"]


@pytest.mark.parametrize(
    ("then", "expected"), [("echo Nothing", ["run-failed"]), ("echo whole | tee half", [])]
)
def test_a_later_run_clears_a_failure_only_by_going_on_with_the_work(bench, world, then, expected):
    bench.run("T-1", "echo half > half; exit 1")
    bench.run("T-1", then)
    assert flags(world) == expected


def test_a_program_with_no_answer_is_quoted_from_standard_error(bench):
    assert "no API key" in json.dumps(bench.events(bench.run("T-1", "echo no API' 'key >&2")))


@pytest.mark.parametrize("action", ["archive", "delete"])
def test_an_abandoned_session_is_not_taken_up_again(bench, world, action):
    bench.run("T-1", "echo one")
    bench.run("T-1", "echo two", new_session=True)
    world.cli("session", action, "S-2")
    assert bench.run("T-1", "echo three").session == 3


def test_a_prompt_that_was_stopped_while_queued_can_be_sent_again(bench, world):
    bench.paused("T-1")
    queued = bench.start("T-1", "echo later | tee later")
    world.cli("session", "stop", "T-1")
    world.obey("next: " + bench.now(queued).error.next_step)
    assert world.show("later", "refs/gatekeeper/runs/R-3") == "later"
