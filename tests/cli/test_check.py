import json


def test_only_a_pass_on_the_tree_that_lands_opens_the_gate(world):
    world.configure(checks__tests__run="grep -q good verdict", checks__style__run="echo untidy; exit 1")
    world.configure(checks__style__required=False)
    name = world.ticket({"verdict": "bad"})
    world.approve(name)
    world.refused("check-missing", "HEAD:main")

    result = world.try_cli("check", name)
    assert result.status == 1
    assert "\nuntidy\n" in result.out and "next: gatekeeper check T-1 tests --base" in result.out
    world.refused("check-failed", "HEAD:main")
    assert "failed on main too" in world.try_cli("check", name, "tests", "--base").out

    world.commit({"verdict": "good"})
    world.submit(name)
    world.approve(name)
    report = world.json("check", name)
    assert [(each["name"], each["status"]) for each in report["checks"]] == [
        ("tests", "passed"),
        ("style", "failed"),
    ]
    assert world.try_cli("check", name, "style").status == 1
    assert "already passed" in world.cli("check", name, "tests").out
    assert len(world.json("check", name, "tests", "--fresh")["checks"][0]["attempts"]) == 2
    world.accepted("HEAD:main")


def test_the_check_runs_on_the_candidate_and_a_waiver_is_shown(world):
    name = world.ticket({"one": "x"})
    world.land({"other": "x"})
    world.configure(checks__tests__run="! test -e one -a -e other")
    assert not json.loads(world.try_cli("check", name, "--json").out)["passed"]
    world.cli("review", name, "--waive", "tests", "-m", "Known", actor="reviewer")
    assert "waived by reviewer" in world.cli("check", name).out


def test_a_gate_with_no_checks_proposes_some(world):
    world.land({"go.mod": "module example\n"})
    name = world.ticket({"a": "x"})
    assert "checks.tests.run 'go test ./...'" in world.fails("no-check", "check", name).err
