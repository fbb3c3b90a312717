"""Landings that are checked together, each on top of those ahead of it."""

import os
import signal
from collections import Counter

import pytest

from gatekeeper.core.git import Git
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.landing import merge_queue
from gatekeeper.landing.requests import landings_view, withdraw_landing
from gatekeeper.store import jobs
from gatekeeper.store.checks import attempts_of
from gatekeeper.store.tickets import get_ticket
from tests.support.landings import HeldCheck, come_to_rest, landed, lettered, refusals, start_merge
from tests.support.workflow import add_check, approved, attempts, inbox_entry, wait_until, with_line


@pytest.fixture
def check(world):
    held = HeldCheck(world)
    yield held
    held.release()


def in_background(world, *names):
    with world.open() as gate:
        for name in names:
            jobs.add_job_once(gate, get_ticket(gate, name).id, jobs.MERGE)
        wake_queue(gate)


def line(world):
    with world.open() as gate:
        return [(row["ticket"], row["state"], row["on_top_of"]) for row in landings_view(gate)]


def own_results(world, name):
    with world.open() as gate:
        return [attempt.status for attempt in attempts_of(gate, get_ticket(gate, name).id)]


def test_as_many_as_allowed_are_checked_at_once_and_land_in_order(world, check):
    world.configure(runner__parallel=1, merge__parallel=3)
    merge = start_merge(world, *lettered(world, "abcd"))
    check.awaits("a", "ab", "abc")
    check.release("ab")
    expected = [("T-1", "checking", None), ("T-2", "passed", "T-1"), ("T-3", "checking", "T-2")]
    wait_until(lambda: line(world) == [*expected, ("T-4", "waiting", None)])
    assert (landed(world), check.started) == ([], ["a", "ab", "abc"])

    check.release()

    assert (refusals(merge), landed(world)) == ({}, list("abcd"))
    assert check.started == ["a", "ab", "abc", "abcd"]
    assert own_results(world, "T-2") == ["passed"]
    world.cli("audit")


def test_a_failure_is_dropped_and_nobody_behind_is_blamed_for_it(world, check):
    merge = start_merge(world, *lettered(world, "axb"))
    check.awaits("a", "ax", "abx")
    check.release("abx")
    wait_until(lambda: ("T-3", "blocked", "T-2") in line(world))
    assert (own_results(world, "T-3"), world.blockers("T-3")) == ([], ["check-missing"])
    check.release("ax")
    check.awaits("ab")  # without waiting for the head

    check.release()

    assert (refusals(merge), landed(world)) == ({"T-2": ["check-failed"]}, ["a", "b"])
    assert check.started == ["a", "ab", "abx", "ax"]
    assert [own_results(world, name) for name in ("T-2", "T-3")] == [["failed"], ["passed"]]
    assert inbox_entry(world, "T-2")["code"] == "check-failed"


def test_a_check_that_was_called_off_is_no_result_for_its_tree(world, check):
    merge = start_merge(world, *lettered(world, "xb"))
    check.awaits("x", "bx")
    check.release("x", "b")
    assert (refusals(merge), landed(world)) == ({"T-1": ["check-failed"]}, ["b"])
    assert world.blockers("T-1") == ["check-missing"], "its candidate is now the tree that T-2 gave up"


def test_a_conflict_with_a_ticket_that_then_fails_is_no_conflict(world, check):
    approved(world, {**with_line(5, "first"), "x": "x"}, "x")
    approved(world, {**with_line(5, "second"), "b": "x"}, "b")
    merge = start_merge(world, "--all")
    wait_until(lambda: ("T-2", "blocked", "T-1") in line(world))
    check.release()
    assert (refusals(merge), landed(world)) == ({"T-1": ["check-failed"]}, ["b"])


def revoke(world, name):
    world.cli("review", name, "--revoke", actor="reviewer")


def withdraw(world, name):
    with world.open() as gate:
        assert withdraw_landing(gate, get_ticket(gate, name))


