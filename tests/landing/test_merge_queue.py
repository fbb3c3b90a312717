import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gatekeeper.jobs.merging import merge_tickets
from gatekeeper.landing import merge_queue
from gatekeeper.store.tickets import get_ticket
from tests.support.installs import script
from tests.support.workflow import add_check, approved, attempts, inbox_entry, wait_until, with_line


def subjects(world):
    return world.gate_git("log", "--first-parent", "--format=%s", "main").split("\n")


def outcomes(result):
    listed = json.loads(result.out)["results"]
    return [(one["id"], one["outcome"], [each["code"] for each in one["blockers"]]) for one in listed]


def test_a_landing_is_one_clean_commit_and_says_how_to_pull_it(world):
    name = world.ticket({"a.txt": "a"}, "Add a", body="Chat: please be quick")
    world.commit({"b.txt": "b"}, "wip, as we discussed")
    world.submit(name)
    world.approve(name, "-m", "looks fine to me")
    old = world.tip()

    said = world.cli("merge", name).out

    assert world.gate_git("log", "--format=%P%n%B", f"{old}..main").split("\n") == [
        old,
        "Add a",
        "",
        "Ticket: T-1",
        "Reviewed-by: reviewer",
    ]
    world.git("checkout", "-q", "main")
    world.git(*said.split("next: git ")[1].split())
    assert world.head() == world.tip()


def test_the_merge_strategy_keeps_the_commits(world):
    world.configure(merge__strategy="merge")
    name, old = approved(world, {"a.txt": "a"}), world.tip()
    world.cli("merge", name)
    assert world.gate_git("log", "-1", "--format=%P", "main").split() == [old, world.head()]


def test_the_queue_goes_on_past_failures_and_spends_no_check_on_a_blocked_ticket(world):
    add_check(world, "test ! -e broken")
    world.configure(merge__parallel=1)
    approved(world, with_line(5, "first"), "First")
    world.ticket({"b.txt": "b"}, "Not approved")
    approved(world, with_line(5, "second"), "Conflicts")
    approved(world, {"broken": "x"}, "Breaks the tests")
    world.cli("ticket", "close", approved(world, {"c.txt": "c"}, "Closed"))
    approved(world, {"d.txt": "d"}, "Last")

    result = world.try_cli("merge", 1, 2, 3, 4, 5, 6, "--json")

    assert result.status == 1
    assert outcomes(result) == [
        ("T-1", "landed", []),
        ("T-2", "refused", ["not-approved", "check-missing"]),
        ("T-3", "refused", ["conflict"]),
        ("T-4", "refused", ["check-failed"]),
        ("T-5", "refused", ["ticket-closed"]),
        ("T-6", "landed", []),
    ]
    assert subjects(world) == ["Last", "First", "Start"]
    assert attempts(world) == ["passed", "failed", "passed"]
    again = world.fails("not-approved", "merge", 1, 2)
    assert "T-1 had already landed" in again.out
    assert "1 of 2 landed. Not landed: T-2." in again.out


def test_changes_that_pass_alone_and_fail_together_do_not_both_land(world):
    add_check(world, "if test -e a -a -e b; then echo a and b clash; exit 1; fi")
    for file in "ab":
        world.cli("check", approved(world, {file: "x"}, f"Add {file}"))

    assert "│ a and b clash" in world.fails("check-failed", "merge", "T-1", "T-2").err
    assert subjects(world) == ["Add a", "Start"]
    world.fails("check-failed", "merge", "T-2")
    assert attempts(world) == ["passed", "passed", "failed"], "neither a pass nor a failure is run again"


def test_only_required_checks_that_are_not_waived_are_run(world):
    add_check(world, "false", "advice", required=False)
    add_check(world, "false", "slow")
    add_check(world, "true")
    world.approve(world.ticket({"a.txt": "a"}), "--waive", "slow", "-m", "not today", "--merge")
    assert (world.state("T-1"), attempts(world)) == ("merged", ["passed"])


def test_a_ticket_goes_after_those_in_the_queue_that_it_needs(world):
    approved(world, {"a.txt": "a"}, "Lower")
    approved(world, {"b.txt": "b"}, "Stacked", on="HEAD")
    approved(world, {"c.txt": "c"}, "Waits", after=["T-2"])
    world.fails("depends-on", "merge", "T-3")
    world.cli("merge", "T-3", "T-2", "T-1", "t-1")
    assert subjects(world) == ["Waits", "Stacked", "Lower", "Start"]


def test_a_mistyped_name_lands_nothing(world):
    world.fails("no-ticket", "merge", approved(world, {"a.txt": "a"}), "T-9")
    assert subjects(world) == ["Start"]


def test_a_landing_names_the_tickets_that_it_puts_in_conflict(world):
    approved(world, with_line(5, "first"))
    world.ticket(with_line(5, "second"))
    world.ticket(with_line(25, "far away"))
    assert world.json("merge", "T-1")["conflicts"] == ["T-2"]
    assert inbox_entry(world, "T-2")["code"] == "conflict"


def test_twenty_landings_at_once_cost_twenty_checks(world):
    add_check(world, "true")
    names = [approved(world, {f"{number}.txt": "x"}, f"Change {number}") for number in range(20)]

    def land(name):
        with world.open() as gate:
            (result,) = merge_tickets(gate, [get_ticket(gate, name)])
            return result.outcome

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(land, names)) == ["landed"] * 20
    assert attempts(world) == ["passed"] * 20
    assert len(set(subjects(world))) == 21


