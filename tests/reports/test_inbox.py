import json
import subprocess
import sys
from contextlib import closing

from gatekeeper.core import git
from gatekeeper.jobs.run_control import stop_run
from gatekeeper.reports import inbox
from gatekeeper.review.tickets import create_ticket
from tests.benchmarks.big_gate import fill
from tests.support.forge import Forge
from tests.support.runs import PAUSE, RunBench
from tests.support.workflow import add_agent, add_check, approved, inbox_entry, wait_until, with_line


def listing(view):
    return {section: [(entry["id"], entry["code"]) for entry in view[section]] for section in inbox.SECTIONS}


def test_every_ticket_is_where_its_next_step_is(world):
    world.ticket({"secrets/.env": "x", "a.txt": "a"}, "To review", paths=["a.txt"])
    world.ticket(with_line(5, "mine"), "Conflicts")
    world.land(with_line(5, "theirs"), "Landed")
    approved(world, {"b.txt": "b"}, "Ready")
    approved(world, {"c.txt": "c"}, "Waits", after=["T-4"])
    world.cli("review", world.ticket({"d.txt": "d"}), "--request-changes", "-m", "No")
    world.cli("ticket", "new", "Not started", "--after", "T-4")
    world.cli("ticket", "close", world.ticket({"e.txt": "e"}))
    approved(world, {"f.txt": "f"}, "Waits in vain", after=["T-8"])
    add_check(world)
    world.try_cli("check", world.ticket({"broken": "x"}))

    view = world.json("status")

    assert listing(view) == {
        "needs_you": [
            ("T-2", "conflict"),
            ("T-9", "depends-on"),
            ("T-10", "check-failed"),
            ("T-1", "ready-for-review"),
        ],
        "running": [],
        "waiting": [],
        "in_review": [("T-5", "depends-on"), ("T-6", "changes-requested")],
        "ready": [("T-4", "ready")],
        "not_started": [("T-7", "not-started")],
        "landed": [("T-3", "landed")],
    }
    assert "out-of-scope" in view["needs_you"][-1]["flags"]
    assert view["ready"][0]["next"] == "gatekeeper merge T-4", "merge runs the check that is missing"
    headings = [line for line in world.cli("status").out.split("\n") if line[:1].isalpha()]
    assert headings == ["Needs you", "In review", "Ready to land", "Not started", "Recently landed"]


def test_a_review_is_asked_only_of_those_who_can_give_it(world):
    world.configure(review__approvals=2, review__self_approval=False)
    name = approved(world, {"a.txt": "a"})
    sections = [inbox_entry(world, name, actor)["section"] for actor in ("dev", "reviewer", "third")]
    assert sections == ["in_review", "in_review", "needs_you"]


def test_a_run_shows_while_it_works_and_its_failure_afterwards(world):
    released = world.root / "released"
    add_agent(
        world, "slow", f"while not os.path.exists({str(released)!r}): time.sleep(0.05)\nsys.exit('No credit')"
    )
    world.configure(runner__agent="slow")
    world.cli("ticket", "new", "Work", "--run", "--detach")
    wait_until(lambda: inbox_entry(world, "T-1")["code"] == "working")
    assert inbox_entry(world, "T-1")["run"] == "R-1"

    released.touch()

    wait_until(lambda: inbox_entry(world, "T-1")["section"] == "needs_you")
    entry = inbox_entry(world, "T-1")
    assert (entry["code"], "No credit" in entry["message"]) == ("run-failed", True)


def test_a_disabled_gate_and_a_broken_config_come_first(world):
    world.ticket({"a.txt": "a"})
    (world.gate / "hooks" / "pre-receive").unlink()
    said = world.fails("hook-missing", "status").out
    assert said.startswith("The gate is not in working order.")
    assert "T-1" in said
    world.config_file.write_text("version = ")
    view = json.loads(world.try_cli("status", "--json").out)
    assert (len(view["health"]), view["needs_you"][0]["id"]) == (2, "T-1")


def test_a_long_backlog_is_counted_instead_of_listed(world):
    assert "No open tickets." in world.cli("status").out
    with world.open() as gate:
        for number in range(inbox.MOST_UNSTARTED + 3):
            create_ticket(gate, f"Idea {number}")
    assert "3 more open tickets" in world.cli("status").out
    assert len(world.json("status", "--all")["not_started"]) == inbox.MOST_UNSTARTED + 3