@pytest.mark.parametrize(
    ("take_back", "name", "code", "again", "left"),
    [
        (revoke, "T-1", "not-approved", ["b", "bc"], "bc"),
        (withdraw, "T-2", "landing-withdrawn", ["ac"], "ac"),
    ],
)
def test_only_those_behind_a_withdrawn_ticket_are_checked_again(
    world, check, take_back, name, code, again, left
):
    merge = start_merge(world, *lettered(world, "abc"))
    check.awaits("a", "ab", "abc")
    take_back(world, name)
    check.release(left[0], left)  # the checks that hold the withdrawn work never end by themselves
    wait_until(lambda: landed(world) == list(left))
    check.release()
    assert refusals(merge)[name][0] == code
    assert check.started == sorted(["a", "ab", "abc", *again])
    assert own_results(world, "T-3") == ["passed"]


def test_the_terminal_and_the_background_share_one_line_that_outlasts_kills(world, check):
    first, second, third = lettered(world, "abc")
    in_background(world, first)
    merge = start_merge(world, second)
    check.awaits("a", "ab")
    in_background(world, third)
    check.awaits("abc")
    with world.open() as gate:
        holders = [int(job.process.partition("-")[0]) for job in jobs.running_jobs(gate)]
    world.end_dispatcher()
    for process in holders:
        os.kill(process, signal.SIGKILL)
    merge.communicate()

    world.cli("status")
    check.release()

    come_to_rest(world)
    assert (landed(world), set(check.started)) == (list("abc"), {"a", "ab", "abc"})
    world.cli("audit")


def test_ctrl_c_calls_off_all_that_were_named(world, check):
    merge = start_merge(world, *lettered(world, "ab"))
    check.awaits("a", "ab")
    merge.send_signal(signal.SIGINT)
    merge.communicate()
    assert (merge.returncode, world.jobs(), landed(world)) == (130, [], [])


def test_a_pause_holds_the_background_and_not_a_person(world):
    add_check(world)
    world.configure(merge__parallel=1)
    first, second = lettered(world, "ab")
    world.cli("queue", "pause")
    in_background(world, first)
    world.cli("merge", second)
    assert landed(world) == ["b"]
    world.cli("queue", "resume")
    come_to_rest(world)
    assert landed(world) == ["b", "a"]


@pytest.mark.parametrize("strategy", ["squash", "merge"])
def test_children_go_behind_their_parents_and_are_checked_with_them(world, check, strategy):
    world.configure(merge__strategy=strategy)
    lettered(world, "ab", on="HEAD")
    lettered(world, "c", after=["T-2"])
    in_background(world, "T-3", "T-2", "T-1")
    check.awaits("a", "ab", "abc")
    check.release()
    come_to_rest(world)
    assert (landed(world), check.started) == (list("abc"), ["a", "ab", "abc"])


def test_a_child_does_not_land_without_its_failed_parent(world):
    add_check(world, "test ! -e x -o -e b")
    lettered(world, "xb", on="HEAD")
    assert refusals(start_merge(world, "--all"))["T-2"][0] == "depends-on"
    assert landed(world) == []


def test_nobody_waits_while_a_landed_ticket_has_its_clone_looked_into(world, monkeypatch):
    world.configure(merge__parallel=1)

    def slow(gate, ticket):
        wait_until(lambda: landed(world) == ["a", "b"])
        return []

    monkeypatch.setattr(merge_queue, "leftover_warnings", slow)
    world.cli("merge", *lettered(world, "ab"))


def test_all_takes_the_approved_tickets(world):
    assert world.json("merge", "--all")["results"] == []
    add_check(world)
    lettered(world, "a")
    world.ticket({"b": "x"}, "b")
    world.cli("ticket", "new", "Not begun")
    lettered(world, "c")
    world.cli("merge", "--all")
    assert (landed(world), attempts(world)) == (["a", "c"], ["passed"] * 2)
    assert [world.try_cli("merge", *words).status for words in ([], ["--all", "T-2"])] == [2, 2]


def test_each_ticket_of_a_stack_listed_top_first_costs_the_same(world, monkeypatch):
    names = lettered(world, "abcdefgh", on="HEAD")
    calls, real = Counter(), Git.attempt
    pushes = []

    def counted(git, *words, **options):
        calls[len(pushes)] += 1
        pushes.extend(word for word in words[:1] if word == "push")
        return real(git, *words, **options)

    monkeypatch.setattr(Git, "attempt", counted)
    world.configure(merge__parallel=1)
    world.cli("merge", *reversed(names))
    assert landed(world) == list("abcdefgh")
    assert max(calls[number] for number in range(3, 8)) <= calls[2] + 1, calls
