"""A failure that is not a ticket's own costs it no round, and a conflict reaches whoever can resolve it."""

import pytest

from gatekeeper.core import git
from gatekeeper.reports import inbox
from tests.support.workbench import Workbench
from tests.support.workflow import (
    add_agent,
    add_check,
    approved,
    attempts,
    inbox_entry,
    prompts_to,
    wait_until,
    with_line,
)

WRITES_A_FILE = "Path(f'work-{turn}.txt').write_text('done')\nprint('Done')"


def worker(world, script=WRITES_A_FILE, **settings):
    add_agent(world, "worker", script)
    world.configure(**{"runner__agent": "worker", "review__max_rounds": 2, **settings})


def resolver(world, **settings):
    texts = [with_line(5, text)["lines.txt"] for text in ("mine", "both")]
    script = f"Path('lines.txt').write_text({texts!r}[turn - 1])\nprint('Done')"
    worker(world, script, **{"runner__resolve_conflicts": True, **settings})
    world.cli("ticket", "new", "Say mine", "--run")


def rest(world):
    wait_until(lambda: not world.jobs())


def test_a_flaky_check_costs_no_round_and_the_review_follows(world):
    worker(world)
    add_agent(world, "critic", "print(json.dumps({'summary': 'Fine.', 'findings': []}))")
    world.configure(review__reviewer="critic")
    add_check(world, f"test -e {world.root}/seen || {{ touch {world.root}/seen; exit 1; }}")

    view = world.json("ticket", "new", "Work", "--run")

    assert (attempts(world), len(prompts_to(world, "worker"))) == (["failed", "passed"], 1)
    assert (view["checks"][0]["flaky"], view["agent_review"]["status"]) == (True, "clear")


def test_a_red_branch_is_said_once_and_its_tickets_go_on_after_the_fix(world):
    world.land({"a.txt": "a"})
    worker(world, runner__parallel=1)
    add_check(world, "test -e mended")
    for title in ("One", "Two"):
        world.cli("ticket", "new", title, "--run", "--detach")
    rest(world)

    view = world.json("status")
    assert [warning["code"] for warning in view["warnings"]] == ["branch-red"]
    assert [(entry["id"], entry["code"]) for entry in view["waiting"]] == [
        ("T-2", "branch-red"),
        ("T-3", "branch-red"),
    ]
    assert world.cli("status").out.startswith("[branch-red]")
    with Workbench(world) as bench:
        assert bench.client("reader", "read").get("/").text.count("[branch-red]") == 1
    assert attempts(world) == ["failed"] * 4, "twice the first ticket, once main, once the second"

    world.cli("merge", approved(world, {"mended": "x"}))
    rest(world)

    view = world.json("status")
    assert [entry["code"] for entry in view["needs_you"]] == ["ready-for-review"] * 2
    assert (view["warnings"], len(prompts_to(world, "worker"))) == ([], 2)


def test_a_branch_that_has_gone_red_since_it_passed_is_found_and_can_recover(world):
    worker(world, "Path('app.py').write_text(str(turn))\nprint('Done')")
    outage = world.root / "outage"
    add_check(world, f"test ! -e {outage} && ! grep -q 1 app.py")
    world.cli("merge", approved(world, {"a.txt": "a"}))
    outage.touch()
    world.json("ticket", "new", "Work", "--run")
    assert inbox_entry(world, "T-2")["code"] == "branch-red"
    assert world.json("ticket", "show", "T-1")["checks"][0]["status"] == "passed", "as it landed"

    outage.unlink()
    world.try_cli("check", "T-2", "tests", "--base")
    rest(world)

    assert inbox_entry(world, "T-2")["code"] == "ready-for-review"
    assert len(prompts_to(world, "worker")) == 2, "its own fault was still there, and got its round"


def test_a_green_tip_is_tried_once_for_all_rounds(world):
    worker(world)
    add_check(world, "! ls work-*")
    assert world.json("ticket", "new", "Work", "--run")["handover"]["code"] == "rounds-used"
    assert (attempts(world).count("passed"), world.json("status")["warnings"]) == (1, [])


@pytest.mark.parametrize("how", ["merge", "push"])
def test_a_conflict_that_a_landing_makes_goes_to_the_agent(world, how):
    resolver(world)
    name = approved(world, with_line(5, "theirs"), "Say theirs")
    if how == "merge":
        world.cli("merge", name, actor="reviewer")
    else:
        world.accepted("HEAD:main")

    wait_until(lambda: len(prompts_to(world, "worker")) == 2)  # with no command typed
    rest(world)

    assert "T-2: Say theirs" in prompts_to(world, "worker")[1]
    assert inbox_entry(world, "T-1")["code"] == "ready-for-review"
    with world.open() as gate:
        assert gate.db.execute("SELECT count(DISTINCT actor) FROM runs").fetchone() == (1,)


@pytest.mark.parametrize(
    ("settings", "handover"),
    [({"runner__resolve_conflicts": False}, None), ({"review__max_rounds": 0}, "rounds-used")],
)
def test_a_conflict_stays_with_the_person_unless_rounds_are_allowed(world, settings, handover):
    resolver(world, **settings)
    world.cli("merge", approved(world, with_line(5, "theirs")))
    rest(world)
    found = world.json("ticket", "show", "T-1")["handover"]
    assert (found and found["code"], inbox_entry(world, "T-1")["code"]) == (handover, "conflict")
    assert len(prompts_to(world, "worker")) == 1


def test_status_foresees_conflicts_and_asks_git_once(world, monkeypatch):
    world.ticket(with_line(5, "mine"))
    approved(world, with_line(5, "theirs"))
    world.ticket(with_line(15, "apart"))
    found = {name: inbox_entry(world, name)["conflicts_with"] for name in ("T-1", "T-2", "T-3")}
    assert found == {"T-1": ["T-2"], "T-2": ["T-1"], "T-3": []}
    assert "conflict with T-2 in lines.txt" in world.cli("status").out

    commands, real = [], git.spawn
    monkeypatch.setattr(git, "spawn", lambda *arguments: commands.append(arguments[0]) or real(*arguments))
    with world.open() as gate:
        inbox.inbox(gate)
    assert not [command for command in commands if b"merge-tree" in command]