def work_done(world, monkeypatch):
    """SQLite's steps, in hundreds, and git's runs."""
    steps, runs, real = [], [], git.spawn
    with world.open() as gate, monkeypatch.context() as patch:
        inbox.inbox(gate)  # candidates are worked out once for each tip
        gate.db.conn.set_progress_handler(lambda: steps.append(1), 100)
        patch.setattr(git, "spawn", lambda *arguments: runs.append(1) or real(*arguments))
        inbox.inbox(gate)
    return len(steps), len(runs)


def test_finished_tickets_cost_nothing_and_open_ones_no_git(world, monkeypatch):
    world.ticket({"a.txt": "a"})
    fill(world, merged=10, still_open=0)
    steps, runs = work_done(world, monkeypatch)
    fill(world, merged=500, still_open=0)
    assert work_done(world, monkeypatch)[0] <= steps + 2
    fill(world, merged=0, still_open=20)
    assert work_done(world, monkeypatch)[1] == runs


def test_a_failure_does_not_vanish_when_the_branch_moves(world):
    add_check(world, "if test -e broken; then echo it is broken; exit 1; fi")
    name = world.ticket({"broken": "x"})
    world.try_cli("check", name, "--base")
    world.cli("merge", approved(world, {"a.txt": "a"}))

    entry = inbox_entry(world, name)

    assert (entry["code"], entry["next"]) == ("check-failed", "gatekeeper check T-1 tests")
    assert "(failed before the branch moved)" in world.cli("review", name).out
    world.start(f"refs/remotes/gate/{name}")
    world.commit({"broken": None, "fixed": "x"})
    world.submit(name)
    assert inbox_entry(world, name)["code"] == "ready-for-review"


def test_a_published_ticket_waits_for_upstream_until_it_has_a_newer_revision(world):
    Forge(world, "pr")
    name = approved(world, {"a.txt": "a"})
    world.cli("upstream", "publish", name)
    entry = inbox_entry(world, name)
    assert (entry["section"], entry["code"], entry["next"]) == (
        "in_review",
        "published",
        "gatekeeper upstream pull",
    )
    assert "published upstream on gatekeeper/T-1" in world.cli("ticket", "show", name).out

    world.commit({"a.txt": "b"})
    world.submit(name)
    world.approve(name)
    assert inbox_entry(world, name)["next"] == "gatekeeper upstream publish T-1"


def test_a_pass_on_the_seed_does_not_hide_the_tickets_own_failure(world):
    add_check(world)
    name = world.ticket({"broken": ""})
    assert "next: gatekeeper review T-1 --fix" in world.try_cli("check", name, "--base").out
    world.configure(checks__tests__required=False)
    world.land({"other.txt": "x"})
    world.configure(checks__tests__required=True)
    assert inbox_entry(world, name)["code"] == "check-failed"


def test_a_ticket_that_waits_for_a_closed_one_needs_you(world):
    world.cli("ticket", "new", "First")
    world.cli("ticket", "new", "Second", "--after", "T-1")
    world.cli("ticket", "close", "T-1")
    assert inbox_entry(world, "T-2")["section"] == "needs_you"


def test_the_inbox_loads_nothing_that_works_in_clones():
    script = "import sys, gatekeeper.reports.inbox; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    assert {"psutil", "gatekeeper.clones.workspace"}.isdisjoint(loaded.split())


def test_a_cancelled_prompt_hides_no_failure_whatever_the_clock_says(world):
    with closing(RunBench(world)) as bench:
        world.ticket({"a.txt": "a"})
        bench.gate.db.execute("UPDATE revisions SET created_at = '2999-01-01T00:00:00.000Z'")
        first = bench.start("T-1", f"echo paused; {PAUSE}; exit 1")
        bench.until_said(first, "paused")
        stop_run(bench.gate, bench.start("T-1", "echo never"))
        bench.release()
        bench.wait_until_done(first)
    assert inbox_entry(world, "T-1")["code"] == "run-failed"
    world.cli("review", "T-1", "--comment", "-m", "Seen.")
    assert inbox_entry(world, "T-1")["code"] == "ready-for-review"


def test_what_needs_you_is_never_cut(world, monkeypatch):
    monkeypatch.setattr("gatekeeper.reports.inbox.MOST_STARTED", 1)
    world.ticket({"a.txt": "a"})
    world.ticket({"b.txt": "b"})
    with world.open() as gate:
        closed = create_ticket(gate, "Closed")
        waiting = create_ticket(gate, "Waits", after=[closed.name])
        world.cli("ticket", "close", closed.name)
        for _ in range(11):
            create_ticket(gate, "Later")
    view = world.json("status")
    assert {entry["id"] for entry in view["needs_you"]} == {"T-1", "T-2", waiting.name}
    assert (len(view["not_started"]), view["hidden"]) == (10, 1)
