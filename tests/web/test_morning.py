"""Going through a night's tickets, in real Chromium."""

from playwright.sync_api import expect

from tests.support.runs import until
from tests.support.workbench import press

HOSTILE = "<img src=x onerror=alert(1)>"


def approvers(world, name):
    return world.json("ticket", "show", name)["approvers"]


def test_the_report_is_text_on_the_board_and_above_the_diff(bench, world, browser, shell_agent):
    for title in ("Works", "Asks"):
        shell_agent.ticket(title)
    shell_agent.run("T-1", f"echo a > a.md; printf '%s\\n\\n' 'I could not finish {HOSTILE}' '**Two** left.'")
    shell_agent.run("T-2", "echo Which database?")
    page = bench.page(browser)
    expect(page.locator("#row-T-1")).to_contain_text(f"I could not finish {HOSTILE}")
    expect(page.locator("#row-T-1 .evidence")).to_contain_text("1 file +1 −0")
    expect(page.locator("#row-T-2")).to_contain_text("Which database?")

    page.locator("#row-T-1").click()
    report = page.locator("#report")
    expect(report).to_contain_text(HOSTILE)
    expect(report).to_contain_text("own claim")
    expect(report.locator("strong")).to_have_text("Two")
    assert report.bounding_box()["y"] < page.locator("#f0").bounding_box()["y"]
    page.goto(f"{bench.url}/tickets/T-2/review")
    expect(page.locator("#answer")).to_contain_text("Which database?")


def test_a_key_walks_the_queue_and_what_was_read_is_approved_together(bench, world, browser):
    for name in ("child", "parent", "changed"):
        world.ticket({f"{name}.md": "text\n"}, name)
    world.cli("ticket", "edit", "T-1", "--after", "T-2")
    page = bench.page(browser)
    expect(page.get_by_role("checkbox")).to_have_count(0)
    for name in ("T-2", "T-1", "T-3"):
        page.keyboard.press("g")
        expect(page.locator("h1")).to_contain_text(name)
    page.keyboard.press("g")
    for name in ("T-1", "T-2", "T-3"):
        page.get_by_label(f"Select {name}").check()

    world.commit({"changed.md": "again\n"})
    world.submit("T-3")
    expect(page.get_by_label("Select T-3")).to_have_count(0)
    world.cli("review", "T-3", actor="dev")
    world.cli("review", "T-3", "--comment", "-m", "Read elsewhere.", actor="dev")
    expect(page.get_by_label("Select T-3")).not_to_be_checked()
    press(page, "Approve and merge")
    until(lambda: world.state("T-1") == world.state("T-2") == "merged")
    assert (world.state("T-3"), approvers(world, "T-3")) == ("open", [])


def test_the_server_trusts_no_list_of_revisions(bench, world):
    for name in ("unread", "read", "read in part"):
        world.ticket({f"{name}.md": "text\n"}, name)
    world.commit({"more.md": "text\n"})
    world.submit("T-3")
    member = bench.client("member", "review")
    member.get("/tickets/T-1/review?live=1")
    member.get("/tickets/T-2/review")
    member.get("/tickets/T-3/review?since=1")

    def refusal(*chosen):
        return member.post("/review/approve", data={"ticket": list(chosen)}).json()["error"]["code"]

    assert [refusal(), refusal("T-2"), refusal("T-2:0")] == ["bad-request"] * 3
    assert refusal("T-1:1", "T-2:1", "T-3:2") == "not-read"
    assert [approvers(world, name) for name in ("T-1", "T-2", "T-3")] == [[], ["member"], []]
