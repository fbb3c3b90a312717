"""The queue's page, in real Chromium."""

import re
import time

from playwright.sync_api import expect

from gatekeeper.store.holds import Wait, set_hold
from tests.support.runs import until
from tests.support.workbench import press


def row(page, ticket):
    return page.locator(f'.job[data-ticket="{ticket}"]')


def test_it_follows_the_queue_and_steers_it(bench, world, browser, shell_agent):
    world.configure(runner__parallel=1)
    page = bench.page(browser, at="/queue")
    expect(page.locator("#idle")).to_be_visible()
    shell_agent.paused(shell_agent.ticket("First"))
    for title in ("Second", "Third", "Fourth"):
        shell_agent.start(shell_agent.ticket(title), "echo done")
    shell_agent.start(shell_agent.ticket("Child", after=["T-1"]), "echo done")
    waiting = page.locator("#waiting .name")
    expect(page.locator("#running .name")).to_have_text(["T-1"])
    expect(waiting).to_have_text(["T-2", "T-3", "T-4", "T-5"])
    expect(row(page, "T-5")).to_have_attribute("data-waits", "after")

    page.get_by_label("Priority of T-4").fill("5")
    page.keyboard.press("Enter")
    expect(waiting).to_have_text(["T-4", "T-2", "T-3", "T-5"])
    bench.client("member", "push").post("/tickets/T-4/priority", data={"priority": 7})
    expect(page.get_by_label("Priority of T-4")).to_have_value("7")
    press(row(page, "T-3"), "Withdraw")
    expect(waiting).to_have_text(["T-4", "T-2", "T-5"])
    assert shell_agent.now(3).outcome == "stopped"

    press(page, "Pause")
    expect(row(page, "T-4")).to_have_attribute("data-waits", "paused")
    shell_agent.release()
    expect(page.locator("#running")).to_have_count(0)
    press(page, "Resume")
    assert [shell_agent.wait_until_done(run).outcome for run in (4, 2)] == ["succeeded"] * 2
    expect(page.locator(".hold")).to_have_count(0)


def test_a_limit_says_until_when_and_failures_are_retried(bench, world, browser, shell_agent):
    for _ in range(2):
        shell_agent.run(
            shell_agent.ticket(), "test -e .git/tried || { touch .git/tried; exit 3; }; echo a > a"
        )
    set_hold(
        shell_agent.gate, "sh", Wait("usage-limit", "sh has reached its limit.", until=time.time() + 9000)
    )
    page = bench.page(browser, "member", "push", at="/queue")
    expect(page.locator("#failed .name")).to_have_text(["T-1", "T-2"])
    press(page, "Retry all")
    expect(row(page, "T-2").locator("time")).to_contain_text("in 2h")
    expect(page.locator("#failed")).to_have_count(0)
    press(row(page, "T-1"), "Try now")
    assert [shell_agent.wait_until_done(run).outcome for run in (3, 4)] == ["succeeded"] * 2


def test_spending_is_shown_against_the_budget_which_an_admin_raises(bench, world, browser, shell_agent):
    for _ in range(3):
        shell_agent.run(shell_agent.ticket(), "echo done")
    shell_agent.gate.db.execute("UPDATE runs SET cost_usd = 6 WHERE id < 3")
    shell_agent.gate.db.execute("UPDATE runs SET ended_at = '2001-01-01T00:00:00.000Z' WHERE id = 1")
    world.configure(runner__budget=5)
    held = shell_agent.start(shell_agent.ticket(), "echo done")
    spending = {"spent_usd": 6, "budget_usd": 5, "window_seconds": 86400, "runs": 2, "unpriced_runs": 1}
    assert world.json("queue")["spending"] == spending
    assert "$6.00 of $5.00 in the last 24h. 1 of 2 runs reported no cost" in world.cli("queue").out

    page = bench.page(browser)
    expect(page.get_by_role("alert")).to_contain_text("Press “Set budget”")
    page.keyboard.press("q")
    expect(page.locator("#spending")).to_contain_text("$6.00 of $5.00")
    expect(page.locator("#unpriced")).to_contain_text("1 of 2 runs")
    page.get_by_label("Budget in dollars").fill("plenty")
    press(page, "Set budget")
    expect(page.locator("#spending .form-error")).to_be_visible()
    page.get_by_label("Budget in dollars").fill("$20")
    press(page, "Set budget")
    expect(page.locator("#spending")).to_contain_text("$6.00 of $20.00")
    assert shell_agent.wait_until_done(held).outcome == "succeeded"


def test_a_landing_is_retried_and_withdrawn_only_by_those_who_may_merge(bench, world, browser):
    world.ticket({"a.txt": "a"})
    reviewer, pusher = bench.client("member", "review"), bench.client("other", "push")
    reviewer.post("/tickets/T-1/merge")
    until(lambda: not world.jobs())
    assert pusher.post("/queue/retry", data={"tickets": "T-1"}).status_code == 403
    reviewer.post("/queue/pause")
    reviewer.post("/queue/retry", data={"tickets": "T-1"}).raise_for_status()
    (job,) = world.jobs()
    assert pusher.post("/tickets/T-1/withdraw", data={"job": job["id"]}).is_error
    page = bench.page(browser, "other", "push", at="/queue")
    expect(row(page, "T-1")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("Withdraw|Resume|Pause|budget"))).to_have_count(0)
    assert world.json("queue", "withdraw", "T-1")["jobs"] == []
    world.fails("not-waiting", "queue", "withdraw", "T-1")


def test_the_line_of_landings_a_chain_and_merging_when_ready(bench, world, browser):
    world.ticket({"a.txt": "a"}, "Parent")
    world.ticket({"b.txt": "b"}, "Child", after=["T-1"])
    world.ticket({"c.txt": "c"}, "Apart")
    world.cli("queue", "pause")
    page = bench.page(browser, "member", "review", at="/tickets/T-2/review")
    expect(page.locator("#chain a")).to_contain_text(["T-1", "T-2"])
    press(page, "Merge when ready")
    expect(page.locator("#wish")).to_contain_text("as member asked")
    for name in ("T-1", "T-3"):
        page.goto(f"{bench.url}/tickets/{name}/review")
        press(page, "Approve and merge")
        expect(page.locator("#jobs")).to_contain_text("waiting")
        expect(page.locator("#jobs .spinner, #merge")).to_have_count(0)
    page.keyboard.press("q")
    line = page.locator(".landings .name")
    expect(line).to_have_text(["T-1", "T-3", "T-2"])
    press(row(page, "T-3"), "Withdraw")
    expect(line).to_have_text(["T-1", "T-2"])
    press(page, "Resume")
    expect(line).to_have_text(["T-2"])
    world.approve("T-2")
    expect(page.locator("#idle")).to_be_visible()
    assert [world.state(name) for name in ("T-1", "T-2", "T-3")] == ["merged", "merged", "open"]
