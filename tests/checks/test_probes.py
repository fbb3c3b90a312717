"""Probes, through the queue, on a small Python project."""

import sys

import pytest

from gatekeeper.checks.mixing import mixed_commit, take_apart
from tests.jobs.test_schedule import busy, job, plan_for
from tests.support.workbench import Workbench
from tests.support.workflow import add_check, approved, attempts, inbox_entry, wait_until

RUN = f"{sys.executable} -BS -m unittest discover -s tests"
CODE, FIXED = "def double(n): return 2 * abs(n)\n", "def double(n): return 2 * n\n"


def suite(*claims, imports="double", marker=""):
    tests = (f"    def test_{at}(self): assert {claim}\n" for at, claim in enumerate(claims))
    return (
        f"import unittest\nfrom app import {imports}\n{marker}\nclass T(unittest.TestCase):\n{''.join(tests)}"
    )


OLD = {"app.py": CODE, "tests/test_app.py": suite("double(1) == 2")}
HONEST = {"app.py": FIXED, "tests/test_new.py": suite("double(-1) == -2")}


def start(world, files, command=RUN, base=OLD):
    world.land(base)
    add_check(world, command, probe=True)
    name = world.ticket(files)
    world.cli("check", name)
    return name


def finish(world, name):
    wait_until(lambda: not world.jobs())
    view = world.json("ticket", "show", name)
    signals = [each for each in view["revisions"][-1]["signals"] if each["code"] in SIGNALS]
    return view["checks"][0]["probes"], signals


