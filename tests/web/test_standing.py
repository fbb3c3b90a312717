"""The board and a ticket's own pages say the same of it, and it is so. In real Chromium."""

from playwright.sync_api import expect

from tests.support.runs import PAUSE
from tests.support.workbench import press, send


def on_screen(page, words):
    return page.get_by_text(words).locator("visible=true")


def test_a_cancelled_prompt_hides_no_failure(bench, world, browser, shell_agent):
    world.ticket({"a.txt": "a"})
    shell_agent.gate.db.execute("UPDATE revisions SET created_at = '2999-01-01T00:00:00.000Z'")
    shell_agent.until_said(shell_agent.start("T-1", f"echo paused; {PAUSE}; exit 7"), "paused")
    page = bench.page(browser, at="/tickets/T-1")
    send(page, "echo never")
    press(page.locator("#R-2"), "Cancel")
    expect(page.locator("#R-2-head")).to_contain_text("Stopped")
    shell_agent.release()
    expect(page.locator("#heading .about")).to_contain_text("Needs you")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    expect(page.locator("#facts")).to_be_visible()
    expect(on_screen(page, "R-1 ended as 'failed'")).to_have_count(1)
    page.keyboard.press("b")
    expect(page.locator("#needs_you #row-T-1")).to_contain_text("R-1 ended as 'failed'")


def test_an_agent_that_did_not_start_needs_you_until_a_run_succeeds(bench, world, browser, shell_agent):
    shell_agent.ticket()
    world.configure(agents__gone__command=["no-such-program"], runner__agent="gone")
    page = bench.page(browser, at="/tickets/T-1")
    press(page, "Start")
    expect(page.locator("#heading .about")).to_contain_text("Needs you")
    expect(on_screen(page, "no-such-program")).to_have_count(1)
    for _ in range(11):
        shell_agent.ticket("Later")
    board = bench.page(browser)
    expect(board.locator("#needs_you #row-T-1")).to_contain_text("did not start")
    assert board.title().startswith("(1) ")

    world.configure(runner__agent="sh")
    shell_agent.run("T-1", "echo a > a.txt")
    expect(board.locator("#needs_you #row-T-1")).not_to_contain_text("did not start")
    expect(page.locator("#R-1-head")).to_contain_text("Succeeded")
    expect(on_screen(page, "no-such-program")).to_have_count(0)


def test_a_merge_failure_is_told_once_and_goes_with_its_cause(bench, world, browser):
    world.approve(world.ticket({"a.txt": "a"}))
    page = bench.page(browser, at="/tickets/T-1/review")
    hook = world.gate / "hooks" / "pre-receive"
    hook.rename(world.root / "away")
    press(page, "Merge into main")
    expect(page.locator("#jobs [role=alert]")).to_have_count(1)
    expect(on_screen(page, "pre-receive")).to_have_count(1)
    (world.root / "away").rename(hook)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.locator("#heading .about")).to_contain_text("Ready to land")


def test_a_ticket_that_waits_for_another_is_not_called_running(bench, browser, shell_agent):
    shell_agent.ticket("Parent")
    shell_agent.start(shell_agent.ticket("Child", after=["T-1"]), "echo child")
    page = bench.page(browser)
    expect(page.locator("#running")).to_have_count(0)
    page.locator("#waiting #row-T-2").click()
    expect(page.locator("#heading .about .pill").first).to_have_text("Waiting")
    expect(page.locator("#chain a")).to_contain_text(["T-1", "T-2"])
    expect(on_screen(page, "Waiting for T-1")).to_have_count(1)
    expect(page.locator("main .spinner")).to_have_count(0)