@pytest.mark.parametrize(("pushed", "outcome"), [("T-2", "landed"), ("T-1", "already-landed")])
def test_a_plain_push_that_gets_in_first_is_noticed(world, monkeypatch, pushed, outcome):
    commits = {approved(world, {name: "x"}, name): world.head() for name in ("a", "b")}
    real = merge_queue.push_to_gate

    def overtaken(*arguments):
        monkeypatch.setattr(merge_queue, "push_to_gate", real)
        world.accepted(f"{commits[pushed]}:main")
        real(*arguments)

    monkeypatch.setattr(merge_queue, "push_to_gate", overtaken)
    assert outcomes(world.cli("merge", "T-1", "--json")) == [("T-1", outcome, [])]
    assert subjects(world).count("a") == 1


def test_a_revision_that_arrives_during_the_push_is_judged_itself(world, monkeypatch):
    world.configure(merge__strategy="merge")
    name, real = approved(world, {"a.txt": "a"}), merge_queue.push_to_gate

    def overtaken(*arguments):
        monkeypatch.setattr(merge_queue, "push_to_gate", real)
        world.git("commit", "-q", "--amend", "-m", "Better words")
        world.submit(name)
        real(*arguments)

    monkeypatch.setattr(merge_queue, "push_to_gate", overtaken)
    assert outcomes(world.cli("merge", name, "--json")) == [("T-1", "landed", [])]
    assert world.gate_git("rev-parse", "main^2") == world.head()


@pytest.mark.parametrize("step", ["landing_of", "require_open", "assess"])
def test_a_ticket_that_a_plain_push_lands_after_any_step_is_no_failure(world, monkeypatch, step):
    approved(world, {"a.txt": "a"})
    real = getattr(merge_queue, step)

    def overtaken(*arguments):
        monkeypatch.setattr(merge_queue, step, real)
        found = real(*arguments)
        world.accepted("HEAD:main")
        return found

    monkeypatch.setattr(merge_queue, step, overtaken)
    assert outcomes(world.cli("merge", "T-1", "--json")) == [("T-1", "already-landed", [])]
    assert world.tip() == world.head()


def test_a_landing_waits_for_another_push_that_has_locked_the_branch(world):
    name = approved(world, {"a.txt": "a"})
    lock = "refs/heads/main.lock"
    script(world.gate / "hooks.foreign" / "update", f"touch {lock}; (sleep 0.5; rm {lock}) >/dev/null 2>&1 &")
    assert outcomes(world.cli("merge", name, "--json")) == [("T-1", "landed", [])]


@pytest.mark.parametrize(
    ("meanwhile", "code"),
    [
        (
            "GATEKEEPER_ACTOR=reviewer {python} -m gatekeeper --gate {gate} review T-1 --revoke",
            "not-approved",
        ),
        ("chmod -x {gate}/hooks/pre-receive {gate}/hooks/update", "hook-not-executable"),
    ],
)
def test_what_happens_during_the_check_is_heeded(world, meanwhile, code):
    add_check(world, meanwhile.format(python=sys.executable, gate=world.gate))
    world.fails(code, "merge", approved(world, {"a.txt": "a"}))
    assert (subjects(world), attempts(world)) == (["Start"], ["passed"])


def test_a_disabled_gate_is_refused_before_any_check(world):
    add_check(world)
    name = approved(world, {"a.txt": "a"})
    world.gate_git("config", "core.hooksPath", os.devnull)
    assert "doctor --fix" in world.fails("hooks-path", "merge", name).err
    assert (subjects(world), attempts(world)) == (["Start"], [])


def test_a_gate_that_follows_upstream_points_to_publish(world):
    add_check(world)
    name = approved(world, {"a.txt": "a"})
    world.configure(upstream__url=str(world.root / "upstream.git"), upstream__mode="pr")
    world.fails("follows-upstream", "merge", name)
    assert inbox_entry(world, name)["next"] == "gatekeeper upstream publish T-1"
    assert attempts(world) == []


@pytest.mark.parametrize("point", ["check", "prepared", "committed"])
def test_a_killed_queue_neither_loses_nor_repeats_a_landing(world, point):
    reached, released = world.root / "reached", world.root / "released"
    pause = f"touch {reached}; until test -e {released}; do sleep 0.05; done"
    add_check(world, pause if point == "check" else "true")
    names = [approved(world, {name: "x"}, name) for name in ("a", "b")]
    hook = world.gate / "hooks" / "reference-transaction"
    hook.write_text(f'#!/bin/sh\nif test "$1" = {point} && grep -q refs/heads/main; then {pause}; fi\n')
    hook.chmod(0o755)
    command = [sys.executable, "-m", "gatekeeper", "--gate", world.gate, "merge", *names]

    with subprocess.Popen(command) as queue:
        wait_until(reached.exists)
        queue.send_signal(signal.SIGKILL)
    released.touch()
    world.cli("merge", *names)

    assert subjects(world) == ["b", "a", "Start"]
    assert [world.state(name) for name in names] == ["merged", "merged"]
    world.cli("audit")