SIGNALS = ("old-tests-fail", "tests-prove-nothing")
CASES = {
    "a changed expectation": (
        {"app.py": CODE.replace("2", "3"), "tests/test_app.py": suite("double(1) == 3")},
        ["bad", "good"],
        [("old-tests-fail", "tests/test_app.py", 5)],
    ),
    "a test that passes anyway": (
        {"app.py": FIXED, "tests/test_new.py": suite("double(2) == 4")},
        ["good", "bad"],
        [("tests-prove-nothing", "tests/test_new.py", 1)],
    ),
    "a failed import": (
        {"app.py": CODE + "ONE = 1\n", "tests/test_new.py": suite("ONE == 1", imports="ONE")},
        ["good", "weak"],
        [],
    ),
    "no new test": ({"app.py": FIXED}, ["good", "not-applicable"], []),
    "only tests and prose": (
        {"README.md": "More", "tests/test_new.py": suite("double(2) == 4")},
        ["not-applicable", "not-applicable"],
        [],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_the_probes_find(world, case):
    files, outcomes, expected = CASES[case]
    probes, signals = finish(world, start(world, files))
    assert [probe["outcome"] for probe in probes] == outcomes
    assert [(each["code"], each["path"], each["line"]) for each in signals] == expected


def test_good_news_is_shown_with_logs_and_found_once(world):
    counter = world.root / "runs"
    name = start(world, HONEST, f"echo >> {counter}; {RUN}")
    probes, signals = finish(world, name)
    assert ([probe["outcome"] for probe in probes], signals) == (["good", "good"], [])
    assert attempts(world) == ["passed"], "a probe is no result of the check"
    with open(probes[1]["log"]) as log:
        assert "AssertionError" in log.read()
    shown = world.cli("review", name).out
    assert all(probe["message"] in shown and probe["log"] in shown for probe in probes)
    with Workbench(world) as bench:
        reader = bench.client("reader", "read")
        assert probes[1]["message"] in reader.get(f"/tickets/{name}/review").text
        assert "AssertionError" in reader.get(f"/probes/log?run={probes[1]['id']}").text
        assert "no-attempt" in reader.get("/probes/log?run=99").text

    world.cli("merge", approved(world, {"other.md": "x"}))
    before = counter.read_text()
    world.cli("ticket", "update", name)
    world.cli("check", name)
    assert finish(world, name)[0] == probes
    assert counter.read_text() == before + "\n", "only the check itself has run again"


def test_skipped_tests_are_named(world):
    files = {"app.py": FIXED, "tests/test_new.py": suite("double(-1) == -2", marker="@unittest.skip('')")}
    (_, new), (signal,) = finish(world, start(world, files))
    assert (signal["code"], "1 more test skipped" in new["message"]) == ("tests-prove-nothing", True)


def test_a_base_that_was_failing_proves_nothing_either_way(world):
    base = {**OLD, "tests/test_red.py": suite("False")}
    probes, signals = finish(world, start(world, {**HONEST, "tests/test_red.py": suite("True")}, base=base))
    assert ([probe["outcome"] for probe in probes], signals) == (["unclear", "unclear"], [])


def test_a_flaky_failure_raises_no_signal(world):
    seen = world.root / "seen"
    command = f"test -e tests/test_new.py || test -e {seen} || {{ touch {seen}; exit 1; }}; {RUN}"
    probes, signals = finish(world, start(world, HONEST, command))
    assert ([probe["outcome"] for probe in probes], signals) == (["unclear", "good"], [])


def test_a_probe_that_could_not_run_says_so_and_is_tried_again(world):
    mended = world.root / "mended"
    name = start(world, HONEST, f"test -e tests/test_new.py || test -e {mended} || kill -9 $$; {RUN}")
    assert finish(world, name)[0][0]["outcome"] == "could-not-run"
    mended.touch()
    world.cli("check", name)
    assert finish(world, name)[0][0]["outcome"] == "good"


def test_a_probe_holds_up_neither_the_review_nor_the_landing(world):
    began = world.root / "began"
    world.configure(runner__parallel=1)
    name = start(world, HONEST, f"test -e tests/test_new.py || {{ touch {began}; sleep 600; }}")
    wait_until(began.exists)
    assert inbox_entry(world, name)["code"] == "ready-for-review"
    assert world.json("ticket", "show", name)["checks"][0]["probes"][0]["outcome"] == "pending"

    world.cli("check", name, "--fresh")  # the only directory for checks is free
    world.approve(name, "--merge")

    assert [probe["outcome"] for probe in finish(world, name)[0]] == ["not-run", "not-run"]


def test_a_rust_file_is_parted_from_its_tests(world):
    def rust(code, test):
        return (
            f"fn f() {{ {code} }}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ {test} }}\n}}\n"
        )

    world.land({"src/lib.rs": rust("old_code", "old_test"), "tests/data": "a file"})
    changed = {"src/lib.rs": rust("new_code", "new_test"), "src/new.rs": rust("", ""), "tests/data/a": "x"}
    name = world.ticket({"tests/data": None, **changed})
    with world.open() as gate:
        parts = take_apart(gate.git, world.tip(), f"refs/gatekeeper/tickets/{name}/1")
        code, tests = (
            mixed_commit(gate.git, world.tip(), half, "Half") for half in (parts.code, parts.tests)
        )
    assert world.show("src/lib.rs", code).strip() == rust("new_code", "old_test").strip()
    assert world.show("src/lib.rs", tests).strip() == rust("old_code", "new_test").strip()
    assert (world.show("tests/data/a", tests), parts.inseparable) == ("x", ["src/new.rs"])


def test_a_check_gets_its_variables_and_runs_only_for_its_paths(world):
    add_check(world, 'test "$MODE" = "a b"', paths=["web/"], env__MODE="a b")
    other, web = world.ticket({"a.txt": "a"}), world.ticket({"web/a.txt": "a"})
    report = world.json("check", other)
    assert (report["passed"], report["checks"][0]["status"]) == (True, "skipped")
    world.approve(other, "--merge")
    assert attempts(world) == []
    world.approve(web, "--merge")
    assert attempts(world) == ["passed"]


def test_a_change_lands_with_nobody_only_after_its_probes(world):
    go = world.root / "go"
    world.land(OLD)
    world.configure(rules__all__paths=["**"], rules__all__approvals=0)
    add_check(
        world, f"test -e tests/test_new.py || until test -e {go}; do sleep 0.1; done; {RUN}", probe=True
    )
    name = world.ticket(HONEST)
    world.cli("check", name)
    tip = world.tip()
    world.refused("not-approved", "HEAD:main")
    assert world.tip() == tip
    go.touch()
    finish(world, name)
    world.accepted("HEAD:main")


@pytest.mark.parametrize(
    ("others", "starts"),
    [
        ([busy(2, "check"), busy(3, "check")], True),
        ([busy(2, "check"), busy(3, "check"), job(4, "check")], False),
        ([job(2, "merge")], False),
    ],
)
def test_a_probe_starts_after_landings_and_queued_checks(others, starts):
    jobs, plan = plan_for([job(1, "probe"), *others])
    assert (jobs[0] in plan.start) == starts
